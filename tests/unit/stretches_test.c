/* A heap of glibc's that is large enough for several workers to walk. */
#include "heap/glibc/layout.h"
#include "tests/support/toy_heap.h"

enum {
	SMALL = 56,
	SMALL_PER_MIB = (1 << 20) / (SMALL + TARGET_WORD),
	DECOY = (10 << 20) + TARGET_WORD,
};

/* Returns the last. */
static target_addr allocate_small(struct toy_heap *toy, unsigned mib)
{
	target_addr last = 0;
	for (unsigned i = 0; i < mib * SMALL_PER_MIB; i++)
		last = toy_heap_allocate(toy, SMALL);
	return last;
}

static void assert_adds_up(const struct memory_split *memory, uint64_t objects, uint64_t bytes)
{
	assert_int_equal(memory->objects, objects);
	assert_int_equal(memory->allocated, bytes);
	assert_int_equal(memory->allocator_overhead, (objects + 1) * TARGET_WORD);
	assert_int_equal(memory->unexplained, 0);
	assert_int_equal(bytes + memory->allocator_overhead + memory->allocator_free +
				 memory->other,
			 memory->rss);
}

TEST(a_plain_heap_adds_up)
{
	struct toy_heap *toy = toy_heap_create(14 << 20);
	allocate_small(toy, 13);
	const struct analysis *analysis = toy_heap_analyse(toy, 3);
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	assert_adds_up(&analysis->memory, 13 * SMALL_PER_MIB, 13 * SMALL_PER_MIB * SMALL);
}

TEST(an_object_that_holds_a_copy_of_a_heap_counts_as_one)
{
	struct toy_heap *toy = toy_heap_create(16 << 20);
	allocate_small(toy, 1);
	target_addr decoy = toy_heap_allocate(toy, DECOY);
	for (target_addr chunk = decoy; chunk + 64 < decoy + DECOY; chunk += 64)
		toy_heap_store(toy, chunk + CHUNK_SIZE, 64 | CHUNK_PREVIOUS_IN_USE);
	allocate_small(toy, 3);
	const struct analysis *analysis = toy_heap_analyse(toy, 3);
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	assert_adds_up(&analysis->memory, 4 * SMALL_PER_MIB + 1, 4 * SMALL_PER_MIB * SMALL + DECOY);
}

TEST(damage_is_told_and_passed_over_as_by_one_worker)
{
	struct toy_heap *toy = toy_heap_create(14 << 20);
	target_addr victim = allocate_small(toy, 6);
	allocate_small(toy, 7);
	toy_heap_store(toy, victim - TARGET_WORD, UINT64_MAX);
	const struct analysis *one = toy_heap_analyse(toy, 1), *three = toy_heap_analyse(toy, 3);
	const struct note *note = notes_gravest(three->notes, NOTE_INCONSISTENT);
	assert_non_null(note);
	assert_string_equal(note->text, notes_gravest(one->notes, NOTE_INCONSISTENT)->text);
	assert_memory_equal(&three->memory, &one->memory, sizeof(one->memory));
	assert_int_equal(three->memory.objects, 13 * SMALL_PER_MIB - 1);
}

TEST(an_arena_of_an_old_glibc_is_read_alike)
{
	struct toy_heap *toy = toy_heap_create(2 << 20);
	allocate_small(toy, 1);
	toy_heap_set_arena_top(toy, 88);
	const struct analysis *analysis = toy_heap_analyse(toy, 1);
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	assert_adds_up(&analysis->memory, SMALL_PER_MIB, SMALL_PER_MIB * SMALL);
}
