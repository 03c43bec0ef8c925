#include "census/census.h"

#include <string.h>

struct census *census_create(void)
{
	struct census *census = g_new0(struct census, 1);
	census->rows = ARRAY_OF(struct census_row);
	census->texts = g_string_chunk_new(1 << 12);
	return census;
}

void census_destroy(struct census *census)
{
	g_array_unref(census->rows);
	g_string_chunk_free(census->texts);
	g_free(census);
}

void census_add(struct census *census, const struct census_row *row)
{
	struct census_row copy = *row;
	copy.key = g_string_chunk_insert(census->texts, row->key);
	g_array_append_val(census->rows, copy);
}

static int compare_rows(const void *a, const void *b)
{
	const struct census_row *left = a, *right = b;
	if (left->total != right->total)
		return left->total > right->total ? -1 : 1;
	return strcmp(left->key, right->key);
}

void census_sort(struct census *census)
{
	g_array_sort(census->rows, compare_rows);
}

void census_row_merge(struct census_row *into, const struct census_row *row)
{
	into->total += row->total;
	into->count += row->count;
	into->items += row->items;
	into->guessed += row->guessed;
	into->max = MAX(into->max, row->max);
	into->unreachable_total += row->unreachable_total;
	into->unreachable_count += row->unreachable_count;
}

struct census_row census_sum(const struct census *census)
{
	struct census_row sum = {0};
	for (guint i = 0; i < census->rows->len; i++)
		census_row_merge(&sum, census_row(census, i));
	return sum;
}

void census_join_rows(struct census *census)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
	struct census_row *end = (struct census_row *)census->rows->data;
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		struct census_row *same = g_hash_table_lookup(by_key, row->key);
		if (same) {
			uint64_t retained = same->retained + row->retained;
			census_row_merge(same, row);
			same->retained = retained;
		} else {
			*end = *row;
			g_hash_table_insert(by_key, (void *)row->key, end++);
		}
	}
	g_array_set_size(census->rows, g_hash_table_size(by_key));
	census_sort(census);
}

void census_add_all(struct census *census, const struct census *more)
{
	FOR_EACH_IN (const struct census_row, row, more->rows)
		census_add(census, row);
	census->has_retained |= more->has_retained;
	census_join_rows(census);
}

const struct census_row *census_find(const struct census *census, const char *key)
{
	FOR_EACH_IN (const struct census_row, row, census->rows)
		if (g_str_equal(row->key, key))
			return row;
	return NULL;
}
