#include "types/declarations.h"

#include "types/dwarf_types.h"
#include "types/members.h"

static bool read_location(Dwarf_Die *die, unsigned attribute, uint64_t code,
			  struct declaration *declaration)
{
	Dwarf_Op *operations;
	if (!dwarf_attr(die, attribute, &declaration->attribute) ||
	    dwarf_getlocation_addr(&declaration->attribute, code, &operations,
				   &declaration->operation_count, 1) != 1)
		return false;
	declaration->operations = operations;
	return declaration->operation_count > 0;
}

static const struct layout *layout_of_variable(struct catalog *catalog,
					       struct catalog_module *module, Dwarf_Die *die,
					       const char *owner)
{
	struct type *wrapper =
		type_of_variable(catalog, owner, dwarf_types_of(catalog, module, die));
	return layout_compile(catalog, wrapper, owner, NULL);
}

static const void *ask_static(struct catalog *catalog, const void *variable, uint64_t detail)
{
	struct catalog_module *module = (struct catalog_module *)detail;
	Dwarf_Die die = entry_die(((const struct placed_entry *)variable)->entry);
	struct declaration declaration = {
		.name = dwarf_types_variable_name(catalog, catalog_index(catalog, module), &die)};
	declaration.layout = layout_of_variable(catalog, module, &die, declaration.name);
	if (!declaration.layout->slots.total ||
	    !read_location(&die, DW_AT_location, 0, &declaration))
		return NULL;
	return catalog_copy(catalog, &declaration, sizeof(declaration));
}

const struct declaration *declarations_static(struct catalog *catalog,
					      struct catalog_module *module,
					      const struct placed_entry *variable)
{
	return catalog_ask(catalog, 0, ask_static, variable, (uintptr_t)module);
}

struct search {
	struct catalog *catalog;
	struct catalog_module *module;
	uint64_t code;
	GArray *found;
};

static void add_local(const struct search *search, Dwarf_Die *die, const char *function)
{
	struct declaration local = {.name = dwarf_diename(die), .function = function};
	uint64_t address;
	if (!local.name || !read_location(die, DW_AT_location, search->code, &local) ||
	    location_constant(&local.attribute, local.operations, &address))
		return;
	/* A busy thread stops somewhere else each time, but among the same variables. */
	struct catalog *catalog = search->catalog;
	local.layout = g_hash_table_lookup(catalog->layouts_of_locals, die->addr);
	if (!local.layout) {
		local.layout =
			layout_of_variable(catalog, search->module, die,
					   catalog_text(catalog, "%s::%s", function, local.name));
		g_hash_table_insert(catalog->layouts_of_locals, die->addr, (void *)local.layout);
	}
	if (local.layout->slots.total)
		g_array_append_val(search->found, local);
}

static const char *function_name(const struct search *search, Dwarf_Die *function)
{
	return dwarf_types_variable_name(search->catalog,
					 catalog_index(search->catalog, search->module), function);
}

static void add_scope(const struct search *search, Dwarf_Die *scope, const char *function,
		      unsigned depth)
{
	Dwarf_Die die;
	FOR_EACH_CHILD (die, scope) {
		int tag = dwarf_tag(&die);
		bool is_inlined = tag == DW_TAG_inlined_subroutine;
		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_local(search, &die, function);
		else if ((is_inlined || tag == DW_TAG_lexical_block) && depth < TYPE_MAX_DEPTH &&
			 dwarf_haspc(&die, search->code) > 0)
			add_scope(search, &die, is_inlined ? function_name(search, &die) : function,
				  depth + 1);
	}
}

static const void *ask_scope(struct catalog *catalog, const void *about, uint64_t code)
{
	g_autoptr(GArray) found = ARRAY_OF(struct declaration);
	struct search search = {catalog, (struct catalog_module *)about, code, found};
	Dwarf_Die function;
	if (!dwarf_index_function(catalog_index(catalog, search.module), code, &function))
		return NULL;
	struct scope_declarations scope = {0};
	read_location(&function, DW_AT_frame_base, code, &scope.frame_base);
	add_scope(&search, &function, function_name(&search, &function), 0);
	scope.at = catalog_copy(catalog, found->data, found->len * sizeof(struct declaration));
	scope.count = found->len;
	return catalog_copy(catalog, &scope, sizeof(scope));
}

const struct scope_declarations *declarations_at(struct catalog *catalog, target_addr code)
{
	struct catalog_module *module = catalog_module_at(catalog, code);
	return module ? catalog_ask(catalog, 0, ask_scope, module, code - module->bias) : NULL;
}
