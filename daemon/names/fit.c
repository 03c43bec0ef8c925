#include "names/fit.h"

#include <string.h>

enum {
	ELEMENTS_CHECKED = 8,
	MIN_TEXT = 4,
	MAX_TEXT = 64,
};

bool fit_is_text(const uint8_t *bytes, uint64_t size)
{
	uint64_t length = 0, limit = MIN(size, MAX_TEXT);
	while (length < limit && (g_ascii_isprint(bytes[length]) || g_ascii_isspace(bytes[length])))
		length++;
	return length >= MIN_TEXT && (length == limit || !bytes[length]);
}

bool fit_is_zero(const uint8_t *bytes, uint64_t size)
{
	return !size || (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0);
}

struct check {
	const struct node *node;
	bool is_thorough;
	struct fit fit;
};

static void check_target(struct check *check, const struct slot *slot, object_id target)
{
	const struct heap *heap = check->node->heap;
	const struct type *type = slot->shape->type;
	uint64_t size = heap_size(heap, target);
	if (type->kind == TYPE_SCALAR) {
		check->fit.confirmed +=
			type->size == 1 && fit_is_text(heap_bytes(heap, target), size);
	} else if (size < type->size && !slot->shape->may_be_sentinel) {
		check->fit.good--;
		check->fit.bad++;
	} else {
		check->fit.confirmed += range_has(heap_requests(heap, target).possible, type->size);
	}
}

static void check_pointer(struct check *check, const struct slot *slot, uint64_t at)
{
	const struct node *node = check->node;
	edge to = node_edge(node, at);
	if (to != NO_OBJECT) {
		check->fit.good += slot->kind == SLOT_POINTER;
		check->fit.bad += slot->kind == SLOT_CODE;
		if (check->is_thorough && slot->kind == SLOT_POINTER && !(to & OBJECT_INTERIOR))
			check_target(check, slot, to);
		return;
	}
	/* Numbers near zero are marks, such as -1 or an empty Rust vector's alignment. */
	uint64_t value = instance_word(&node->instance, at);
	if (value + TARGET_PAGE <= 2 * TARGET_PAGE)
		return;
	const struct mapping *mapping =
		image_find_mapping(node->heap->image, instance_untag(value));
	check->fit.good += mapping != NULL;
	check->fit.bad += !mapping;
}

static void check_slots(struct check *check, struct slots slots, uint64_t shift)
{
	for (size_t index = 0; index < slots.count; index++) {
		const struct slot *slot = &slots.at[index];
		if (slot->is_loose || slot->is_flexible || (slot->lead && slot->lead->words))
			continue;
		if (slot->kind == SLOT_POINTER || slot->kind == SLOT_CODE) {
			check_pointer(check, slot, slot->offset + shift);
		} else if (slot->kind == SLOT_CHOICE) {
			const struct slots *chosen =
				instance_choose(&check->node->instance, slot, shift);
			check->fit.bad += !chosen;
			if (chosen)
				check_slots(check, *chosen, shift);
		} else if (slot->kind == SLOT_ARRAY) {
			/* An array is often partly filled, so it can only speak for the type. */
			unsigned bad = check->fit.bad;
			uint64_t length =
				instance_array_length(&check->node->instance, slot, shift);
			for (uint64_t i = 0; i < MIN(length, ELEMENTS_CHECKED); i++)
				check_slots(check, slot->inner, shift + i * slot->stride);
			check->fit.bad = bad;
		}
	}
}

struct fit fit_glance(const struct node *node, const struct layout *layout, uint64_t shift)
{
	struct check check = {.node = node};
	check_slots(&check, layout->slots, shift);
	return check.fit;
}

struct fit fit_examine(const struct node *node, const struct layout *layout, uint64_t shift)
{
	enum {
		BYTES_EXAMINED = 512
	};
	struct check check = {.node = node, .is_thorough = true};
	check_slots(&check, layout->slots, shift);
	for (uint64_t at = shift; at + TARGET_WORD <= shift + MIN(layout->size, BYTES_EXAMINED);
	     at += TARGET_WORD) {
		if (node_edge(node, at) & OBJECT_INTERIOR || node_edge(node, at) == NO_OBJECT)
			continue;
		const struct slot *slot =
			instance_locate(&node->instance, layout->slots, shift, at);
		check.fit.stray += !slot || slot->kind == SLOT_DATA;
	}
	return check.fit;
}
