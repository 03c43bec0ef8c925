#include "types/dwarf_index.h"

#include <string.h>

#include "types/location.h"

enum {
	MAX_NESTING = 200
};

struct scope {
	struct entry entry;
	const void *end;
	size_t parent; /* how far back in the array it is; 0 if there is none */
};

struct walk {
	struct dwarf_index *index;
	GHashTable *seen; /* struct definition, by identity */
	const uint8_t *unit_end;
	uint64_t unit_code;
	bool unit_has_types, unit_is_split, unit_is_damaged;
	GHashTable *imported;    /* the units that this module's units import */
	GArray *imports;         /* the same, as struct entry */
	bool is_of_other_module; /* a supplement serves several */
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text, size_t length)
{
	for (; length >= sizeof(uint64_t); length -= sizeof(uint64_t), text += sizeof(uint64_t))
		hash = mix(hash, load_u64(text));
	uint64_t rest = 0;
	memcpy(&rest, text, length);
	return mix(hash, rest);
}

static guint hash_stem(const void *name)
{
	return mix_text(0, name, strcspn(name, "<"));
}

static gboolean same_stem(const void *a, const void *b)
{
	size_t length = strcspn(a, "<");
	return length == strcspn(b, "<") && memcmp(a, b, length) == 0;
}

static uint64_t struct_size(Dwarf_Die *die, int tag)
{
	Dwarf_Die named;
	if (tag != DW_TAG_typedef)
		return entry_is_record(tag) ? entry_number(die, DW_AT_byte_size, 0) : 0;
	bool is_anonymous = entry_follow(die, DW_AT_type, &named) &&
			    entry_is_record(dwarf_tag(&named)) && !dwarf_diename(&named);
	return is_anonymous ? entry_number(&named, DW_AT_byte_size, 0) : 0;
}

/* C lets units define different structs of one name, so the size and the line tell them apart. */
static void add_definition(struct walk *walk, Dwarf_Die *die, int tag, const char *name,
			   uint64_t name_hash)
{
	uint64_t size = struct_size(die, tag);
	uint64_t line = strchr(name, '<') ? 0 : entry_number(die, DW_AT_decl_line, 0);
	uint64_t identity = mix(mix(mix(name_hash, size), line), tag == DW_TAG_typedef);
	struct definition *definition = g_hash_table_lookup(walk->seen, &identity);
	if (definition) {
		definition->repeats++;
		return;
	}
	struct dwarf_index *index = walk->index;
	definition = g_new(struct definition, 1);
	*definition = (struct definition){
		entry_of(die),         name, identity,
		MIN(size, UINT32_MAX), 0,    g_hash_table_lookup(index->by_stem, name)};
	g_hash_table_insert(walk->seen, &definition->identity, definition);
	g_hash_table_insert(index->by_stem, (char *)name, definition);
	if (size)
		g_ptr_array_add(index->by_size, definition);
}

static void add_variable(struct dwarf_index *index, Dwarf_Die *die)
{
	Dwarf_Attribute location;
	Dwarf_Op *operations;
	size_t count;
	if (!dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_whatform(&location) == DW_FORM_sec_offset ||
	    dwarf_getlocation(&location, &operations, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		struct placed_entry placed = {.entry = entry_of(die)};
		if (!location_constant(&location, &operations[i], &placed.address))
			continue;
		unsigned next = i + 1 < count ? operations[i + 1].atom : DW_OP_piece;
		if (next == DW_OP_form_tls_address || next == DW_OP_GNU_push_tls_address)
			g_array_append_val(index->thread_locals, placed);
		else if (next == DW_OP_piece && placed.address)
			g_array_append_val(index->variables, placed);
	}
}

static void add_function(struct walk *walk, Dwarf_Die *die)
{
	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct placed_entry placed = {start, end, entry_of(die)};
		if (!start) /* the linker puts what it discards at 0 */
			continue;
		g_array_append_val(walk->index->functions, placed);
		walk->unit_code += end - start;
	}
}

