#include "holders/tally.h"

#include <string.h>

#include "base/key_cache.h"

struct counter {
	_Alignas(CACHE_LINE) struct key_cache places; /* each row's index, plus one */
	GArray *rows;
	struct tally_row *last;
};

struct counting {
	const struct tally *tally;
	struct counter *per_worker;
};

static inline bool is_counted(const struct tally *tally, object_id id)
{
	return (!tally->selected || tally->selected[id]) &&
	       graph_counts(tally->map->forest->graph, id);
}

static inline void count_object(struct counter *counter, const struct forest *forest, object_id id,
				pattern_id pattern)
{
	struct tally_row *row = counter->last;
	uint32_t name = forest->names->of_object[id];
	bool is_doubtful = forest_is_doubtful(forest, id);
	if (!row || row->pattern != pattern || row->name != name ||
	    row->is_doubtful != is_doubtful) {
		uint32_t *place = key_cache_find(&counter->places,
						 (uint32_t[]){pattern << 1 | is_doubtful, name}, 2);
		if (!*place)
			*place = g_array_append_val(counter->rows,
						    ((struct tally_row){pattern, name, is_doubtful,
									.shared = 0}))
					 ->len;
		counter->last = row = &g_array_index(counter->rows, struct tally_row, *place - 1);
	}
	amount_add(&row->amount, (struct amount){heap_size(forest->graph->heap, id),
						 heap_weight(forest->graph->heap, id)});
	row->shared += (forest->descents[id].doubt & DOUBT_SHARED) != 0;
}

static void count_batch(void *context, unsigned worker, size_t batch)
{
	const struct counting *counting = context;
	const struct pattern_map *map = counting->tally->map;
	object_id end = MIN((batch + 1) * EDGES_BATCH, map->forest->graph->heap->count);
	/* A selection of a few objects leaves most batches out. */
	static const uint8_t none[EDGES_BATCH];
	const uint8_t *selected = counting->tally->selected;
	if (selected && !memcmp(selected + batch * EDGES_BATCH, none, end - batch * EDGES_BATCH))
		return;
	for (object_id id = batch * EDGES_BATCH; id < end; id++)
		if (is_counted(counting->tally, id))
			count_object(&counting->per_worker[worker], map->forest, id,
				     map->of_object[id]);
}

struct tally *tally_create(struct pattern_map *map, const uint8_t *selected)
{
	struct pool *pool = map->forest->pool;
	struct tally *tally = g_new(struct tally, 1);
	*tally = (struct tally){map, selected, ARRAY_OF(struct tally_row)};
	struct counting counting = {tally, pool_alloc_per_worker(pool, sizeof(struct counter))};
	for (unsigned i = 0; i < pool_workers(pool); i++)
		counting.per_worker[i].rows = ARRAY_OF(struct tally_row);
	pool_run(pool, pool_tasks_for(map->forest->graph->heap->count, EDGES_BATCH), count_batch,
		 &counting);
	for (unsigned i = 0; i < pool_workers(pool); i++) {
		g_autoptr(GArray) rows = counting.per_worker[i].rows;
		g_array_append_vals(tally->rows, rows->data, rows->len);
		key_cache_release(&counting.per_worker[i].places);
	}
	g_aligned_free(counting.per_worker);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	g_array_unref(tally->rows);
	g_free(tally);
}

static GArray *list_cut_objects(const struct tally *tally, key_id key)
{
	const struct pattern_map *map = tally->map;
	GArray *ids = ARRAY_OF(object_id);
	for (object_id id = 0; id < map->forest->graph->heap->count; id++)
		if ((!key || names_of(map->forest->names, id)->key == key) &&
		    is_counted(tally, id) && patterns_at(map->patterns, map->of_object[id])->is_cut)
			g_array_append_val(ids, id);
	return ids;
}

/*
 * It takes the objects in a scattered order, so that the paths of most of them get their patterns
 * before the room runs out. It gives up on a key whose objects each have a path of their own.
 */
static void count_retraced(const struct tally *tally, key_id key, GArray *rows)
{
	enum {
		STRIDE = 2147483647, /* a prime, and more than there can be objects */
		PATIENCE = 256
	};
	struct pattern_map *map = tally->map;
	g_autoptr(GArray) ids = list_cut_objects(tally, key);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	struct counter counter = {.rows = rows};
	pattern_id most = patterns_end(map->patterns) + PATTERNS_ALLOWANCE;
	for (uint64_t i = 0, failures = 0; i < ids->len; i++) {
		object_id id = g_array_index(ids, object_id, i * STRIDE % ids->len);
		pattern_id pattern = map->of_object[id];
		if (failures < PATIENCE) {
			patterns_limit(map->patterns, most);
			pattern = pattern_map_retrace(map, id, known);
			failures = patterns_at(map->patterns, pattern)->is_cut ? failures + 1
									       : failures / 2;
		}
		count_object(&counter, map->forest, id, pattern);
	}
	key_cache_release(&counter.places);
}

GArray *tally_rows_of(const struct tally *tally, const char *key)
{
	const struct forest *forest = tally->map->forest;
	GArray *rows = ARRAY_OF(struct tally_row);
	bool has_cut = false;
	key_id wanted = NO_KEY;
	FOR_EACH_IN (const struct tally_row, row, tally->rows) {
		key_id own = forest->names->table[row->name].key;
		if (key && !g_str_equal(keys_text(forest->keys, own), key))
			continue;
		wanted = key ? own : NO_KEY;
		if ((key || tally->selected) &&
		    patterns_at(tally->map->patterns, row->pattern)->is_cut)
			has_cut = true;
		else
			g_array_append_val(rows, *row);
	}
	if (has_cut)
		count_retraced(tally, wanted, rows);
	return rows;
}
