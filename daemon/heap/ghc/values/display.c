#include "heap/ghc/values/display.h"

#include <inttypes.h>

#include "heap/ghc/fields.h"
#include "heap/ghc/values/literal.h"
#include "heap/ghc/values/values.h"

enum {
	FIELD_DEPTH = 1,
	FIELD_LENGTH = 80,
};

struct lister {
	struct pointer_sink sink; /* first, so that it leads to the lister */
	const struct reading *reading;
	object_id id;
	struct display *display;
	target_addr elements; /* where they start, if it is an array; else 0 */
	bool has_enough;
};

static void list_pointer(struct pointer_sink *sink, target_addr slot, target_addr pointer)
{
	struct lister *lister = (struct lister *)sink;
	const struct ghc *ghc = lister->reading->state;
	if (!slot || lister->has_enough)
		return;
	g_autoptr(GString) name = g_string_new(NULL), value = g_string_new(NULL);
	if (lister->elements)
		g_string_printf(name, "[%" PRIu64 "]", (slot - lister->elements) / TARGET_WORD);
	else
		fields_append(lister->reading, lister->id, slot, name);
	values_append(ghc, value, pointer, FIELD_DEPTH, FIELD_LENGTH);
	/* A static closure or a small Int is no object, so there is nothing to follow. */
	target_addr target = closure_value(ghc, pointer);
	const struct heap *heap = lister->reading->heap;
	object_id id = heap_find_start(heap, target);
	bool is_object = id != NO_OBJECT && !(heap->flags[id] & OBJECT_UNCOUNTED);
	lister->has_enough = !lister->display->add_field(lister->display, name->str, value->str,
							 is_object ? target : 0);
}

static void list_words(struct lister *lister, target_addr address, const struct info *info)
{
	const struct ghc *ghc = lister->reading->state;
	uint64_t count = (info->size - info->first_field) / TARGET_WORD;
	for (uint64_t i = info->pointers; i < count && !lister->has_enough; i++) {
		uint64_t word =
			image_word(ghc->image, address + info->first_field + i * TARGET_WORD);
		bool is_address = heap_find(lister->reading->heap, word) != NO_OBJECT &&
				  (info->holds_address || word > G_MAXUINT32);
		g_autofree char *name = g_strdup_printf(".%" PRIu64, i + 1);
		g_autoptr(GString) value = g_string_new(NULL);
		if (!is_address)
			literal_append_word(value, ghc->image, word);
		lister->has_enough = !lister->display->add_field(lister->display, name, value->str,
								 is_address ? word : 0);
	}
}

static bool is_array(const struct info *info)
{
	return (info->type >= TYPE_MUT_ARR_PTRS_CLEAN &&
		info->type <= TYPE_MUT_ARR_PTRS_FROZEN_CLEAN) ||
	       (info->type >= TYPE_SMALL_MUT_ARR_PTRS_CLEAN &&
		info->type <= TYPE_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN);
}

bool display_closure(const struct reading *reading, object_id id, struct display *display)
{
	const struct ghc *ghc = reading->state;
	const struct info *info = ghc_info_of(reading, id);
	target_addr address = heap_address(reading->heap, id);
	if (!info)
		return false;
	values_append(ghc, display->text, address, display->max_depth, display->max_length);
	struct lister lister = {{.add = list_pointer},
				reading,
				id,
				display,
				.elements = is_array(info) ? address + info->size : 0};
	if (!closure_size(ghc, address, info))
		return true;
	closure_pointers(ghc, address, info, &lister.sink);
	/* The text has a constructor's words, and of a box it has more to say than they do. */
	if (info->first_field && (info->pointers || !info->constructor || info->holds_address))
		list_words(&lister, address, info);
	return true;
}

bool display_contents(const struct reading *reading, object_id id, struct contents *contents)
{
	return values_byte_array(reading->state, heap_address(reading->heap, id), contents);
}
