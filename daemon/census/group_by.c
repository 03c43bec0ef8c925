#include "census/group_by.h"

#include "base/key_cache.h"
#include "census/key_function.h"

enum {
	OBJECTS_PER_TASK = 64 * KEY_BATCH
};

struct group_by_worker {
	_Alignas(CACHE_LINE) GArray *rows; /* struct census_row, by key */
	struct key_cache joined;
};

struct grouping {
	const struct group_by *by;
	struct analysis *analysis;
	const uint8_t *selected;
	void *states[GROUP_BY_MAX_FIELDS];
	struct group_by_worker *per_worker;
	key_id *key_of;
};

static const struct key_function *find_field(const char *name, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);
	for (const struct key_function *const *field = key_functions; *field; field++) {
		if (g_str_equal((*field)->name, name))
			return *field;
		g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*field)->name);
	}
	error_set(error, ERROR_USAGE, "--by has no field \"%s\"; choose from %s", name, known->str);
	return NULL;
}

bool group_by_parse(const char *text, struct group_by *by, GError **error)
{
	g_auto(GStrv) names = g_strsplit(text, ",", -1);
	by->count = g_strv_length(names);
	if (by->count < 1 || by->count > GROUP_BY_MAX_FIELDS)
		return error_set(error, ERROR_USAGE, "--by takes 1 to %d fields, such as type,size",
				 GROUP_BY_MAX_FIELDS);
	for (unsigned i = 0; i < by->count; i++) {
		by->fields[i] = find_field(g_strstrip(names[i]), error);
		if (!by->fields[i])
			return false;
	}
	return true;
}

bool group_by_has_room(const struct group_by *by, const struct analysis *analysis, GError **error)
{
	for (unsigned i = 0; i < by->count; i++)
		if (by->fields[i]->needs_paths)
			return analysis_has_room_for_forest(analysis, error);
	return true;
}

static key_id join_keys(const struct grouping *grouping, struct group_by_worker *local,
			key_id keys[][KEY_BATCH], unsigned index)
{
	key_id tuple[GROUP_BY_MAX_FIELDS];
	unsigned count = grouping->by->count;
	for (unsigned i = 0; i < count; i++)
		tuple[i] = keys[i][index];
	key_id *joined = key_cache_find(&local->joined, tuple, count);
	if (*joined == NO_KEY) {
		g_autoptr(GString) text = g_string_new(NULL);
		for (unsigned i = 0; i < count; i++)
			g_string_append_printf(text, "%s%s", i ? " | " : "",
					       keys_text(grouping->analysis->keys, tuple[i]));
		*joined = keys_intern(grouping->analysis->keys, text->str);
	}
	return *joined;
}

static void tally(const struct grouping *grouping, GArray *rows, object_id first, unsigned count,
		  const key_id *keys)
{
	/* Copies, which the compiler knows that no store to a row can change. */
	struct heap heap = *grouping->analysis->heap;
	struct graph graph = {.heap = &heap, .reached = grouping->analysis->graph->reached};
	const uint8_t *selected = grouping->selected;
	g_array_set_size(rows, keys_end(grouping->analysis->keys));
	struct census_row *by_key = (struct census_row *)rows->data;
	for (object_id id = first; id < first + count; id++) {
		if (!graph_counts(&graph, id) || (selected && !selected[id]))
			continue;
		struct census_row *row = &by_key[keys[id - first]];
		uint64_t size = heap_size(&heap, id);
		row->total += size;
		if (size > row->max)
			row->max = size;
		row->count++;
		if (G_UNLIKELY(heap.flags[id] & (OBJECT_ITEM | OBJECT_REMNANT))) {
			row->count -= !heap_weight(&heap, id);
			row->items += heap_weight(&heap, id);
		}
		if (!graph.reached[id]) {
			row->unreachable_total += size;
			row->unreachable_count++;
			row->guessed +=
				names_of(grouping->analysis->names, id)->evidence == EVIDENCE_GUESS;
		}
	}
}