static void add_import(struct walk *walk, Dwarf_Die *die)
{
	Dwarf_Die unit;
	if (walk->is_of_other_module || !entry_follow(die, DW_AT_import, &unit) ||
	    dwarf_cu_getdwarf(unit.cu) != debug_info_supplement(walk->index->info) ||
	    !g_hash_table_add(walk->imported, unit.addr))
		return;
	struct entry entry = entry_of(&unit);
	g_array_append_val(walk->imports, entry);
}

static bool is_scope(int tag)
{
	return entry_is_record(tag) || tag == DW_TAG_namespace || tag == DW_TAG_subprogram;
}

static bool refers_to_type_unit(Dwarf_Die *die)
{
	Dwarf_Attribute value;
	return (dwarf_attr(die, DW_AT_signature, &value) || dwarf_attr(die, DW_AT_type, &value)) &&
	       dwarf_whatform(&value) == DW_FORM_ref_sig8;
}

/* Adds the entry to the index. Returns whether its enclosing scope must be kept, to qualify it. */
static bool add_entry(struct walk *walk, Dwarf_Die *die, int tag, uint64_t *scope_hash)
{
	if (!walk->unit_has_types)
		walk->unit_has_types = dwarf_hasattr_integrate(die, DW_AT_type);
	if (walk->unit_is_split && !walk->index->lacks_type_units)
		walk->index->lacks_type_units = refers_to_type_unit(die);
	if (tag == DW_TAG_imported_unit)
		add_import(walk, die);
	if (tag == DW_TAG_variable) {
		if (!walk->is_of_other_module)
			add_variable(walk->index, die);
		return dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_location);
	}
	if (tag == DW_TAG_subprogram) {
		add_function(walk, die);
		*scope_hash = mix(*scope_hash, (uintptr_t)die->addr);
		return true;
	}
	if (!is_scope(tag) && tag != DW_TAG_typedef && tag != DW_TAG_enumeration_type &&
	    tag != DW_TAG_base_type)
		return false;
	const char *name = dwarf_diename(die);
	if (!name)
		return true;
	*scope_hash = mix_text(*scope_hash, name, strlen(name));
	if (tag != DW_TAG_namespace && !dwarf_hasattr(die, DW_AT_declaration))
		add_definition(walk, die, tag, name, *scope_hash);
	return true;
}

/*
 * Returns where the parent's children end, or NULL. With that the walk reads each entry once, where
 * dwarf_siblingof() would go through a subtree again at each level above it.
 */
static uint8_t *walk_children(struct walk *walk, Dwarf_Die *parent, uint64_t scope_hash,
			      bool *is_asked_for, unsigned depth)
{
	GArray *scopes = walk->index->scopes;
	Dwarf_Die die;
	if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
		return NULL;
	for (;;) {
		int tag = dwarf_tag(&die);
		uint64_t hash = scope_hash;
		*is_asked_for |= add_entry(walk, &die, tag, &hash);
		bool is_block = tag == DW_TAG_lexical_block || tag == DW_TAG_module;
		bool holds_names = false;
		uint8_t *end = NULL;
		bool is_prototype =
			tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration);
		if (is_block || (is_scope(tag) && !is_prototype))
			end = walk_children(walk, &die, hash, &holds_names, depth + 1);
		*is_asked_for |= holds_names;
		struct scope scope = {entry_of(&die), end, 0};
		if (end && holds_names && !is_block)
			g_array_append_val(scopes, scope);

		if (end >= walk->unit_end)
			return NULL;
		if (end && !*end)
			return end + 1;
		/* After the last child, libdw leaves the address of the list's closing byte. */
		Dwarf_Die next = {.addr = end, .cu = die.cu};
		int status = end ? 0 : dwarf_siblingof(&die, &next);
		walk->unit_is_damaged |= status < 0;
		if (status != 0)
			return status > 0 && next.addr ? (uint8_t *)next.addr + 1 : NULL;
		die = next;
	}
}

