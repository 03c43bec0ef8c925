/*
 * Evaluates DWARF expressions against an image: where a variable is, and a caller's registers. It
 * is a small stack machine, with the operations that compilers use for locations. Any other makes
 * that piece of the variable unknown.
 */
#pragma once

#include <elfutils/libdw.h>

#include "image/image.h"

/* DWARF's numbers for registers, from the x86-64 psABI, "DWARF Register Number Mapping". */
enum {
	LOCATION_STACK_POINTER = 7,
	LOCATION_RETURN_ADDRESS = 16,
	LOCATION_REGISTER_COUNT,
};

/* What an expression may refer to. An address of 0 is unknown. */
struct call_frame {
	const struct image *image;
	uint64_t bias;
	uint64_t registers[LOCATION_REGISTER_COUNT];
	target_addr saved_at[LOCATION_REGISTER_COUNT]; /* where a callee put the register */
	uint32_t known;                                /* a bit per register */
	target_addr code; /* within the instruction that it is executing */
	target_addr cfa, base, tls_block;
};

struct expression {
	Dwarf_Attribute *attribute; /* NULL for call frame information */
	const Dwarf_Op *operations;
	size_t count;
};

/* A part of a variable: in memory at `address`, or else just `value`. */
struct piece {
	uint64_t offset, size;
	target_addr address;
	uint64_t value;
};

enum {
	LOCATION_MAX_PIECES = 16
};

/* Gives the pieces that can be known, and their number. One that is the whole has `size`. */
unsigned location_evaluate(const struct call_frame *frame, struct expression expression,
			   uint64_t size, struct piece pieces[LOCATION_MAX_PIECES]);

/* For an expression that gives one address or value. */
bool location_number(const struct call_frame *frame, struct expression expression,
		     uint64_t *number);

/* The operand of an operation that pushes an address or a TLS offset. */
bool location_constant(Dwarf_Attribute *attribute, const Dwarf_Op *operation, uint64_t *value);
