/* The names and types of variables, where the program has DWARF. */
#include "heap/go/internal.h"
#include "image/debug_info.h"
#include "types/location.h"

#define MEMO_NAME "go variables"

enum {
	MAX_SCOPES = 64,
	LARGEST_SHORT_NUMBER = 127, /* that is one byte in LEB128 too */
};

/* Addresses are the file's, without the bias. */
struct placed {
	struct range range;
	struct entry entry;
};

/* Go puts both kinds at the top of a unit. They are listed once, and kept with the file. */
struct index {
	GArray *variables, *functions; /* struct placed */
};

/* Go writes an expression as a block, as before DWARF 4, and libdw then takes it for none. */
static bool find_location(Dwarf_Die *die, uint64_t code, Dwarf_Attribute *attribute,
			  struct expression *expression)
{
	Dwarf_Op *operations;
	if (!dwarf_attr(die, DW_AT_location, attribute))
		return false;
	if (attribute->form == DW_FORM_block1 && *attribute->valp <= LARGEST_SHORT_NUMBER)
		attribute->form = DW_FORM_exprloc;
	*expression = (struct expression){.attribute = attribute};
	if (dwarf_getlocation_addr(attribute, code, &operations, &expression->count, 1) != 1)
		return false;
	expression->operations = operations;
	return expression->count;
}

static void add_entry(struct index *index, Dwarf_Die *die)
{
	struct placed placed = {.entry = entry_of(die)};
	Dwarf_Attribute attribute;
	struct expression location;
	if (dwarf_tag(die) == DW_TAG_subprogram && dwarf_lowpc(die, &placed.range.start) == 0 &&
	    dwarf_highpc(die, &placed.range.end) == 0)
		g_array_append_val(index->functions, placed);
	else if (dwarf_tag(die) == DW_TAG_variable &&
		 find_location(die, 0, &attribute, &location) &&
		 location_constant(&attribute, location.operations, &placed.range.start))
		g_array_append_val(index->variables, placed);
}

static void destroy_index(void *memo)
{
	struct index *index = memo;
	g_array_unref(index->variables);
	g_array_unref(index->functions);
	g_free(index);
}

static const struct index *index_of(const struct go_module *module)
{
	GData **memos = &module->elf->file->memos;
	struct index *index = g_datalist_get_data(memos, MEMO_NAME);
	if (index)
		return index;
	index = g_new(struct index, 1);
	*index = (struct index){ARRAY_OF(struct placed), ARRAY_OF(struct placed)};
	g_datalist_set_data_full(memos, MEMO_NAME, index, destroy_index);
	struct debug_files *files = debug_files_create();
	struct debug_info *info = debug_info_find(files, module->elf);
	debug_files_destroy(files);
	Dwarf *dwarf = info ? debug_info_dwarf(info) : NULL;
	Dwarf_Die top, child;
	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;)
		if (top.addr && dwarf_srclang(&top) == DW_LANG_Go)
			FOR_EACH_CHILD (child, &top)
				add_entry(index, &child);
	g_array_sort(index->functions, ranges_compare);
	return index;
}

/* False for one that holds no pointers. */
static bool describe(struct go *go, const struct go_module *module, Dwarf_Die *die,
		     struct go_variable *variable)
{
	Dwarf_Die type;
	*variable = (struct go_variable){.name = dwarf_diename(die)};
	if (variable->name && entry_follow(die, DW_AT_type, &type))
		variable->type =
			go_types_complete(go->types, go_types_from_dwarf(go->types, module, &type));
	return variable->type && variable->type->has_pointers;
}

void go_variables_global(struct go *go, const struct go_module *module, GArray *variables)
{
	const GArray *all = index_of(module)->variables;
	FOR_EACH_IN (const struct placed, placed, all) {
		target_addr address = placed->range.start + module->elf->bias;
		Dwarf_Die die = entry_die(placed->entry);
		struct go_variable variable;
		if ((range_has(module->data.range, address) ||
		     range_has(module->bss.range, address)) &&
		    describe(go, module, &die, &variable)) {
			variable.range = range_at(address, variable.type->size);
			g_array_append_val(variables, variable);
		}
	}
}

struct locals {
	struct go *go;
	const struct go_module *module;
	uint64_t code; /* in the file's addresses */
	GArray *variables;
};

static void add_local(const struct locals *locals, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct expression location;
	struct go_variable variable;
	if (!find_location(die, locals->code, &attribute, &location) ||
	    !describe(locals->go, locals->module, die, &variable))
		return;
	struct call_frame frame = {
		.image = locals->go->image, .cfa = GO_FRAME_BASE, .base = GO_FRAME_BASE};
	struct piece pieces[LOCATION_MAX_PIECES];
	unsigned found = location_evaluate(&frame, location, variable.type->size, pieces);
	for (const struct piece *piece = pieces; piece < pieces + found; piece++) {
		variable.range = range_at(piece->address, piece->size);
		variable.offset = piece->offset;
		if (piece->address)
			g_array_append_val(locals->variables, variable);
	}
}

/* Inner scopes come first: variables that are never alive together may share a place. */
static void add_scope(const struct locals *locals, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die child;
	FOR_EACH_CHILD (child, scope)
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_SCOPES &&
		    dwarf_haspc(&child, locals->code) == 1)
			add_scope(locals, &child, depth + 1);
	FOR_EACH_CHILD (child, scope)
		if (dwarf_tag(&child) == DW_TAG_variable ||
		    dwarf_tag(&child) == DW_TAG_formal_parameter)
			add_local(locals, &child);
	/* An inlined function's parameter is mostly the caller's variable under another name. */
	FOR_EACH_CHILD (child, scope)
		if (dwarf_tag(&child) == DW_TAG_inlined_subroutine && depth < MAX_SCOPES &&
		    dwarf_haspc(&child, locals->code) == 1)
			add_scope(locals, &child, depth + 1);
}

void go_variables_local(struct go *go, const struct go_function *function, target_addr code,
			GArray *variables)
{
	const struct go_module *module = function->module;
	struct locals locals = {go, module, code - module->elf->bias, variables};
	const struct placed *placed = ranges_find_element(index_of(module)->functions, locals.code);
	if (!placed)
		return;
	Dwarf_Die die = entry_die(placed->entry);
	add_scope(&locals, &die, 0);
}
