/* Writes a value of a scalar type as a debugger would: by its DWARF encoding, or its enumerator. */
#pragma once

#include "types/instance.h"

/* The member lies `at` bytes into the instance, and within it. */
void scalar_append(GString *out, const struct instance *instance, uint64_t at,
		   const struct member *member);

/* Whether an array of it is a buffer of bytes, which may be text. */
bool scalar_is_byte(const struct type *type);

/* Whether it is plain `char`, whose arrays and pointers are meant to be text. */
bool scalar_is_char(const struct type *type);
