#include "census/omitted.h"

#include <inttypes.h>

/* Mappings start at pages. A low half of 0 is rather an old pointer, half overwritten. */
static bool may_start_a_mapping(uint64_t word)
{
	return word % TARGET_PAGE == 0 && (uint32_t)word != 0;
}

/* The first pointer in the range to omitted memory, or 0. */
static target_addr find_pointer(const struct image *image, struct range range)
{
	for (size_t i = ranges_search(image->pages, range.start);
	     i < image->pages->len && ranges_at(image->pages, i).start < range.end; i++) {
		struct range part = range_common(ranges_at(image->pages, i), range);
		for (target_addr at = align_up(part.start, TARGET_WORD);
		     at + TARGET_WORD <= part.end; at += TARGET_WORD) {
			uint64_t word = load_u64(image_bytes(image, at));
			if (may_start_a_mapping(word) && ranges_have(image->omitted, word))
				return word;
		}
	}
	return 0;
}

static target_addr find_live_pointer(const struct graph *graph)
{
	const struct heap *heap = graph->heap;
	const GArray *areas = graph->roots.areas;
	target_addr found = 0;
	for (guint i = 0; i < areas->len && !found; i++)
		found = find_pointer(heap->image, g_array_index(areas, struct root_area, i).range);
	for (object_id id = 0; id < heap->count && !found; id++)
		if (graph->reached[id])
			found = find_pointer(heap->image,
					     range_at(heap_address(heap, id), heap_size(heap, id)));
	return found;
}

static bool has_unreached(const struct graph *graph)
{
	for (object_id id = 0; id < graph->heap->count; id++)
		if (!graph->reached[id] && graph_counts(graph, id))
			return true;
	return false;
}

void omitted_note(const struct graph *graph, struct notes *notes)
{
	if (!graph->heap->image->omitted->len || !has_unreached(graph))
		return;
	target_addr pointer = find_live_pointer(graph);
	if (pointer)
		notes_add(notes, NOTE_PARTIAL,
			  "the core file lacks the memory at %#" PRIx64
			  ", to which the program points; if that is under MADV_DONTDUMP, it may "
			  "hold the objects that seem unreachable, so take a snapshot instead",
			  pointer);
}
