/*
 * The roots that have a type: globals, thread-locals, and the variables of every frame. It
 * evaluates each variable's DWARF location, after unwinding the stacks for local ones, and follows
 * its layout to make the first claims. It remembers where each lay, to name roots later.
 */
#pragma once

#include "names/typing.h"
#include "types/declarations.h"

struct variables;

/* They hold for one sample. */
struct variables *variables_create(struct typing *typing);
void variables_destroy(struct variables *variables);

/* Each finds its variables, and makes their claims. Only variables_locate() may come after. */
void variables_claim_static(struct variables *variables);
void variables_claim_local(struct variables *variables);

struct variable_place {
	const char *name;
	const char *function;        /* NULL unless it is a local one */
	const struct thread *thread; /* NULL for a global */
	const struct layout *layout;
	const struct slot *slot;
};

/* The variable and the field that a root lies in. */
bool variables_locate(const struct variables *variables, const struct root *root,
		      struct variable_place *place);

/* An address in the code of the frame that holds a root on a stack; 0 if it is not known. */
target_addr variables_frame_code(const struct variables *variables, const struct root *root);
