#include "types/coroutines.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "image/symbols.h"
#include "types/dwarf_types.h"
#include "types/rules/stand_in.h"
#include "types/type_name.h"

static const char *key_of_frame(struct catalog *catalog, target_addr destroy)
{
	struct symbol symbol;
	if (!symbols_find_at(modules_find(catalog->image->modules, destroy), destroy, &symbol) ||
	    symbol.type != STT_FUNC || symbol.range.start != destroy)
		return NULL;
	const char *suffix = strstr(symbol.name, ".destroy");
	if (!suffix)
		return NULL;
	g_autofree char *mangled = g_strndup(symbol.name, suffix - symbol.name);
	char *plain = cplus_demangle_v3(mangled, DMGL_NO_OPTS);
	g_autofree char *name = plain ? type_name_simplify(plain) : NULL;
	free(plain);
	return name ? catalog_text(catalog, "coroutine frame of %s", name) : NULL;
}

/* gcc's clones have a parameter that points to the frame, and clang's a variable that is it. */
static struct type *type_of_frame(struct catalog *catalog, target_addr destroy)
{
	Dwarf_Die function, die;
	struct catalog_module *module = dwarf_types_function_at(catalog, destroy, &function);
	if (!module)
		return NULL;
	FOR_EACH_CHILD (die, &function) {
		const char *name = dwarf_diename(&die) ?: "";
		if (strcmp(name, "frame_ptr") != 0 && strcmp(name, "__coro_frame") != 0)
			continue;
		struct type *type = dwarf_types_of(catalog, module, &die);
		type = type_complete(catalog, type->kind == TYPE_POINTER ? type->target : type);
		return type->size ? type : NULL;
	}
	return NULL;
}

/*
 * A coroutine that has ended has no function to resume, and its locals are gone. Until then nothing
 * says which of them are in scope.
 */
static struct type *while_running(struct catalog *catalog, struct type *frame, const char *key)
{
	struct condition can_resume = {type_integer_at(0, TARGET_WORD), 0, true};
	struct type *type =
		rules_holding(catalog, frame, 0, rules_only_if(catalog, frame, can_resume, frame));
	type->name = key;
	type->is_loose = true;
	return type;
}

static const void *ask_frame(struct catalog *catalog, const void *about G_GNUC_UNUSED,
			     uint64_t destroy)
{
	const char *key = key_of_frame(catalog, destroy);
	if (!key)
		return NULL;
	struct type *frame = type_of_frame(catalog, destroy);
	return shape_intern(catalog, (struct shape){SHAPE_SINGLE, 0,
						    frame ? while_running(catalog, frame, key)
							  : type_name_only(catalog, key),
						    .key = key});
}

const struct shape *coroutines_frame(struct catalog *catalog, unsigned worker, target_addr destroy)
{
	if (destroy - TARGET_PAGE >= TARGET_ADDRESS_END ||
	    !modules_find(catalog->image->modules, destroy))
		return NULL;
	return catalog_ask(catalog, worker, ask_frame, NULL, destroy);
}
