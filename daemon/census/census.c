#include "census/census.h"

#include <string.h>

struct census *census_create(void)
{
	struct census *census = g_new0(struct census, 1);
	census->rows = ARRAY_OF(struct census_row);
	census->texts = g_string_chunk_new(1 << 16);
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
