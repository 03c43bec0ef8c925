/*
 * Variables as the debug information declares them: each one's name, layout and location
 * expression. They are read on demand and cached in the catalog. Not for workers.
 */
#pragma once

#include "types/layout.h"
#include "types/location.h"

struct declaration {
	const char *name;     /* with its scopes, unless it is local */
	const char *function; /* of a local one; the inlined function, if it is in one */
	const struct layout *layout;
	Dwarf_Attribute attribute;
	const Dwarf_Op *operations;
	size_t operation_count;
};

/* What is in scope at one address in the code. */
struct scope_declarations {
	struct declaration frame_base;
	const struct declaration *at;
	size_t count;
};

/* A global or a thread-local one. NULL if it can hold no pointer. */
const struct declaration *declarations_static(struct catalog *catalog,
					      struct catalog_module *module,
					      const struct placed_entry *variable);

/* NULL if the code has no debug information. */
const struct scope_declarations *declarations_at(struct catalog *catalog, target_addr code);

static inline struct expression declarations_location(const struct declaration *declaration)
{
	return (struct expression){(Dwarf_Attribute *)&declaration->attribute,
				   declaration->operations, declaration->operation_count};
}
