/* The limits of `diff`, which make it a gate for CI. */
#pragma once

#include "census/difference.h"
#include "cli/diff_side.h"

/*
 * Whether a limit is passed. It says which, with the keys at fault and their paths, and warns of
 * what the limits that were given cannot see.
 */
bool gate_judge(const struct diff_side *old, const struct diff_side *new,
		const struct difference *difference, const struct options *options);
