#include "holders/pattern_map.h"

#include <pthread.h>
#include <string.h>

#include "base/key_cache.h"

struct map_worker {
	_Alignas(CACHE_LINE) struct key_cache known;
	GString *text;
	GArray *counts;
};

struct pattern_map_store {
	struct big_array of_object;
	struct map_worker *per_worker;
	pthread_mutex_t lock; /* guards the patterns */
};

/* A pattern's id, and in the lowest bit whether the object enters it, rather than loops back. */
typedef uint32_t arrival;

static arrival add_pattern(struct pattern_map *map, GString *text, object_id id, pattern_id from)
{
	const struct forest *forest = map->forest;
	const struct name *name = names_of(forest->names, id);
	struct members members = {name->plain_key, name_is_untyped(name) ? MEMBERS_UNTYPED
						   : name->evidence == EVIDENCE_RUNTIME
							   ? MEMBERS_RUNTIME
							   : MEMBERS_TYPED};
	struct step step = {from, .is_conservative = forest->links[id].trust != TRUST_TYPED};
	if (from) {
		forest_append_field(forest, id, g_string_truncate(text, 0));
		step.text = text->str;
	} else {
		step.text = forest_root(forest, id)->text;
		step.root_name = forest->descents[id].root;
	}
	pthread_mutex_lock(&map->store->lock);
	pattern_id pattern =
		patterns_follow(map->patterns, patterns_add_step(map->patterns, step), members);
	pattern_id before =
		patterns_step(map->patterns, patterns_at(map->patterns, pattern)->step)->from;
	bool is_entry = pattern != from &&
			(before == from || patterns_at(map->patterns, before)->is_elided);
	pthread_mutex_unlock(&map->store->lock);
	return pattern << 1 | is_entry;
}

/* `from` is the parent's pattern. */
static inline arrival find_pattern(struct pattern_map *map, struct map_worker *local, object_id id,
				   pattern_id from)
{
	enum {
		HEAD = 3,
		TEXT_WORDS = 64
	};
	const struct forest *forest = map->forest;
	const struct heap *heap = forest->graph->heap;
	object_id parent = forest_parent(forest, id);
	uint32_t offset = forest_offset(forest, id), length = HEAD + 2, tuple[HEAD + TEXT_WORDS];
	tuple[0] = from << 2 | forest->links[id].trust;
	tuple[1] = forest->names->of_object[id];
	tuple[2] = from ? forest->names->of_object[parent] : 0;
	if (from && names_has_runtime_fields(forest->names, heap, parent)) {
		/* A runtime may name each object's fields differently, so only the words tell. */
		forest_append_field(forest, id, g_string_truncate(local->text, 0));
		size_t size = MIN(local->text->len, TEXT_WORDS * sizeof(uint32_t) - 1);
		length = HEAD + size / sizeof(uint32_t) + 1;
		tuple[length - 1] = 0;
		memcpy(tuple + HEAD, local->text->str, size);
	} else {
		uint64_t folded = from && offset < OFFSET_FAR
					  ? trust_fold_offset(forest->names, heap, parent, offset)
					  : offset;
		memcpy(tuple + HEAD, &folded, sizeof(folded));
	}
	arrival *known = key_cache_find(&local->known, tuple, length);
	if (G_UNLIKELY(!*known))
		*known = add_pattern(map, local->text, id, from);
	return *known;
}

static inline pattern_id count_object(const struct forest *forest, GArray *counts, object_id id,
				      arrival arrived)
{
	pattern_id pattern = arrived >> 1;
	if (G_UNLIKELY(pattern >= counts->len))
		g_array_set_size(counts, pattern + 1);
	struct pattern_counts *own = &g_array_index(counts, struct pattern_counts, pattern);
	own->objects++;
	if (arrived & 1)
		own->entries++;
	else
		own->links[forest_offset(forest, id) / TARGET_WORD % PATTERN_LINK_WORDS]++;
	return pattern;
}

static void map_objects(void *context, unsigned worker, const object_id *ids, size_t count)
{
	struct pattern_map *map = context;
	const struct forest *forest = map->forest;
	struct map_worker *local = &map->store->per_worker[worker];
	pattern_id *of_object = map->store->of_object.data;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count) {
			object_id later = ids[i + 2 * PREFETCH_AHEAD],
				  above = forest_parent(forest, ids[i + PREFETCH_AHEAD]);
			above = above == NO_OBJECT ? 0 : above;
			PREFETCH(&forest->links[later]);
			PREFETCH(&forest->names->of_object[later]);
			PREFETCH(&of_object[later]);
			PREFETCH(&of_object[above]);
			PREFETCH(&forest->names->of_object[above]);
		}
		object_id id = ids[i], parent = forest_parent(forest, id);
		pattern_id from = parent == NO_OBJECT ? NO_PATTERN : of_object[parent];
		of_object[id] =
			count_object(forest, local->counts, id, find_pattern(map, local, id, from));
	}
	pool_count_objects(forest->pool, worker, count);
}

