/* The bytes are a Haskell program's closures, info tables, block descriptors and roots. */
#include "census/group_by.h"
#include "contents/duplicates.h"
#include "contents/exhibit.h"
#include "tests/support/fuzz.h"
#include "tests/support/toy_haskell.h"

static target_addr table(struct toy_haskell *toy, unsigned type, uint64_t layout)
{
	return toy_haskell_table(toy, type, layout, type == TOY_CONSTR ? "p-1:M.C" : NULL);
}

static target_addr hold(struct toy_haskell *toy, const uint64_t *words, size_t count)
{
	target_addr closure = toy_haskell_allocate(toy, words, count);
	toy_haskell_add_root(toy, closure);
	return closure;
}

static void add_closures(struct toy_haskell *toy)
{
	target_addr nil = toy_haskell_nil(), frame = table(toy, TOY_RET_SMALL, 2 | 2 << 6);
	target_addr pair = hold(toy, TOY_WORDS(table(toy, TOY_CONSTR, 2), nil, nil));
	target_addr function = hold(toy, TOY_WORDS(table(toy, TOY_FUN, 1), pair));
	target_addr thunk = hold(toy, TOY_WORDS(table(toy, TOY_THUNK, 1), 0, function));
	target_addr bytes = hold(toy, TOY_WORDS(table(toy, TOY_ARR_WORDS, 0), 5, pair));
	target_addr array =
		hold(toy, TOY_WORDS(table(toy, TOY_MUT_ARR_PTRS, 0), 2, 3, thunk, pair, 0));
	target_addr code = hold(toy, TOY_WORDS(table(toy, TOY_BCO, 0), bytes, bytes, array,
					       UINT64_C(7) << 32, 1, 0));
	hold(toy, TOY_WORDS(table(toy, TOY_PAP, 0), UINT64_C(1) << 32, function, pair));
	hold(toy, TOY_WORDS(table(toy, TOY_AP, 0), 0, UINT64_C(1) << 32, code, pair));
	hold(toy, TOY_WORDS(table(toy, TOY_AP_STACK, 0), 0, 3, function, frame, pair, 7));
	hold(toy, TOY_WORDS(table(toy, TOY_CONTINUATION, 0), 0, 0, 3, table(toy, TOY_RET_BCO, 0),
			    code, pair));
	hold(toy, TOY_WORDS(table(toy, TOY_WEAK, 1), nil, pair, thunk, function, 0));
	hold(toy, TOY_WORDS(table(toy, TOY_IND, 1), thunk));
	target_addr stack =
		hold(toy, TOY_WORDS(table(toy, TOY_STACK, 0), 4, toy_haskell_next(toy) + 24,
				    table(toy, TOY_RET_FUN, 0), 1, function, pair));
	target_addr thread = hold(toy, TOY_WORDS(table(toy, TOY_TSO, 0), nil, nil, stack, 1, nil, 0,
						 0, 0, 0, nil, bytes, nil, nil, 0, 0));
	hold(toy, TOY_WORDS(table(toy, TOY_BLACKHOLE, 1), thread));
}

static struct analysis *analyse(struct toy_haskell *toy)
{
	static struct analysis *analysis;
	if (!analysis)
		analysis = analysis_create(&(struct analysis_options){.jobs = 1}, NULL);
	toy_haskell_analyse(toy, analysis);
	return analysis;
}

static void add_seed(GPtrArray *seeds, const struct toy_haskell *toy)
{
	g_autoptr(GByteArray) bytes = toy_haskell_save(toy);
	fuzz_add_seed(seeds, bytes->data, bytes->len);
}

static void seed(GPtrArray *seeds)
{
	OWNED(toy_haskell) toy = toy_haskell_create(1);
	add_closures(toy);
	/* All but the indirection. */
	assert_int_equal(analyse(toy)->memory.objects, 14);
	assert_null(notes_gravest(analyse(toy)->notes, NOTE_PARTIAL));
	add_seed(seeds, toy);
}

static void look_inside(struct analysis *analysis)
{
	for (object_id id = 0; id < analysis->heap->count; id++)
		if (graph_counts(analysis->graph, id))
			exhibit_destroy(exhibit_create(analysis, id, 0));
	duplicates_destroy(duplicates_find(analysis, NULL, 0, NULL));
}

static void feed(const uint8_t *bytes, size_t size)
{
	OWNED(toy_haskell) toy = toy_haskell_create(1);
	toy_haskell_restore(toy, bytes, size);
	struct analysis *analysis = analyse(toy);
	struct group_by by;
	assert_true(group_by_parse("type2,holder,source", &by, NULL));
	OWNED(census) census = group_by_run(&by, analysis, NULL);
	look_inside(analysis);
	const struct memory_split *memory = &analysis->memory;
	assert_int_equal(census_sum(census).total, memory->allocated);
	if (!notes_gravest(analysis->notes, NOTE_PARTIAL))
		assert_int_equal(memory->allocated + memory->allocator_free +
					 memory->allocator_overhead + memory->unexplained +
					 memory->other,
				 memory->rss);
}

FUZZ_TEST(a_damaged_haskell_heap_is_read_within_bounds, .seed = seed, .feed = feed, .rounds = 100)
