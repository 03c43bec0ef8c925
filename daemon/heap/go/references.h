/*
 * What a module's machine code says about its data: which types it allocates and where, and which
 * functions use which global. That is all that a stripped program tells of its variables. One pass
 * over the code looks for instructions with an operand relative to the program counter, and the
 * result is kept with the module's file.
 */
#pragma once

#include "heap/go/module.h"

/* Addresses here are offsets from the start of the module. */
struct go_allocation {
	uint32_t code, descriptor;
	bool is_array;
};

struct go_use {
	uint32_t target, code;
};

struct go_references {
	GArray *allocations;  /* struct go_allocation, by code. Any mention of a map type is one */
	GArray *uses;         /* struct go_use, of .data and .bss, by target */
	GHashTable *closures; /* a function's entry, to the descriptor of what it has captured */
};

/* Not while workers run, unless it has been called for that module before. */
const struct go_references *go_references_of(const struct go_module *module);

/* How many of the uses have a target below that address. */
size_t go_references_search(const struct go_module *module, target_addr address);