static void walk_unit(struct walk *walk, Dwarf_Die *top)
{
	Dwarf_Off offset = dwarf_dieoffset(top), header = offset - dwarf_cuoffset(top), next;
	Dwarf_Half version;
	uint8_t type;
	uint64_t signature;
	if (dwarf_cu_info(top->cu, &version, &type, NULL, NULL, NULL, NULL, NULL) != 0)
		return;
	bool in_types_section = version < 5 && (type == DW_UT_type || type == DW_UT_split_type);
	if (dwarf_next_unit(dwarf_cu_getdwarf(top->cu), header, &next, NULL, NULL, NULL, NULL, NULL,
			    in_types_section ? &signature : NULL, NULL) != 0 ||
	    next == (Dwarf_Off)-1)
		return;
	walk->unit_end = (uint8_t *)top->addr + (next - offset);
	bool unused = false;
	walk->unit_code = 0;
	walk->unit_has_types = walk->unit_is_damaged = false;
	walk->unit_is_split = type == DW_UT_split_compile;
	walk_children(walk, top, 0, &unused, 0);
	walk->index->typed_code += walk->unit_has_types ? walk->unit_code : 0;
	walk->index->has_rust_types |= walk->unit_has_types && dwarf_srclang(top) == DW_LANG_Rust;
	walk->index->damaged_units += walk->unit_is_damaged || dwarf_tag(top) == DW_TAG_invalid;
}

static void walk_units(struct walk *walk, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, split;
	uint8_t type;
	int status = 0;
	while (dwarf &&
	       (status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, &split)) == 0) {
		if (type == DW_UT_skeleton && !split.addr)
			walk->index->missing_units++;
		else if (top.addr && !g_hash_table_contains(walk->imported, top.addr))
			walk_unit(walk, type == DW_UT_skeleton ? &split : &top);
		else
			walk->index->damaged_units += !top.addr;
	}
	walk->index->damaged_units += status < 0;
}

static int compare_placed(const void *a, const void *b)
{
	return ORDER(((const struct placed_entry *)a)->address,
		     ((const struct placed_entry *)b)->address);
}

static int compare_scopes(const void *a, const void *b)
{
	return ORDER((uintptr_t)((const struct scope *)a)->entry.at,
		     (uintptr_t)((const struct scope *)b)->entry.at);
}

static int compare_sizes(const void *a, const void *b)
{
	return ORDER((*(struct definition *const *)a)->size,
		     (*(struct definition *const *)b)->size);
}

/* Sorts the scopes by position, and sets each one's parent: the nearest that encloses it. */
static void link_scopes(GArray *scopes)
{
	g_array_sort(scopes, compare_scopes);
	struct scope *first = (struct scope *)scopes->data;
	for (size_t i = 0; i < scopes->len; i++) {
		struct scope *scope = &first[i], *around = i ? scope - 1 : NULL;
		while (around && around->end <= scope->entry.at)
			around = around->parent ? around - around->parent : NULL;
		scope->parent = around ? scope - around : 0;
	}
}

struct dwarf_index *dwarf_index_create(struct debug_info *info)
{
	struct dwarf_index *index = g_new(struct dwarf_index, 1);
	*index = (struct dwarf_index){
		.info = debug_info_ref(info),
		.by_stem = g_hash_table_new(hash_stem, same_stem),
		.by_size = g_ptr_array_new(),
		.scopes = ARRAY_OF(struct scope),
		.variables = ARRAY_OF(struct placed_entry),
		.thread_locals = ARRAY_OF(struct placed_entry),
		.functions = ARRAY_OF(struct placed_entry),
	};
	g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) imported = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) imports = ARRAY_OF(struct entry);
	struct walk walk = {index, seen, .imported = imported, .imports = imports};
	walk_units(&walk, debug_info_dwarf(info));
	for (guint i = 0; i < imports->len; i++) {
		Dwarf_Die unit = entry_die(g_array_index(imports, struct entry, i));
		walk_unit(&walk, &unit);
	}
	walk.is_of_other_module = true;
	walk_units(&walk, debug_info_supplement(info));
	link_scopes(index->scopes);
	g_ptr_array_sort(index->by_size, compare_sizes);
	g_array_sort(index->variables, compare_placed);
	g_array_sort(index->thread_locals, compare_placed);
	g_array_sort(index->functions, compare_placed);
	return index;
}

