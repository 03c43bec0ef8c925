#include "base/ranges.h"

#include <stdlib.h>

GArray *ranges_create(void)
{
	return ARRAY_OF(struct range);
}

void ranges_add(GArray *ranges, struct range range)
{
	if (range.start >= range.end)
		return;
	struct range *last =
		ranges->len ? &g_array_index(ranges, struct range, ranges->len - 1) : NULL;
	if (last && last->end == range.start)
		last->end = range.end;
	else
		g_array_append_val(ranges, range);
}

int ranges_compare(const void *a, const void *b)
{
	const struct range *left = a, *right = b;
	return ORDER(left->start, right->start);
}

int ranges_compare_addresses(const void *a, const void *b)
{
	return ORDER(load_u64(a), load_u64(b));
}

static int compare_to_range(const void *address, const void *element)
{
	const struct range *range = element;
	return load_u64(address) < range->start ? -1 : load_u64(address) >= range->end;
}

void *ranges_find_element(GArray *sorted, target_addr address)
{
	size_t size = g_array_get_element_size(sorted);
	return sorted->len ? bsearch(&address, sorted->data, sorted->len, size, compare_to_range)
			   : NULL;
}

void ranges_normalise(GArray *ranges)
{
	g_array_sort(ranges, ranges_compare);
	struct range *at = (struct range *)ranges->data;
	guint kept = 0;
	for (guint i = 0; i < ranges->len; i++) {
		if (kept && at[i].start <= at[kept - 1].end)
			at[kept - 1].end = MAX(at[kept - 1].end, at[i].end);
		else if (at[i].start < at[i].end)
			at[kept++] = at[i];
	}
	g_array_set_size(ranges, kept);
}

size_t ranges_search(const GArray *ranges, target_addr address)
{
	return COUNT_LEADING(i, ranges->len, ranges_at(ranges, i).end <= address);
}

bool ranges_hold(const GArray *ranges, target_addr address, uint64_t size)
{
	size_t index = ranges_search(ranges, address);
	return index < ranges->len && range_holds(ranges_at(ranges, index), address, size);
}

bool ranges_have(const GArray *ranges, target_addr address)
{
	return ranges_hold(ranges, address, 1);
}

uint64_t ranges_common_size(const GArray *ranges, struct range range)
{
	uint64_t size = 0;
	for (size_t i = ranges_search(ranges, range.start);
	     i < ranges->len && ranges_at(ranges, i).start < range.end; i++)
		size += range_size(range_common(ranges_at(ranges, i), range));
	return size;
}

void ranges_intersect(struct range range, const GArray *ranges, GArray *common)
{
	for (size_t i = ranges_search(ranges, range.start);
	     i < ranges->len && ranges_at(ranges, i).start < range.end; i++)
		ranges_add(common, range_common(ranges_at(ranges, i), range));
}

void ranges_subtract(struct range range, const GArray *ranges, GArray *rest)
{
	for (size_t i = ranges_search(ranges, range.start);
	     i < ranges->len && ranges_at(ranges, i).start < range.end; i++) {
		ranges_add(rest, (struct range){range.start, ranges_at(ranges, i).start});
		range.start = ranges_at(ranges, i).end;
	}
	ranges_add(rest, range);
}

GArray *ranges_cut(const GArray *ranges, uint64_t power_of_two)
{
	GArray *pieces = ranges_create();
	for (guint i = 0; i < ranges->len; i++) {
		struct range rest = ranges_at(ranges, i);
		while (rest.start < rest.end) {
			struct range piece = {
				rest.start, MIN(rest.end, align_up(rest.start + 1, power_of_two))};
			g_array_append_val(pieces, piece);
			rest.start = piece.end;
		}
	}
	return pieces;
}
