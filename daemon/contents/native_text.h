/*
 * Tells where a string ends in an object from malloc. The allocator rounds sizes up and does not
 * record what was asked for, so an object's last bytes may be left over from an earlier use.
 */
#pragma once

#include "census/analysis.h"

/*
 * How many of the object's first bytes are in use, as far as can be told: up to a NUL that ends
 * some text where the requested size may have ended, past the fields of its type, or else all. For
 * any worker.
 */
uint64_t native_text_used_size(const struct analysis *analysis, object_id id);

/* The length of its text, if all that is in use is one; else 0. */
uint64_t native_text_length(const struct analysis *analysis, object_id id);
