/*
 * Recognises a library inside a module by one of its constants, such as a message or a table, and
 * finds the code that uses one. Both survive stripping and static linking.
 */
#pragma once

#include "image/module.h"

struct constant {
	const char *name; /* under which each file remembers where it has the constant */
	const void *bytes;
	size_t size;
};

/* The start of a string. */
#define CONSTANT_TEXT(text)                                                                        \
	{                                                                                          \
		text, text, sizeof(text) - 1                                                       \
	}

/* Where the module's read-only data first has it, or 0. For any worker. */
target_addr constants_find(const struct module *module, const struct constant *constant);

/*
 * The places in the module's code that take one of these addresses, in order. This reads all of the
 * code, and now and then takes other bytes for such a place.
 */
GArray *constants_find_uses(const struct module *module, const GArray *addresses);
