/*
 * The roots among the globals. The runtime's masks say which words of those are pointers. A name
 * comes from DWARF, else from the symbol table, and else it is an offset in the program.
 */
#include <inttypes.h>

#include "heap/go/internal.h"
#include "heap/go/references.h"
#include "image/symbols.h"

enum {
	/* A longer stretch that no code mentions is an array, and its words share a name. */
	LARGEST_STRUCT = 1024,
	MAX_LITERAL_NAME = 200,
};

struct globals {
	struct go *go;
	const struct go_module *module;
	GArray *variables; /* struct go_variable, by address */
	GStringChunk *names;
	GString *text;
	GHashTable *holders; /* by name */
};

static const struct go_segment *segment_with(const struct go_module *module, target_addr address)
{
	return range_has(module->data.range, address)  ? &module->data
	       : range_has(module->bss.range, address) ? &module->bss
						       : NULL;
}

static bool holds_pointer(const struct go_segment *segment, target_addr address)
{
	uint64_t word = (address - segment->range.start) / TARGET_WORD;
	return word < range_size(segment->range) / TARGET_WORD &&
	       segment->mask[word / 8] >> word % 8 & 1;
}

/* Appends the variable's name and the path to the word at that address. */
static const struct go_slot *locate(const struct go_variable *variable, target_addr address,
				    GString *text)
{
	g_string_append(text, variable->name);
	return go_type_slot_at(variable->type,
			       (address - variable->range.start) % variable->type->size, text);
}

/* The compiler puts what a variable is initialised with, as in `&T{}`, among the globals. */
static bool find_literal(struct globals *globals, const struct go_variable *from,
			 target_addr address, struct go_variable *literal)
{
	const struct go *go = globals->go;
	target_addr pointer = image_word(go->image, address);
	const struct go_segment *segment = segment_with(globals->module, pointer);
	GString *text = g_string_truncate(globals->text, 0);
	const struct go_slot *slot = segment ? locate(from, address, text) : NULL;
	if (!slot || text->len > MAX_LITERAL_NAME ||
	    ranges_find_element(globals->variables, pointer))
		return false;
	struct go_shape shape =
		go_fit_target(go, slot, pointer, image_word(go->image, address - TARGET_WORD));
	uint64_t count = slot->type->kind == GO_SLICE
				 ? (uint32_t)image_word(go->image, address + 2 * TARGET_WORD)
				 : 1;
	if (!shape.type || !shape.type->has_pointers || !count ||
	    shape.type->size > (segment->range.end - pointer) / count)
		return false;
	g_string_append(text, shape.is_array ? "[]" : "");
	*literal = (struct go_variable){range_at(pointer, count * shape.type->size),
					g_string_chunk_insert(globals->names, text->str),
					shape.type, 0};
	return true;
}

static void add_literals(struct globals *globals)
{
	g_autoptr(GArray) queue = g_array_copy(globals->variables);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const struct go_module *module = globals->module;
	for (guint i = 0; i < queue->len; i++) {
		struct go_variable from = g_array_index(queue, struct go_variable, i), literal;
		/* A variable that starts as zero has been given no literal, but for allm. */
		if (range_has(module->bss.range, from.range.start) &&
		    range_size(from.range) > LARGEST_STRUCT)
			continue;
		for (target_addr at = from.range.start; at < from.range.end; at += TARGET_WORD)
			if (find_literal(globals, &from, at, &literal) &&
			    g_hash_table_add(seen, GSIZE_TO_POINTER(literal.range.start)))
				g_array_append_val(queue, literal);
	}
	/* A pointer may also lead into the middle of a literal. */
	g_array_sort(queue, ranges_compare);
	g_array_set_size(globals->variables, 0);
	target_addr end = 0;
	FOR_EACH_IN (const struct go_variable, variable, queue) {
		if (variable->range.start >= end) {
			g_array_append_val(globals->variables, *variable);
			end = variable->range.end;
		}
	}
}

static void add_known(struct globals *globals, target_addr address, const char *name,
		      struct go_type *type)
{
	struct go_variable variable = {range_at(address, type->size), name,
				       go_types_complete(globals->go->types, type), 0};
	if (segment_with(globals->module, address))
		g_array_append_val(globals->variables, variable);
}

