/* Types by name and by size: the lists of dwarf_types.h. */
#include <string.h>

#include "names/dwarf_types.h"
#include "names/type_name.h"

enum {
	MAX_TYPES_OF_A_SIZE = 20000
};

static int compare_use(const void *a, const void *b)
{
	const struct definition *left = *(void *const *)a, *right = *(void *const *)b;
	return (left->repeats < right->repeats) - (left->repeats > right->repeats);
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

/* Spelling a name is slow, so all of one stem are spelled at once, and kept under "stem<". */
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

static size_t count_smaller(const GPtrArray *by_size, uint64_t size)
{
	size_t low = 0, high = by_size->len;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (((const struct definition *)by_size->pdata[middle])->size < size)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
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
