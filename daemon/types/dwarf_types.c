#include "types/dwarf_types.h"

#include <inttypes.h>
#include <string.h>

#include "types/type_name.h"

struct reader {
	struct catalog *catalog;
	struct catalog_module *module;
	unsigned depth;
};

static struct type *convert(struct reader reader, Dwarf_Die *die);

static struct type *convert_type_of(struct reader reader, Dwarf_Die *die)
{
	Dwarf_Die target;
	return entry_follow(die, DW_AT_type, &target) ? convert(reader, &target)
						      : type_void(reader.catalog);
}

static bool is_in_c(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

char *dwarf_types_qualify(const struct dwarf_index *index, Dwarf_Die *die, const char *name)
{
	GString *text = g_string_new(NULL);
	if (!is_in_c(die))
		dwarf_index_append_scopes(index, die, text);
	return g_string_free(g_string_append(text, name), FALSE);
}

static const char *simplified(struct catalog *catalog, const char *name)
{
	g_autofree char *simple = type_name_simplify(name);
	return catalog_text(catalog, "%s", simple);
}

static char *qualify(struct reader reader, Dwarf_Die *die, const char *name)
{
	return dwarf_types_qualify(catalog_index(reader.catalog, reader.module), die, name);
}

static bool is_closure(Dwarf_Die *die)
{
	Dwarf_Die child;
	FOR_EACH_CHILD (child, die)
		if (g_str_has_prefix(dwarf_diename(&child) ?: "", "operator()") ||
		    g_str_has_prefix(dwarf_diename(&child) ?: "", "~<lambda>"))
			return true;
	return false;
}

/* gcc gives a line only to what the closure has captured. */
static uint64_t line_of_closure(Dwarf_Die *die)
{
	uint64_t line = entry_number(die, DW_AT_decl_line, 0);
	Dwarf_Die child;
	FOR_EACH_CHILD (child, die)
		line = line ?: entry_number(&child, DW_AT_decl_line, 0);
	return line;
}

/* Counts the closures on that line that come before `closure`. True once it is found. */
static bool count_closures(Dwarf_Die *scope, Dwarf_Die *closure, uint64_t line, unsigned depth,
			   unsigned *count)
{
	Dwarf_Die die;
	FOR_EACH_CHILD (die, scope) {
		if (die.addr == closure->addr ||
		    (dwarf_tag(&die) == DW_TAG_lexical_block && depth < TYPE_MAX_DEPTH &&
		     count_closures(&die, closure, line, depth + 1, count)))
			return true;
		*count += entry_is_record(dwarf_tag(&die)) && !dwarf_diename(&die) &&
			  line_of_closure(&die) == line && is_closure(&die);
	}
	return false;
}

/* A closure has no name, so it is told from the others of its function by its line. */
static char *closure_name(struct reader reader, Dwarf_Die *die)
{
	uint64_t line = line_of_closure(die);
	unsigned earlier = 0;
	Dwarf_Die function;
	if (!dwarf_index_parent(catalog_index(reader.catalog, reader.module), die, &function) ||
	    !count_closures(&function, die, line, 0, &earlier))
		earlier = 0;
	g_autoptr(GString) name = g_string_new("(lambda");
	if (earlier)
		g_string_append_printf(name, " %u", earlier + 1);
	if (line)
		g_string_append_printf(name, " at line %" PRIu64, line);
	return qualify(reader, die, g_string_append_c(name, ')')->str);
}

/* `namer` is the entry itself, or the typedef that names an anonymous one. */
static struct type *convert_record(struct reader reader, Dwarf_Die *die, Dwarf_Die *namer)
{
	const char *name = dwarf_diename(namer);
	g_autofree char *raw = name              ? qualify(reader, namer, name)
			       : is_closure(die) ? closure_name(reader, die)
						 : NULL;
	bool is_declaration = dwarf_hasattr(die, DW_AT_declaration), is_new;
	uint64_t size = is_declaration ? 0 : entry_number(die, DW_AT_byte_size, 0);
	/*
	 * The mark tells apart types of one name and size. A declaration is marked by its module,
	 * which looks for its own definition first, and a closure or an anonymous type by its
	 * entry.
	 */
	uint64_t mark = is_declaration                    ? (uintptr_t)reader.module
			: !name || strstr(name, "lambda") ? (uintptr_t)die->addr
			: strchr(name, '<')               ? 0
							  : entry_number(namer, DW_AT_decl_line, 0);
	struct type *type = type_intern(
		reader.catalog,
		g_strdup_printf("record %" PRIu64 " %" PRIu64 " %s", size, mark, raw ?: ""),
		&is_new);
	if (is_new)
		*type = (struct type){
			.kind = dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT,
			.name = raw ? simplified(reader.catalog, raw) : NULL,
			.raw_name = raw ? catalog_text(reader.catalog, "%s", raw) : NULL,
			.size = size,
			.is_declaration = is_declaration,
			.module = reader.module,
			.entry = entry_of(die),
		};
	return type;
}

static struct type *convert_scalar(struct reader reader, Dwarf_Die *die, Dwarf_Die *namer)
{
	g_autofree char *raw = qualify(reader, namer, dwarf_diename(namer) ?: "int");
	uint64_t size = entry_number(die, DW_AT_byte_size, 0);
	if (!size && dwarf_hasattr(die, DW_AT_type))
		size = convert_type_of(reader, die)->size;
	struct type *type = type_scalar(reader.catalog, simplified(reader.catalog, raw), size);
	/* An enumeration with no name goes by "int", but must not lend that its enumerators. */
	if (!dwarf_diename(namer)) {
		type = catalog_copy(reader.catalog, type, sizeof(*type));
		type->entry = entry_of(die);
	}
	if (!type->entry.at)
		type->entry = entry_of(die);
	return type;
}

static struct type *convert_typedef(struct reader reader, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	Dwarf_Die named;
	if (!entry_follow(die, DW_AT_type, &named))
		return type_void(reader.catalog);
	entry_follow(&named, DW_AT_signature, &named);
	if (name && !dwarf_diename(&named) && entry_is_record(dwarf_tag(&named)))
		return convert_record(reader, &named, die);
	if (name && !dwarf_diename(&named) && dwarf_tag(&named) == DW_TAG_enumeration_type)
		return convert_scalar(reader, &named, die);
	struct type *type = convert(reader, &named);
	if (g_strcmp0(name, "uintptr_t") == 0 || g_strcmp0(name, "intptr_t") == 0) {
		type = type_scalar(reader.catalog, name, TARGET_WORD);
		type->holds_address = true;
	}
	/* Keep a top-level pointer typedef's name, since a hint may refer to it. */
	Dwarf_Die scope;
	if (type->kind == TYPE_POINTER && !type->alias && name &&
	    !dwarf_index_parent(catalog_index(reader.catalog, reader.module), die, &scope))
		return type_pointer(reader.catalog, type->target, type->name, name);
	return type;
}

static struct type *convert_array(struct reader reader, Dwarf_Die *die)
{
	enum {
		MAX_DIMENSIONS = 16
	};
	uint64_t counts[MAX_DIMENSIONS];
	unsigned dimensions = 0;
	Dwarf_Die range;
	FOR_EACH_CHILD (range, die)
		if (dwarf_tag(&range) == DW_TAG_subrange_type && dimensions < MAX_DIMENSIONS)
			counts[dimensions++] = entry_number(
				&range, DW_AT_count,
				entry_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
	struct type *type = convert_type_of(reader, die);
	if (type->is_declaration)
		type = dwarf_types_define(reader.catalog, type)[0] ?: type;
	while (dimensions--)
		type = type_array(reader.catalog, type, counts[dimensions]);
	return type;
}

static struct type *convert_function(struct catalog *catalog)
{
	bool is_new;
	struct type *type = type_intern(catalog, g_strdup("function"), &is_new);
	if (is_new)
		*type = (struct type){.kind = TYPE_FUNCTION, .name = "function"};
	return type;
}

static struct type *convert_afresh(struct reader reader, Dwarf_Die *die)
{
	struct catalog *catalog = reader.catalog;
	Dwarf_Die defined;
	if (dwarf_hasattr(die, DW_AT_signature) && entry_follow(die, DW_AT_signature, &defined))
		return convert(reader, &defined);
	const char *name = dwarf_diename(die);
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		return convert_scalar(reader, die, die);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return convert_record(reader, die, die);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return type_pointer(catalog, convert_type_of(reader, die),
				    name ? simplified(catalog, name) : NULL, NULL);
	case DW_TAG_ptr_to_member_type:
		return convert_type_of(reader, die)->kind == TYPE_FUNCTION
			       ? type_scalar(catalog, "pointer to member function", 2 * TARGET_WORD)
			       : type_scalar(catalog, "pointer to member", TARGET_WORD);
	case DW_TAG_array_type:
		return convert_array(reader, die);
	case DW_TAG_typedef:
		return convert_typedef(reader, die);
	case DW_TAG_subroutine_type:
		return convert_function(catalog);
	default:
		return convert_type_of(reader, die); /* a qualifier, or nothing that we know */
	}
}

static struct type *convert(struct reader reader, Dwarf_Die *die)
{
	struct type *type = g_hash_table_lookup(reader.catalog->types_by_entry, die->addr);
	if (type)
		return type;
	if (++reader.depth > TYPE_MAX_DEPTH)
		return type_void(reader.catalog);
	type = convert_afresh(reader, die);
	g_hash_table_insert(reader.catalog->types_by_entry, die->addr, type);
	return type;
}

struct type *dwarf_types_convert(struct catalog *catalog, struct catalog_module *module,
				 Dwarf_Die *die)
{
	return convert((struct reader){catalog, module, 0}, die);
}

struct type *dwarf_types_of(struct catalog *catalog, struct catalog_module *module, Dwarf_Die *die)
{
	return convert_type_of((struct reader){catalog, module, 0}, die);
}

enum {
	MAX_TYPES_OF_A_SIZE = 20000
};

static int compare_use(const void *a, const void *b)
{
	const struct definition *left = *(void *const *)a, *right = *(void *const *)b;
	return ORDER(right->repeats, left->repeats);
}

static type_list convert_all(struct catalog *catalog, struct catalog_module *module,
			     GPtrArray *definitions)
{
	g_ptr_array_sort(definitions, compare_use);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct type **types = catalog_allocate(catalog, (definitions->len + 1) * sizeof(void *));
	for (guint i = 0, count = 0; i < definitions->len; i++) {
		Dwarf_Die die = entry_die(((struct definition *)definitions->pdata[i])->entry);
		struct type *type = dwarf_types_convert(catalog, module, &die);
		if (!type->is_declaration && g_hash_table_add(seen, type))
			types[count++] = type;
	}
	return types;
}

static char *full_name(const struct dwarf_index *index, const struct definition *definition)
{
	Dwarf_Die die = entry_die(definition->entry);
	return dwarf_types_qualify(index, &die, definition->name);
}

static type_list define_in(struct catalog *catalog, struct catalog_module *module, const char *name)
{
	const struct dwarf_index *index = catalog_index(catalog, module);
	const char *last = type_name_last_part(name);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	for (const struct definition *at = dwarf_index_definitions(index, last); at;
	     at = at->next) {
		Dwarf_Die die = entry_die(at->entry);
		if (strcmp(at->name, last) != 0 || !entry_is_record(dwarf_tag(&die)))
			continue;
		g_autofree char *full = full_name(index, at);
		if (strcmp(full, name) == 0)
			g_ptr_array_add(found, (void *)at);
	}
	return convert_all(catalog, module, found);
}

/*
 * Enters all types of one stem in `by_name`, by their simplified names. That is slow, so it is done
 * once: the key "stem<" marks it as done.
 */
static void spell_stem(struct catalog *catalog, struct catalog_module *module, const char *last)
{
	if (!module->by_name)
		module->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							(GDestroyNotify)g_ptr_array_unref);
	g_autofree char *stem = g_strdup_printf("%.*s<", (int)strcspn(last, "<"), last);
	if (g_hash_table_contains(module->by_name, stem))
		return;
	g_hash_table_insert(module->by_name, g_steal_pointer(&stem), g_ptr_array_new());
	const struct dwarf_index *index = catalog_index(catalog, module);
	for (const struct definition *at = dwarf_index_definitions(index, last); at;
	     at = at->next) {
		g_autofree char *full = full_name(index, at);
		g_autofree char *name = type_name_simplify(full);
		GPtrArray *same = g_hash_table_lookup(module->by_name, name);
		if (!same)
			g_hash_table_insert(module->by_name, g_steal_pointer(&name),
					    same = g_ptr_array_new());
		g_ptr_array_add(same, (void *)at);
	}
}