static void find_variables(struct globals *globals)
{
	struct go *go = globals->go;
	go_variables_global(go, globals->module, globals->variables);
	if (!globals->variables->len) {
		struct go_type *goroutine = go_types_make(go->types, "*runtime.g", GO_POINTER,
							  go->structs.goroutine.type);
		goroutine->is_part = false;
		add_known(globals, go->all_goroutines, "runtime.allgs",
			  go_types_make(go->types, "", GO_SLICE, goroutine));
		add_known(globals, go->all_threads, "runtime.allm",
			  go_types_make(go->types, "", GO_POINTER, go->structs.thread.type));
	}
	g_array_sort(globals->variables, ranges_compare);
	add_literals(globals);
}

/* Returns the address by which the code knows it. */
static target_addr name_by_address(const struct globals *globals, target_addr address)
{
	const struct module *elf = globals->module->elf;
	struct symbol symbol;
	if (symbols_find_at(elf, address, &symbol)) {
		bool is_array = range_size(symbol.range) > LARGEST_STRUCT;
		g_string_append(g_string_append(globals->text, symbol.name), is_array ? "[]" : "");
		if (!is_array && address > symbol.range.start)
			g_string_append_printf(globals->text, "+%" PRIu64,
					       address - symbol.range.start);
		return is_array ? symbol.range.start : address;
	}
	const GArray *uses = go_references_of(globals->module)->uses;
	size_t before = go_references_search(globals->module, address + 1);
	const struct go_use *use = &g_array_index(uses, struct go_use, before);
	struct range stretch = segment_with(globals->module, address)->range;
	if (before)
		stretch.start = MAX(stretch.start, elf->range.start + use[-1].target);
	if (before < uses->len)
		stretch.end = MIN(stretch.end, elf->range.start + use->target);
	/* Literals lie in .data, and code mentions none of them. */
	bool is_array = range_size(stretch) > LARGEST_STRUCT &&
			range_has(globals->module->bss.range, address);
	address = is_array ? stretch.start : address;
	g_string_append_printf(globals->text, "%s+0x%" PRIx64 "%s", module_name(elf),
			       address - elf->bias, is_array ? "[]" : "");
	return address;
}

static struct go_holder *holder_at(struct globals *globals, target_addr address)
{
	GString *text = g_string_truncate(globals->text, 0);
	const struct go_variable *variable = ranges_find_element(globals->variables, address);
	const struct go_slot *slot = variable ? locate(variable, address, text) : NULL;
	if (!variable)
		address = name_by_address(globals, address);
	struct go_holder *holder = g_hash_table_lookup(globals->holders, text->str);
	if (!holder || holder->slot != slot) {
		holder = go_roots_add_holder(globals->go, GO_GLOBAL, "%s", text->str);
		holder->slot = slot;
		holder->variable = address;
		g_hash_table_insert(globals->holders, holder->name, holder);
	}
	return holder;
}

static void scan_segment(struct globals *globals, const struct go_segment *segment)
{
	const struct go *go = globals->go;
	struct go_object object;
	target_addr goroutines = image_word(go->image, go->all_goroutines);
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(segment->range, go->image->pages, touched);
	FOR_EACH_IN (const struct range, range, touched) {
		for (target_addr at = align_up(range->start, TARGET_WORD);
		     segment->mask && at + TARGET_WORD <= range->end; at += TARGET_WORD) {
			if (!holds_pointer(segment, at) ||
			    !go_object_at(go, go_word(go, at), &object))
				continue;
			/* The runtime has more than one pointer to this list. */
			if (go_word(go, at) == goroutines && at != go->all_goroutines)
				continue;
			target_addr before = at - TARGET_WORD;
			go_roots_add(
				holder_at(globals, at), go_word(go, at),
				holds_pointer(segment, before) ? 0 : image_word(go->image, before));
		}
	}
}

void go_globals_find_roots(struct go *go, const struct go_module *module)
{
	g_autoptr(GArray) variables = ARRAY_OF(struct go_variable);
	g_autoptr(GStringChunk) names = g_string_chunk_new(TARGET_PAGE);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GHashTable) holders = g_hash_table_new(g_str_hash, g_str_equal);
	struct globals globals = {go, module, variables, names, text, holders};
	find_variables(&globals);
	scan_segment(&globals, &module->data);
	scan_segment(&globals, &module->bss);
}