void dwarf_index_destroy(struct dwarf_index *index)
{
	GHashTableIter stems;
	g_hash_table_iter_init(&stems, index->by_stem);
	for (void *first; g_hash_table_iter_next(&stems, NULL, &first);) {
		for (struct definition *next, *definition = first; definition; definition = next) {
			next = definition->next;
			g_free(definition);
		}
	}
	g_hash_table_destroy(index->by_stem);
	g_ptr_array_unref(index->by_size);
	g_array_unref(index->scopes);
	g_array_unref(index->variables);
	g_array_unref(index->thread_locals);
	g_array_unref(index->functions);
	debug_info_unref(index->info);
	g_free(index);
}

const struct definition *dwarf_index_definitions(const struct dwarf_index *index, const char *name)
{
	return g_hash_table_lookup(index->by_stem, name);
}

/* A definition may stand at the top level, and refer to its declaration for its place. */
static void *declared_at(Dwarf_Die *die)
{
	enum {
		MAX_STEPS = 4
	};
	Dwarf_Die at = *die;
	Dwarf_Attribute link;
	for (unsigned step = 0; step < MAX_STEPS; step++) {
		Dwarf_Die next;
		if (!dwarf_formref_die(dwarf_attr(&at, DW_AT_specification, &link)
					       ?: dwarf_attr(&at, DW_AT_abstract_origin, &link),
				       &next))
			break;
		at = next;
	}
	return at.addr;
}

bool dwarf_index_parent(const struct dwarf_index *index, Dwarf_Die *die, Dwarf_Die *parent)
{
	const void *at = declared_at(die);
	const struct scope *first = (const struct scope *)index->scopes->data;
	size_t low = COUNT_LEADING(i, index->scopes->len, first[i].entry.at < at);
	const struct scope *scope = low ? &first[low - 1] : NULL;
	while (scope && scope->end <= at)
		scope = scope->parent ? scope - scope->parent : NULL;
	if (scope)
		*parent = entry_die(scope->entry);
	return scope != NULL;
}

static void append_scopes(const struct dwarf_index *index, Dwarf_Die *die, GString *text,
			  unsigned depth)
{
	Dwarf_Die parent, defined;
	if (depth > MAX_NESTING || !dwarf_index_parent(index, die, &parent))
		return;
	if (entry_follow(&parent, DW_AT_signature, &defined))
		parent = defined;
	append_scopes(index, &parent, text, depth + 1);
	const char *name = dwarf_diename(&parent);
	if (name || dwarf_tag(&parent) == DW_TAG_namespace)
		g_string_append_printf(text, "%s::", name ?: "(anonymous namespace)");
}

void dwarf_index_append_scopes(const struct dwarf_index *index, Dwarf_Die *die, GString *text)
{
	append_scopes(index, die, text, 0);
}

size_t dwarf_index_search(const GArray *entries, uint64_t address)
{
	return COUNT_LEADING(i, entries->len,
			     g_array_index(entries, struct placed_entry, i).address <= address);
}

bool dwarf_index_function(const struct dwarf_index *index, uint64_t address, Dwarf_Die *function)
{
	size_t count = dwarf_index_search(index->functions, address);
	if (!count)
		return false;
	const struct placed_entry *last =
		&g_array_index(index->functions, struct placed_entry, count - 1);
	*function = entry_die(last->entry);
	return address < last->end;
}