static type_list named_in(struct catalog *catalog, struct catalog_module *module, const char *name)
{
	spell_stem(catalog, module, type_name_last_part(name));
	GPtrArray *found = g_hash_table_lookup(module->by_name, name);
	return found ? convert_all(catalog, module, found) : NULL;
}

static type_list search(struct catalog *catalog, struct catalog_module *near, const char *name,
			type_list (*search_in)(struct catalog *, struct catalog_module *,
					       const char *))
{
	static struct type *const none[] = {NULL};
	type_list found = near ? search_in(catalog, near, name) : NULL;
	for (guint i = 0; i < catalog->modules->len && !(found && found[0]); i++)
		if (catalog->modules->pdata[i] != near)
			found = search_in(catalog, catalog->modules->pdata[i], name);
	return found ?: none;
}

type_list dwarf_types_define(struct catalog *catalog, struct type *declaration)
{
	if (!declaration->definitions)
		declaration->definitions = search(catalog, declaration->module,
						  declaration->raw_name ?: "", define_in);
	return declaration->definitions;
}

type_list dwarf_types_named(struct catalog *catalog, struct catalog_module *near, const char *name)
{
	return search(catalog, near, name, named_in);
}

struct type *dwarf_types_spelled(struct catalog *catalog, struct catalog_module *near,
				 const char *name)
{
	static const struct {
		const char *name;
		unsigned size;
	} scalars[] = {
		{"char", 1},          {"signed char", 1},    {"unsigned char", 1},
		{"short", 2},         {"unsigned short", 2}, {"int", 4},
		{"unsigned", 4},      {"unsigned int", 4},   {"long", 8},
		{"unsigned long", 8}, {"long long", 8},      {"unsigned long long", 8},
		{"float", 4},         {"double", 8},         {"bool", 1},
	};
	if (strcmp(name, "void") == 0)
		return type_void(catalog);
	for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++)
		if (strcmp(name, scalars[i].name) == 0)
			return type_scalar(catalog, name, scalars[i].size);
	return dwarf_types_named(catalog, near, name)[0];
}

