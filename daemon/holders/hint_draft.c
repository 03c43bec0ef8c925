#include "holders/hint_draft.h"

enum {
	MAX_FIELDS = 20,
	MAX_FITTINGS = 5,
	MAX_TRIED = 64,
};

static void clear_field(void *field)
{
	g_clear_pointer(&((struct drafted_field *)field)->fittings, g_array_unref);
}

static int compare_fields(const void *left, const void *right)
{
	const struct drafted_field *a = left, *b = right;
	return ORDER(b->bytes, a->bytes) ?: g_strcmp0(a->place, b->place);
}

static GArray *list_fields(const struct forest *forest, uint64_t least)
{
	const struct graph *graph = forest->graph;
	GArray *fields = ARRAY_WITH_CLEAR(struct drafted_field, clear_field);
	g_array_set_size(fields, keys_end(forest->keys));
	for (object_id id = 0; id < graph->heap->count; id++) {
		const struct name *name = names_of(forest->names, id);
		if (name->field == NO_KEY || !graph_counts(graph, id))
			continue;
		struct drafted_field *field =
			&g_array_index(fields, struct drafted_field, name->field);
		field->place = field->place ?: keys_text(forest->keys, name->field);
		field->targets += name->is_direct;
		field->bytes += heap_size(graph->heap, id);
	}
	g_array_sort(fields, compare_fields);
	guint count = 0;
	while (count < MIN(fields->len, MAX_FIELDS) &&
	       g_array_index(fields, struct drafted_field, count).bytes >= MAX(least, 1))
		count++;
	return g_array_set_size(fields, count);
}

/* The value of the pointer by which the object hangs in the forest, which may lead into it. */
static target_addr pointer_to(const struct forest *forest, object_id id)
{
	const struct heap *heap = forest->graph->heap;
	object_id parent = forest_parent(forest, id);
	target_addr pointer = 0;
	if (parent != NO_OBJECT && forest_offset(forest, id) < OFFSET_FAR)
		pointer = image_word(heap->image,
				     heap_address(heap, parent) + forest_offset(forest, id));
	return heap_find(heap, pointer) == id ? pointer : heap_address(heap, id);
}

/* An odd step, so that it does not keep to one of two kinds that were allocated in turn. */
static void try_types(const struct forest *forest, struct drafted_field *field)
{
	const struct graph *graph = forest->graph;
	target_addr pointers[MAX_TRIED];
	uint64_t step = field->targets / MAX_TRIED | 1, seen = 0;
	for (object_id id = 0; id < graph->heap->count && field->tried < MAX_TRIED; id++) {
		const struct name *name = names_of(forest->names, id);
		if (name->is_direct && graph_counts(graph, id) &&
		    keys_text(forest->keys, name->field) == field->place && seen++ % step == 0)
			pointers[field->tried++] = pointer_to(forest, id);
	}
	field->fittings = fitting_types(forest->names, pointers, field->tried);
	guint kept = 0;
	while (kept < MIN(field->fittings->len, MAX_FITTINGS)) {
		g_autofree char *line = g_strconcat(
			field->place, " ",
			g_array_index(field->fittings, struct fitting, kept).meaning, NULL);
		if (field->can_be_hinted && fitting_is_hint(forest->names, line))
			kept++;
		else
			g_array_remove_index(field->fittings, kept);
	}
	g_array_set_size(field->fittings, kept);
}

GArray *hint_draft_fields(const struct forest *forest, uint64_t least)
{
	GArray *fields = list_fields(forest, least);
	FOR_EACH_IN (struct drafted_field, field, fields) {
		g_autofree char *line = g_strconcat(field->place, " as KEY", NULL);
		field->can_be_hinted = fitting_is_hint(forest->names, line);
		try_types(forest, field);
	}
	return fields;
}
