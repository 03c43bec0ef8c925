#include "names/fit.h"

#include "heap/glibc/glibc.h"
#include "heap/jemalloc/jemalloc.h"
#include "heap/reader.h"

enum {
	QUANTUM = 16,
	GLIBC_SMALLEST = 24,
	CLASSES_PER_DOUBLING = 4, /* jemalloc's; tcmalloc has more, and merges some */
	ELEMENTS_CHECKED = 8,
	MIN_TEXT = 4,
	MAX_TEXT = 64,
};

static struct range up_to(uint64_t size, uint64_t spread)
{
	return (struct range){size > spread ? size - spread + 1 : 1, size + 1};
}

static bool is_glibc(const struct heap *heap, object_id id)
{
	return heap_reader_of(heap, id) == &glibc_reader;
}

struct range fit_requests(const struct heap *heap, object_id id, uint64_t size)
{
	if (!is_glibc(heap, id)) {
		/* Before 5.3, jemalloc aligns to a page by giving at least four. */
		if (size == 4 * TARGET_PAGE && heap_reader_of(heap, id) == &jemalloc_reader &&
		    heap_address(heap, id) % TARGET_PAGE == 0)
			return up_to(size, size - TARGET_PAGE + 1);
		uint64_t doubling = UINT64_C(1) << g_bit_storage(MAX(size, 2) - 1) >> 1;
		return up_to(size, MAX(doubling / CLASSES_PER_DOUBLING, QUANTUM));
	}
	if (glibc_is_mapped(heap, id)) {
		/* memalign() keeps all that it mapped to be sure of the alignment. */
		target_addr address = heap_address(heap, id);
		uint64_t alignment = address & -address;
		return up_to(size, TARGET_PAGE + MAX(QUANTUM, MIN(alignment, size / 4)));
	}
	return up_to(size, size <= GLIBC_SMALLEST ? size : QUANTUM);
}

/* glibc hands out a larger chunk whole if the rest would be too small to keep. */
struct range fit_requests_at_most(const struct heap *heap, object_id id, uint64_t size)
{
	uint64_t spread = range_size(fit_requests(heap, id, size));
	if (!is_glibc(heap, id))
		return up_to(size, MAX(spread, size / CLASSES_PER_DOUBLING));
	return up_to(size, size <= GLIBC_SMALLEST + QUANTUM ? size : spread + QUANTUM);
}

bool fit_is_text(const uint8_t *bytes, uint64_t size)
{
	uint64_t length = 0, limit = MIN(size, MAX_TEXT);
	while (length < limit && (g_ascii_isprint(bytes[length]) || g_ascii_isspace(bytes[length])))
		length++;
	return length >= MIN_TEXT && (length == limit || !bytes[length]);
}

struct check {
	const struct subject *subject;
	bool is_thorough;
	struct fit fit;
};

static void check_target(struct check *check, const struct slot *slot, object_id target)
{
	const struct heap *heap = check->subject->heap;
	const struct type *type = slot->shape->type;
	uint64_t size = heap_size(heap, target);
	if (type->kind == TYPE_SCALAR) {
		check->fit.confirmed +=
			type->size == 1 && fit_is_text(heap_bytes(heap, target), size);
	} else if (size < type->size && !slot->shape->may_be_sentinel) {
		check->fit.good--;
		check->fit.bad++;
	} else {
		check->fit.confirmed +=
			range_has(fit_requests_at_most(heap, target, size), type->size);
	}
}

static void check_pointer(struct check *check, const struct slot *slot, uint64_t at)
{
	const struct subject *subject = check->subject;
	edge to = subject_edge(subject, at);
	if (to != NO_OBJECT) {
		check->fit.good += slot->kind == SLOT_POINTER;
		check->fit.bad += slot->kind == SLOT_CODE;
		if (check->is_thorough && slot->kind == SLOT_POINTER && !(to & OBJECT_INTERIOR))
			check_target(check, slot, to);
		return;
	}
	/* Numbers near zero are marks, such as -1 or an empty Rust vector's alignment. */
	uint64_t value = subject_word(subject, at);
	if (value + TARGET_PAGE <= 2 * TARGET_PAGE)
		return;
	const struct mapping *mapping =
		image_find_mapping(subject->heap->image, subject_untag(value));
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
			const struct slots *chosen = subject_choose(check->subject, slot, shift);
			check->fit.bad += !chosen;
			if (chosen)
				check_slots(check, *chosen, shift);
		} else if (slot->kind == SLOT_ARRAY) {
			/* An array is often partly filled, so it can only speak for the type. */
			unsigned bad = check->fit.bad;
			uint64_t length = subject_array_length(check->subject, slot, shift);
			for (uint64_t i = 0; i < MIN(length, ELEMENTS_CHECKED); i++)
				check_slots(check, slot->inner, shift + i * slot->stride);
			check->fit.bad = bad;
		}
	}
}

struct fit fit_glance(const struct subject *subject, const struct layout *layout, uint64_t shift)
{
	struct check check = {.subject = subject};
	check_slots(&check, layout->slots, shift);
	return check.fit;
}

struct fit fit_examine(const struct subject *subject, const struct layout *layout, uint64_t shift)
{
	enum {
		BYTES_EXAMINED = 512
	};
	struct check check = {.subject = subject, .is_thorough = true};
	check_slots(&check, layout->slots, shift);
	for (uint64_t at = shift; at + TARGET_WORD <= shift + MIN(layout->size, BYTES_EXAMINED);
	     at += TARGET_WORD) {
		if (subject_edge(subject, at) & OBJECT_INTERIOR ||
		    subject_edge(subject, at) == NO_OBJECT)
			continue;
		const struct slot *slot = subject_locate(subject, layout->slots, shift, at);
		check.fit.stray += !slot || slot->kind == SLOT_DATA;
	}
	return check.fit;
}
