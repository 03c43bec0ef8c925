#include "census/difference.h"

#include <string.h>

void difference_row_merge(struct difference_row *into, const struct difference_row *row)
{
	into->total_change += row->total_change;
	into->count_change += row->count_change;
	into->objects_change += row->objects_change;
	into->total += row->total;
	into->count += row->count;
}

static void add_census(GHashTable *by_key, const struct census *census, bool is_new)
{
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		struct difference_row *sum = g_hash_table_lookup(by_key, row->key);
		if (!sum) {
			sum = g_new0(struct difference_row, 1);
			sum->key = row->key;
			g_hash_table_insert(by_key, (void *)row->key, sum);
		}
		int64_t sign = is_new ? 1 : -1;
		difference_row_merge(
			sum, &(struct difference_row){
				     .total_change = sign * (int64_t)row->total,
				     .count_change = sign * (int64_t)row->count,
				     .objects_change = sign * (int64_t)census_row_objects(row),
				     .total = is_new ? row->total : 0,
				     .count = is_new ? row->count : 0,
			     });
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct difference_row *a = left, *b = right;
	if (a->total_change != b->total_change)
		return a->total_change > b->total_change ? -1 : 1;
	return strcmp(a->key, b->key);
}

struct difference *difference_create(const struct census *old, const struct census *new)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	add_census(by_key, old, false);
	add_census(by_key, new, true);

	struct difference *difference = g_new0(struct difference, 1);
	difference->rows = ARRAY_OF(struct difference_row);
	GHashTableIter each;
	g_hash_table_iter_init(&each, by_key);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		const struct difference_row *row = value;
		difference_row_merge(&difference->sum, row);
		if (row->total_change || row->count_change)
			g_array_append_vals(difference->rows, row, 1);
	}
	g_array_sort(difference->rows, compare_rows);
	return difference;
}

void difference_destroy(struct difference *difference)
{
	g_array_unref(difference->rows);
	g_free(difference);
}
