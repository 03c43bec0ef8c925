#include "holders/trust.h"

#include <inttypes.h>

/* A larger block of unknown type is taken for an array, or each word would be a path of its own. */
enum {
	LARGEST_STRUCT = 512
};

static bool is_untyped_array(const struct names *names, const struct heap *heap, object_id id)
{
	return !names_of(names, id)->has_layout && heap_size(heap, id) > LARGEST_STRUCT;
}

uint64_t trust_fold_offset(const struct names *names, const struct heap *heap, object_id id,
			   uint64_t offset)
{
	if (names_of(names, id)->has_layout)
		return names_fold_offset(names, id, offset);
	return is_untyped_array(names, heap, id) ? UINT64_MAX : offset;
}

enum trust trust_of_field(const struct names *names, const struct heap *heap, object_id id,
			  target_addr slot, GString *text)
{
	uint64_t offset = slot - heap_address(heap, id);
	if (is_untyped_array(names, heap, id))
		g_string_append(text, "[]");
	else if (!names_of(names, id)->has_layout)
		g_string_append_printf(text, "+%" PRIu64, offset);
	else if (names_append_field(names, id, slot, text))
		return TRUST_TYPED;
	else if (!names_may_point(names, id, offset))
		return TRUST_UNLIKELY;
	return TRUST_CONSERVATIVE;
}

enum trust trust_of_root(const struct names *names, const struct graph *graph,
			 const struct root *root, GString *text)
{
	const struct root_area *area = roots_area(&graph->roots, root);
	if (area->name) {
		g_string_append(text, area->name);
		return area->kind == ROOT_UNCLAIMED ? TRUST_CONSERVATIVE : TRUST_TYPED;
	}
	if (area->kind != ROOT_UNCLAIMED)
		return names_append_root(names, root, text) ? TRUST_TYPED : TRUST_CONSERVATIVE;
	const struct mapping *mapping = image_find_mapping(graph->heap->image, area->range.start);
	if (mapping && mapping->path[0])
		g_string_append_printf(text, "memory mapped from %s", mapping->path);
	else
		g_string_append(text, "anonymous memory outside the heap");
	return TRUST_CONSERVATIVE;
}