static size_t count_smaller(const GPtrArray *by_size, uint64_t size)
{
	return COUNT_LEADING(i, by_size->len,
			     ((const struct definition *)by_size->pdata[i])->size < size);
}

type_list dwarf_types_sized(struct catalog *catalog, struct catalog_module *module,
			    struct range sizes)
{
	const GPtrArray *by_size = catalog_index(catalog, module)->by_size;
	size_t first = count_smaller(by_size, sizes.start);
	size_t end = MAX(first, count_smaller(by_size, sizes.end));
	if (end - first > MAX_TYPES_OF_A_SIZE)
		return NULL;
	g_autoptr(GPtrArray) found = g_ptr_array_sized_new(end - first);
	for (size_t i = first; i < end; i++)
		g_ptr_array_add(found, by_size->pdata[i]);
	return convert_all(catalog, module, found);
}

void dwarf_types_list_names(struct catalog *catalog, struct catalog_module *module,
			    GPtrArray *names)
{
	const struct dwarf_index *index = catalog_index(catalog, module);
	GHashTableIter stems;
	g_hash_table_iter_init(&stems, index->by_stem);
	for (void *first; g_hash_table_iter_next(&stems, NULL, &first);)
		for (const struct definition *at = first; at; at = at->next)
			if (!strchr(at->name, '<'))
				g_ptr_array_add(names, full_name(index, at));
	for (guint i = 0; i < index->variables->len; i++) {
		Dwarf_Die die =
			entry_die(g_array_index(index->variables, struct placed_entry, i).entry);
		if (dwarf_diename(&die))
			g_ptr_array_add(names,
					dwarf_types_qualify(index, &die, dwarf_diename(&die)));
	}
}

struct catalog_module *dwarf_types_function_at(struct catalog *catalog, target_addr code,
					       Dwarf_Die *function)
{
	struct catalog_module *module = catalog_module_at(catalog, code);
	return module && dwarf_index_function(catalog_index(catalog, module), code - module->bias,
					      function)
		       ? module
		       : NULL;
}

const char *dwarf_types_variable_name(struct catalog *catalog, const struct dwarf_index *index,
				      Dwarf_Die *variable)
{
	g_autoptr(GString) text = g_string_new(NULL);
	dwarf_index_append_scopes(index, variable, text);
	g_autofree char *name =
		type_name_simplify(g_string_append(text, dwarf_diename(variable) ?: "")->str);
	/* Rust's thread_local! hides its variable in a function. */
	const char *hidden =
		strstr(name, "::__getit::") ?: strstr(name, "::{constant#0}::{closure#");
	return catalog_text(catalog, "%.*s", hidden ? (int)(hidden - name) : INT_MAX, name);
}
