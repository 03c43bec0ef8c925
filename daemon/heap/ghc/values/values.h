/*
 * Writes a closure as Haskell would, without evaluating anything: Just (Job 7 1.0), [1,2,3],
 * "text". What has no literal stands in angle brackets, as <thunk in Main.record> does.
 */
#pragma once

#include "heap/ghc/internal.h"

/* `depth` is of values within values. It stops soon after `text` is `max_length` long. */
void values_append(const struct ghc *ghc, GString *text, uint64_t pointer, unsigned depth,
		   size_t max_length);

/* The bytes of an ARR_WORDS, and a guess at their encoding. False for any other closure. */
bool values_byte_array(const struct ghc *ghc, target_addr address, struct contents *contents);