static void count_batch(const struct grouping *grouping, unsigned worker, object_id first,
			unsigned count)
{
	const struct group_by *by = grouping->by;
	struct group_by_worker *local = &grouping->per_worker[worker];
	key_id keys[GROUP_BY_MAX_FIELDS][KEY_BATCH];
	unsigned field = 0;
	do {
		by->fields[field]->keys(grouping->states[field], grouping->analysis, worker, first,
					count, keys[field]);
	} while (++field < by->count);
	for (unsigned i = 0; by->count > 1 && i < count; i++)
		if (graph_counts(grouping->analysis->graph, first + i))
			keys[0][i] = join_keys(grouping, local, keys, i);
	tally(grouping, local->rows, first, count, keys[0]);
	for (object_id id = first; grouping->key_of && id < first + count; id++)
		grouping->key_of[id] =
			graph_counts(grouping->analysis->graph, id) &&
					(!grouping->selected || grouping->selected[id])
				? keys[0][id - first]
				: NO_KEY;
}

static void count_task(void *context, unsigned worker, size_t task)
{
	const struct grouping *grouping = context;
	size_t first = task * OBJECTS_PER_TASK;
	size_t end = MIN(first + OBJECTS_PER_TASK, grouping->analysis->heap->count);
	for (size_t id = first; id < end; id += KEY_BATCH)
		count_batch(grouping, worker, id, MIN(end - id, KEY_BATCH));
	pool_count_objects(grouping->analysis->pool, worker, end - first);
}

static struct census *merge_objects(const struct grouping *grouping, unsigned workers)
{
	const struct keys *keys = grouping->analysis->keys;
	struct census *census = census_create();
	for (key_id key = NO_KEY + 1; key < keys_end(keys); key++) {
		struct census_row row = {.key = keys_text(keys, key)};
		for (const struct group_by_worker *local = grouping->per_worker;
		     local < grouping->per_worker + workers; local++)
			if (key < local->rows->len)
				census_row_merge(
					&row, &g_array_index(local->rows, struct census_row, key));
		/* The rest of a pool is in several pieces. */
		row.max = MAX(row.max, row.total / MAX(row.count, 1));
		if (row.count || row.total)
			census_add(census, &row);
	}
	census_sort(census);
	return census;
}

struct census *group_by_run(const struct group_by *by, struct analysis *analysis,
			    const uint8_t *selected)
{
	return group_by_run_noting(by, analysis, selected, NULL);
}

struct census *group_by_run_noting(const struct group_by *by, struct analysis *analysis,
				   const uint8_t *selected, key_id *key_of)
{
	struct pool *pool = analysis->pool;
	struct grouping grouping = {by,
				    analysis,
				    selected,
				    {0},
				    pool_alloc_per_worker(pool, sizeof(struct group_by_worker)),
				    key_of};
	for (unsigned i = 0; i < by->count; i++)
		if (by->fields[i]->create)
			grouping.states[i] = by->fields[i]->create(analysis);
	for (unsigned i = 0; i < pool_workers(pool); i++)
		grouping.per_worker[i].rows = g_array_new(FALSE, TRUE, sizeof(struct census_row));

	pool_enter_phase(pool, "census");
	pool_run(pool, pool_tasks_for(analysis->heap->count, OBJECTS_PER_TASK), count_task,
		 &grouping);
	struct census *census = merge_objects(&grouping, pool_workers(pool));
	pool_enter_phase(pool, NULL);

	for (unsigned i = 0; i < pool_workers(pool); i++) {
		g_array_unref(grouping.per_worker[i].rows);
		key_cache_release(&grouping.per_worker[i].joined);
	}
	g_aligned_free(grouping.per_worker);
	for (unsigned i = 0; i < by->count; i++)
		if (grouping.states[i])
			by->fields[i]->destroy(grouping.states[i]);
	return census;
}
