#include "tests/support/heap_fuzz.h"

#include <string.h>

#include "contents/duplicates.h"
#include "contents/exhibit.h"
#include "heap/readers.h"

enum {
	SMALLEST_PART = 2 * TARGET_PAGE
};

enum edit_kind {
	EDIT_SET,
	EDIT_FLIP,
	EDIT_ADD,
	EDIT_COPY,     /* another word's value */
	EDIT_POINT_AT, /* another word's address */
	EDIT_KINDS
};

struct __attribute__((packed)) edit {
	uint32_t word;
	uint8_t kind;
	uint64_t value;
};

static struct analysis *analysis;
static GArray
	*words; /* target_addr: those that differ from a neighbour, unlike zeroes and fillings */

static void list_words(const struct image *image)
{
	words = g_array_new(FALSE, FALSE, sizeof(target_addr));
	for (size_t i = 0; i < image->pages->len; i++) {
		struct range pages = ranges_at(image->pages, i);
		for (target_addr at = pages.start; at < pages.end; at += TARGET_WORD)
			if (image_find_mapping(image, at)->writable &&
			    (image_word(image, at) != image_word(image, at + TARGET_WORD) ||
			     image_word(image, at) != image_word(image, at - TARGET_WORD)))
				g_array_append_val(words, at);
	}
}

static target_addr word_at(uint64_t index)
{
	return g_array_index(words, target_addr, index % words->len);
}

/* Makes the pages as if the target had never touched them, unless the heap then fails the test. */
static bool try_to_drop(struct analysis *captured, struct range part, heap_fuzz_test *test)
{
	struct image *image = captured->image;
	uint8_t *bytes = (uint8_t *)image_bytes(image, part.start);
	g_autofree uint8_t *old_bytes = g_memdup2(bytes, range_size(part));
	g_autoptr(GArray) old_pages = g_steal_pointer(&image->pages);
	g_autoptr(GArray) dropped = ranges_create();
	ranges_add(dropped, part);
	image->pages = ranges_create();
	for (guint i = 0; i < old_pages->len; i++)
		ranges_subtract(ranges_at(old_pages, i), dropped, image->pages);
	memset(bytes, 0, range_size(part));
	if (test(captured))
		return true;
	memcpy(bytes, old_bytes, range_size(part));
	g_array_unref(image->pages);
	image->pages = g_steal_pointer(&old_pages);
	return false;
}

static void shrink_part(struct analysis *captured, struct range part, heap_fuzz_test *test)
{
	if (try_to_drop(captured, part, test) || range_size(part) <= SMALLEST_PART)
		return;
	target_addr middle = align_up(part.start + range_size(part) / 2, TARGET_PAGE);
	shrink_part(captured, (struct range){middle, part.end}, test);
	shrink_part(captured, (struct range){part.start, middle}, test);
}

void heap_fuzz_shrink(struct analysis *captured, heap_fuzz_test *test)
{
	assert_true(test(captured));
	g_autoptr(GArray) pages = g_array_copy(captured->image->pages);
	for (guint i = pages->len; i-- > 0;)
		shrink_part(captured, ranges_at(pages, i), test);
}

void heap_fuzz_seed(struct analysis *captured, GPtrArray *seeds)
{
	analysis = captured;
	list_words(analysis->image);
	assert_true(words->len > 0);

	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 200; i++) {
		struct edit edits[16];
		for (size_t k = 0; k < G_N_ELEMENTS(edits); k++)
			edits[k] = (struct edit){g_rand_int(random), k % EDIT_KINDS,
						 g_rand_int(random) >>
							 g_rand_int_range(random, 0, 32)};
		fuzz_add_seed(seeds, edits, sizeof(edits));
	}
}

static uint64_t edited(struct edit edit, uint64_t old)
{
	switch (edit.kind % EDIT_KINDS) {
	case EDIT_FLIP:
		return old ^ UINT64_C(1) << edit.value % 64;
	case EDIT_ADD:
		return old + (uint64_t)(int16_t)edit.value * TARGET_WORD;
	case EDIT_COPY:
		return image_word(analysis->image, word_at(edit.value));
	case EDIT_POINT_AT:
		return word_at(edit.value);
	default:
		return edit.value;
	}
}

static uint64_t *place_of(struct edit edit)
{
	return (uint64_t *)image_bytes(analysis->image, word_at(edit.word));
}

static void assert_objects_are_apart_and_there(const struct heap *heap)
{
	target_addr end = 0;
	for (object_id id = 0; id < heap->count; id++) {
		assert_true(heap_address(heap, id) >= end);
		assert_true(
			image_captured(heap->image, heap_address(heap, id), heap_size(heap, id)));
		end = heap_address(heap, id) + heap_size(heap, id);
	}
}

/* The objects to look into are those that were edited. */
static void look_inside(const struct edit *edits, size_t count)
{
	enum {
		MAX_SHOWN = 4
	};
	for (size_t i = 0; i < MIN(count, MAX_SHOWN); i++) {
		object_id id = heap_find(analysis->heap, word_at(edits[i].word));
		if (id != NO_OBJECT && graph_counts(analysis->graph, id))
			exhibit_destroy(exhibit_create(analysis, id, 0));
	}
	duplicates_destroy(duplicates_find(analysis, NULL, 1, NULL));
}

static void run_all(void)
{
	assert_true(analysis_run(analysis, NULL));
}

static void feed(const uint8_t *bytes, size_t size, void (*analyse)(void))
{
	const struct edit *edits = (const struct edit *)bytes;
	size_t count = size / sizeof(*edits);
	uint64_t *old = g_new(uint64_t, count);
	for (size_t i = 0; i < count; i++) {
		old[i] = *place_of(edits[i]);
		*place_of(edits[i]) = edited(edits[i], old[i]);
	}
	analyse();
	assert_objects_are_apart_and_there(analysis->heap);
	if (analyse == run_all)
		look_inside(edits, count);
	while (count-- > 0)
		*place_of(edits[count]) = old[count];
	g_free(old);
}

static void run_readers(void)
{
	OWNED(notes) notes = notes_create();
	assert_true(heap_read(analysis->heap, analysis->image, notes, NULL));
}

void heap_fuzz_feed(const uint8_t *bytes, size_t size)
{
	feed(bytes, size, run_all);
}

void heap_fuzz_feed_readers(const uint8_t *bytes, size_t size)
{
	feed(bytes, size, run_readers);
}

static bool has_as_many_objects(struct analysis *captured)
{
	static object_id count;
	OWNED(notes) notes = notes_create();
	assert_true(heap_read(captured->heap, captured->image, notes, NULL));
	count = count ?: captured->heap->count;
	return captured->heap->count == count && !notes_gravest(notes, NOTE_PARTIAL);
}

void heap_fuzz_seed_ledger(struct ledger_options options, GPtrArray *seeds)
{
	options.count = 200;
	options.other_way = options.way;
	options.way = "alone";
	struct process *target = ledger_start(options);
	struct analysis *captured = ledger_analyse(target);
	process_expect(target, 0);
	assert_null(notes_gravest(captured->notes, NOTE_PARTIAL));
	heap_fuzz_shrink(captured, has_as_many_objects);
	heap_fuzz_seed(captured, seeds);
}