static void limit_patterns(void *map)
{
	patterns_limit(((struct pattern_map *)map)->patterns, PATTERNS_ALLOWANCE);
}

static void count_entries(struct pattern_map *map, pattern_id pattern, uint32_t entries)
{
	step_id step = patterns_at(map->patterns, pattern)->step;
	g_array_set_size(map->entries_by_step, MAX(map->entries_by_step->len, step + 1));
	g_array_index(map->entries_by_step, uint32_t, step) += entries;
}

static void add_counts(struct pattern_map *map, const GArray *more)
{
	for (pattern_id pattern = NO_PATTERN + 1; pattern < more->len; pattern++) {
		struct pattern_counts *sum =
			&g_array_index(map->counts, struct pattern_counts, pattern);
		const struct pattern_counts *own =
			&g_array_index(more, struct pattern_counts, pattern);
		sum->objects += own->objects;
		sum->entries += own->entries;
		for (size_t i = 0; i < PATTERN_LINK_WORDS; i++)
			sum->links[i] += own->links[i];
		count_entries(map, pattern, own->entries);
	}
}

struct pattern_map *pattern_map_create(const struct forest *forest)
{
	struct pattern_map_store *store = g_new0(struct pattern_map_store, 1);
	struct pattern_map *map = g_new(struct pattern_map, 1);
	*map = (struct pattern_map){
		forest,
		patterns_create(),
		big_array_scattered(&store->of_object,
				    forest->graph->heap->count * sizeof(pattern_id)),
		ARRAY_WITH_CLEAR(struct pattern_counts, NULL),
		ARRAY_WITH_CLEAR(uint32_t, NULL),
		store};
	pthread_mutex_init(&store->lock, NULL);
	store->per_worker = pool_alloc_per_worker(forest->pool, sizeof(struct map_worker));
	struct map_worker *end = store->per_worker + pool_workers(forest->pool);
	for (struct map_worker *local = store->per_worker; local < end; local++) {
		local->text = g_string_new(NULL);
		local->counts = ARRAY_WITH_CLEAR(struct pattern_counts, NULL);
	}
	forest_descend(forest, map_objects, limit_patterns, map);
	g_array_set_size(map->counts, patterns_end(map->patterns));
	for (struct map_worker *local = store->per_worker; local < end; local++) {
		add_counts(map, local->counts);
		g_array_unref(local->counts);
		/* Some of what it knows is cut. */
		key_cache_release(&local->known);
	}
	return map;
}

void pattern_map_destroy(struct pattern_map *map)
{
	for (unsigned i = 0; i < pool_workers(map->forest->pool); i++)
		g_string_free(map->store->per_worker[i].text, TRUE);
	g_aligned_free(map->store->per_worker);
	pthread_mutex_destroy(&map->store->lock);
	big_array_release(&map->store->of_object);
	patterns_destroy(map->patterns);
	g_array_unref(map->counts);
	g_array_unref(map->entries_by_step);
	g_free(map->store);
	g_free(map);
}

static pattern_id settled_pattern(const struct pattern_map *map, object_id id, GHashTable *known)
{
	return patterns_at(map->patterns, map->of_object[id])->is_cut
		       ? GPOINTER_TO_UINT(g_hash_table_lookup(known, GUINT_TO_POINTER(id)))
		       : map->of_object[id];
}

pattern_id pattern_map_retrace(struct pattern_map *map, object_id id, GHashTable *known)
{
	g_autoptr(GArray) way = ARRAY_OF(object_id);
	pattern_id from;
	/* An object that a root holds is never cut. */
	for (; !(from = settled_pattern(map, id, known)); id = forest_parent(map->forest, id))
		g_array_append_val(way, id);
	for (guint i = way->len; i--;) {
		id = g_array_index(way, object_id, i);
		arrival arrived = add_pattern(map, map->store->per_worker->text, id, from);
		from = count_object(map->forest, map->counts, id, arrived);
		count_entries(map, from, arrived & 1);
		g_hash_table_insert(known, GUINT_TO_POINTER(id), GUINT_TO_POINTER(from));
	}
	return from;
}
