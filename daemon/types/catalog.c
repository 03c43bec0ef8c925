#include "types/catalog.h"

#include <string.h>

static void free_module(void *data)
{
	struct catalog_module *module = data;
	if (module->by_name)
		g_hash_table_destroy(module->by_name);
	debug_info_unref(module->info);
	g_free(module);
}

struct catalog *catalog_create(const struct pool *pool, GHashTable *indexes)
{
	struct catalog *catalog = g_new0(struct catalog, 1);
	catalog->modules = g_ptr_array_new_with_free_func(free_module);
	catalog->indexes = indexes;
	catalog->hinted_types = g_hash_table_new(NULL, NULL);
	catalog->layouts_of_locals = g_hash_table_new(NULL, NULL);
	catalog->types_by_entry = g_hash_table_new(NULL, NULL);
	catalog->types_by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	/* It never moves, so that workers may read it. Pages cost nothing until they are used. */
	catalog->shapes = g_new0(const struct shape *, CATALOG_MAX_SHAPES);
	catalog->shape_count = 1;
	catalog->blocks = g_ptr_array_new_with_free_func(g_free);
	catalog->texts = g_string_chunk_new(1 << 16);
	pthread_mutex_init(&catalog->lock, NULL);
	catalog->workers = pool_workers(pool);
	catalog->shared = g_aligned_alloc0(1, sizeof(struct catalog_memory), CACHE_LINE);
	catalog->of_worker = pool_alloc_per_worker(pool, sizeof(struct catalog_memory));
	return catalog;
}

static void forget(struct catalog_memory *memory)
{
	key_cache_release(&memory->questions);
	if (memory->answers)
		g_ptr_array_unref(memory->answers);
}

void catalog_destroy(struct catalog *catalog)
{
	for (unsigned i = 0; i < catalog->workers; i++)
		forget(&catalog->of_worker[i]);
	forget(catalog->shared);
	g_aligned_free(catalog->shared);
	g_aligned_free(catalog->of_worker);
	pthread_mutex_destroy(&catalog->lock);
	if (catalog->shapes_by_value)
		g_hash_table_destroy(catalog->shapes_by_value);
	g_free(catalog->shapes);
	g_hash_table_destroy(catalog->types_by_identity);
	g_hash_table_destroy(catalog->types_by_entry);
	g_hash_table_destroy(catalog->hinted_types);
	g_hash_table_destroy(catalog->layouts_of_locals);
	g_string_chunk_free(catalog->texts);
	g_ptr_array_unref(catalog->blocks);
	g_ptr_array_unref(catalog->modules);
	g_free(catalog);
}

void catalog_add_module(struct catalog *catalog, const struct module *module,
			struct debug_info *info)
{
	struct catalog_module *added = g_new(struct catalog_module, 1);
	*added = (struct catalog_module){debug_info_ref(info), module->range, module->bias, NULL};
	g_ptr_array_insert(catalog->modules, module->is_program ? 0 : -1, added);
}

struct catalog_module *catalog_module_at(const struct catalog *catalog, target_addr address)
{
	FOR_EACH_POINTER (struct catalog_module, module, catalog->modules)
		if (range_has(module->range, address))
			return module;
	return NULL;
}

const struct dwarf_index *catalog_index(struct catalog *catalog,
					const struct catalog_module *module)
{
	struct dwarf_index *index = g_hash_table_lookup(catalog->indexes, module->info);
	if (!index) {
		index = dwarf_index_create(module->info);
		g_hash_table_insert(catalog->indexes, module->info, index);
	}
	return index;
}

void *catalog_allocate(struct catalog *catalog, size_t size)
{
	void *block = g_malloc0(MAX(size, 1));
	g_ptr_array_add(catalog->blocks, block);
	return block;
}

void *catalog_copy(struct catalog *catalog, const void *data, size_t size)
{
	return size ? memcpy(catalog_allocate(catalog, size), data, size) : NULL;
}

const char *catalog_text(struct catalog *catalog, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	return g_string_chunk_insert_const(catalog->texts, text);
}

static key_id remember(struct catalog_memory *memory, const void *answer)
{
	if (!memory->answers)
		memory->answers = g_ptr_array_new();
	g_ptr_array_add(memory->answers, (void *)answer);
	return memory->answers->len;
}

const void *catalog_ask(struct catalog *catalog, unsigned worker, catalog_question *question,
			const void *about, uint64_t detail)
{
	uint64_t address = (uintptr_t)about;
	uint32_t tuple[] = {(uintptr_t)question, address, address >> 32, detail, detail >> 32};
	struct catalog_memory *own = &catalog->of_worker[worker], *shared = catalog->shared;
	key_id *known = key_cache_find(&own->questions, tuple, G_N_ELEMENTS(tuple));
	if (*known == NO_KEY) {
		pthread_mutex_lock(&catalog->lock);
		key_id *known_to_all =
			key_cache_find(&shared->questions, tuple, G_N_ELEMENTS(tuple));
		if (*known_to_all == NO_KEY)
			*known_to_all = remember(shared, question(catalog, about, detail));
		*known = remember(own, shared->answers->pdata[*known_to_all - 1]);
		pthread_mutex_unlock(&catalog->lock);
	}
	return own->answers->pdata[*known - 1];
}
