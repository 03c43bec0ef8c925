/* Each malloc reader against the target's own record of its blocks. tests/matrix runs these too. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/ledger.h"
#include "tests/support/table.h"

enum {
	/* What the C and C++ libraries allocate. Each cache holds hundreds of freed blocks. */
	MAX_STRANGERS = 20,
	KIB = 1 << 10,
	MIB = 1 << 20,
};

static void assert_near(uint64_t value, uint64_t expected, uint64_t tolerance)
{
	if (MAX(value, expected) - MIN(value, expected) > tolerance)
		testing_fail("%" PRIu64 " is not within %" PRIu64 " of %" PRIu64, value, tolerance,
			     expected);
}

static uint64_t kernel_rss(const struct process *target)
{
	const char *text = testing_read_file(testing_format("/proc/%d/smaps_rollup", target->pid));
	return strtoull(strstr(text, "Rss:") + strlen("Rss:"), NULL, 10) * KIB;
}

static void assert_adds_up(const struct memory_split *memory, uint64_t rss)
{
	assert_near(memory->allocated - memory->not_resident + memory->allocator_free +
			    memory->allocator_overhead + memory->unexplained + memory->other,
		    rss, rss / 100);
	assert_int_equal(memory->free_returnable + memory->free_pinned, memory->allocator_free);
}

/* Returns the number of the ledger's blocks. */
static size_t assert_has_ledger(const struct analysis *analysis)
{
	const struct note *flaw = notes_gravest(analysis->notes, NOTE_PARTIAL);
	if (flaw)
		testing_fail("%s", flaw->text);
	size_t count;
	const struct ledger_entry *entries = ledger_read(&count);
	for (size_t i = 0; i < count; i++) {
		const struct heap *heap = analysis->heap;
		object_id id = heap_find(heap, entries[i].address);
		assert_int_not_equal(id, NO_OBJECT);
		uint64_t padding = entries[i].address - heap_address(heap, id);
		/* mimalloc does not record where in its block an over-aligned object starts. */
		if (entries[i].address % 32 ||
		    !g_str_equal(heap_reader_of(heap, id)->name, "mimalloc"))
			assert_int_equal(padding, 0);
		/* Its secure builds give the size that was asked for. */
		if (g_getenv("MIMALLOC_HAS_CANARIES"))
			assert_true(heap_size(heap, id) >= padding + entries[i].size);
		else
			assert_int_equal(heap_size(heap, id), padding + entries[i].size);
		assert_true(analysis->graph->reached[id]);
	}
	return count;
}

static const struct memory_split *assert_exact(const struct process *target)
{
	const struct analysis *analysis = ledger_analyse(target);
	size_t count = assert_has_ledger(analysis);
	assert_in_range(analysis->memory.objects, count, count + MAX_STRANGERS);
	assert_adds_up(&analysis->memory, kernel_rss(target));
	return &analysis->memory;
}

static void assert_exact_with(struct ledger_options options)
{
	struct process *target = ledger_start(options);
	size_t count;
	ledger_read(&count);
	/* The ledger is memory of the program's own. */
	assert_in_range(assert_exact(target)->unexplained, count * sizeof(struct ledger_entry),
			count * sizeof(struct ledger_entry) + 128 * KIB);
	process_expect(target, 0);
}

#define EXACT(name, ...)                                                                           \
	TEST(name)                                                                                 \
	{                                                                                          \
		assert_exact_with((struct ledger_options){__VA_ARGS__});                           \
	}

EXACT(glibc_is_exact, .way = NULL)
EXACT(glibc_is_exact_without_threads, .way = "alone")
EXACT(glibc_is_exact_with_one_arena, .environment = {"MALLOC_ARENA_MAX=1"})
EXACT(glibc_is_exact_with_a_low_mmap_threshold,
      .environment = {"MALLOC_MMAP_THRESHOLD_=2048", "MALLOC_TOP_PAD_=0"})
EXACT(glibc_is_exact_with_no_mapped_chunks, .environment = {"MALLOC_MMAP_MAX_=0"})
EXACT(glibc_is_exact_without_thread_caches,
      .environment = {"GLIBC_TUNABLES=glibc.malloc.tcache_count=0"})
EXACT(glibc_is_exact_with_large_thread_caches,
      .environment = {"GLIBC_TUNABLES=glibc.malloc.tcache_max=100000:glibc.malloc.tcache_count=99"})
EXACT(glibc_is_exact_with_transparent_huge_pages,
      .environment = {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1"})
EXACT(glibc_is_exact_when_asked_for_huge_pages, .count = 100000,
      .environment = {"GLIBC_TUNABLES=glibc.malloc.hugetlb=2"})
EXACT(glibc_is_exact_around_a_foreign_sbrk, .way = "sbrk", .other_way = "alone")
EXACT(glibc_is_exact_after_brk_has_failed, .way = "wall")
EXACT(glibc_is_exact_beside_what_looks_like_a_mapped_chunk, .way = "lookalike",
      .environment = {"MALLOC_MMAP_THRESHOLD_=131072"})
EXACT(glibc_is_exact_in_a_static_program, .program = "glibc")

EXACT(jemalloc_is_exact, .environment = {JEMALLOC})
EXACT(jemalloc_is_exact_with_explicit_caches, .way = "explicit", .environment = {JEMALLOC})
EXACT(jemalloc_is_exact_without_thread_caches,
      .environment = {JEMALLOC, "MALLOC_CONF=tcache:false"})
EXACT(jemalloc_is_exact_with_few_cached_classes,
      .environment = {JEMALLOC, "MALLOC_CONF=lg_tcache_max:10"})
EXACT(jemalloc_is_exact_with_other_options,
      .environment = {JEMALLOC, "MALLOC_CONF=retain:false,cache_oblivious:false,"
				"background_thread:true,narenas:2,dss:primary"})
EXACT(jemalloc_is_exact_in_a_stripped_program, .program = "jemalloc")

EXACT(tcmalloc_is_exact, .environment = {TCMALLOC})
EXACT(tcmalloc_is_exact_around_a_foreign_sbrk, .way = "sbrk", .other_way = "alone",
      .environment = {TCMALLOC})
EXACT(tcmalloc_is_exact_in_mappings, .environment = {TCMALLOC, "TCMALLOC_SKIP_SBRK=1"})
EXACT(tcmalloc_is_exact_in_a_stripped_program, .program = "tcmalloc")

EXACT(mimalloc_2_is_exact, .environment = {MIMALLOC_2})
EXACT(mimalloc_is_exact, .environment = {MIMALLOC})
EXACT(mimalloc_is_exact_without_arenas,
      .environment = {MIMALLOC, "MIMALLOC_DISALLOW_ARENA_ALLOC=1"})
EXACT(mimalloc_2_is_exact_in_an_arena, .environment = {MIMALLOC_2, "MIMALLOC_RESERVE_OS_MEMORY=1G"})
EXACT(mimalloc_is_exact_in_a_stripped_program, .program = "mimalloc")

EXACT(musl_is_exact, .program = "musl-dynamic")
EXACT(musl_is_exact_after_brk_has_failed, .program = "musl-dynamic", .way = "wall", .count = 200000)
EXACT(musl_is_exact_in_a_static_program, .program = "musl")

/* The first thread frees most of the others' blocks, which they never come to collect. */
static void assert_exact_after_foreign_frees(const char *allocator)
{
	static const char *const ways[] = {NULL, "ended"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		struct process *target = ledger_start(
			(struct ledger_options){.way = ways[i], .environment = {allocator}});
		assert_exact(target);
		ledger_ask(target, "keep 30");
		assert_exact(target);
		ledger_ask(target, "keep 0");
		assert_in_range(assert_exact(target)->unexplained, 0, MIB);
	}
}

TEST(musl_counts_the_blocks_of_ended_threads)
{
	assert_exact_with((struct ledger_options){.program = "musl-dynamic", .way = "ended"});
}

TEST(mimalloc_2_counts_frees_from_other_threads_living_or_ended)
{
	assert_exact_after_foreign_frees(MIMALLOC_2);
}

TEST(mimalloc_counts_frees_from_other_threads_living_or_ended)
{
	assert_exact_after_foreign_frees(MIMALLOC);
}

static void assert_agrees_with_visit(const char *allocator)
{
	/* Before 3.2 the visit would leave out the full pages, which a thread gives up. */
	struct process *target = ledger_start((struct ledger_options){
		.way = "alone", .environment = {allocator, "MIMALLOC_PAGE_FULL_RETAIN=-1"}});
	ledger_ask(target, "keep 50");
	const struct heap *heap = ledger_analyse(target)->heap;
	ledger_ask(target, "visit");
	size_t count;
	const struct ledger_entry *blocks = ledger_read(&count);
	assert_int_equal(heap->count, count);
	for (size_t i = 0; i < count; i++) {
		object_id id = heap_find_start(heap, blocks[i].address);
		assert_int_not_equal(id, NO_OBJECT);
		assert_in_range(heap_size(heap, id) - blocks[i].size, 0,
				g_getenv("MIMALLOC_HAS_CANARIES") ? TARGET_WORD : 0);
	}
}

TEST(mimalloc_2_agrees_with_its_own_visit_of_the_blocks)
{
	assert_agrees_with_visit(MIMALLOC_2);
}

TEST(mimalloc_agrees_with_its_own_visit_of_the_blocks)
{
	assert_agrees_with_visit(MIMALLOC);
}

static size_t count_objects_of(const struct heap *heap, const char *reader)
{
	size_t count = 0;
	for (object_id id = 0; id < heap->count; id++)
		count += g_str_equal(heap_reader_of(heap, id)->name, reader);
	return count;
}

/* `first` is a setting that preloads the process's malloc, or NULL for glibc's. */
static void assert_reads_both(const char *first, const char *first_name, const char *pool)
{
	enum {
		COUNT = 4000
	};
	const char *library = ledger_library(testing_format("pool-%s", pool));
	struct process *target = ledger_start((struct ledger_options){
		.count = COUNT,
		.way = "pool",
		.environment = {first ? testing_format("%s %s", first, library)
				      : testing_format("LD_PRELOAD=%s", library)}});
	const struct analysis *analysis = ledger_analyse(target);
	assert_int_equal(assert_has_ledger(analysis), COUNT);
	assert_in_range(analysis->memory.objects, COUNT, COUNT + 2 * MAX_STRANGERS);
	assert_adds_up(&analysis->memory, kernel_rss(target));
	assert_true(count_objects_of(analysis->heap, first_name) >= COUNT / 4 * 3);
	assert_true(count_objects_of(analysis->heap, pool) >= COUNT / 4);
}

TEST(several_allocators_of_different_kinds_are_each_read)
{
	assert_reads_both(NULL, "glibc", "mimalloc");
	assert_reads_both(NULL, "glibc", "jemalloc");
	assert_reads_both(JEMALLOC, "jemalloc", "mimalloc");
	assert_reads_both(TCMALLOC, "tcmalloc", "jemalloc");
}

TEST(several_copies_of_one_allocator_are_each_read)
{
	assert_reads_both(JEMALLOC, "jemalloc", "jemalloc");
	assert_reads_both(MIMALLOC, "mimalloc", "mimalloc");
	assert_reads_both(MIMALLOC_2, "mimalloc", "mimalloc");
}

/* A sample may say that it is partial, though seldom. One that does not must be right. */
static void assert_right_while_trading(struct ledger_options options)
{
	enum {
		TRADERS = 16
	};
	unsigned samples = atoi(g_getenv("TRADING_SAMPLES") ?: "3"), partial = 0;
	options.way = "traders";
	options.count = 5000;
	struct process *target = ledger_start(options);
	struct analysis *analysis = ledger_analyse(target);
	uint64_t at_rest = analysis->memory.objects;
	ledger_ask(target, "trade");
	for (unsigned i = 0; i < samples; i++) {
		ledger_analyse_again(analysis, target);
		const struct note *flaw = notes_gravest(analysis->notes, NOTE_PARTIAL);
		partial += flaw != NULL;
		if (flaw)
			assert_null(strstr(flaw->text, "damaged"));
		else
			assert_in_range(analysis->memory.objects, at_rest, at_rest + TRADERS);
	}
	print_message("%u of %u samples are partial\n", partial, samples);
	assert_in_range(partial, 0, MAX(samples / 20, 1));
}

TEST(mimalloc_2_is_right_while_threads_trade_blocks)
{
	assert_right_while_trading((struct ledger_options){.environment = {MIMALLOC_2}});
}

TEST(mimalloc_is_right_while_threads_trade_blocks)
{
	assert_right_while_trading((struct ledger_options){.environment = {MIMALLOC}});
}

TEST(mimalloc_is_right_while_threads_trade_blocks_in_a_stripped_program)
{
	assert_right_while_trading((struct ledger_options){.program = "mimalloc"});
}

TEST(musl_is_right_while_threads_trade_blocks)
{
	assert_right_while_trading((struct ledger_options){.program = "musl-dynamic"});
}

TEST(musl_is_right_while_threads_trade_blocks_in_a_static_program)
{
	assert_right_while_trading((struct ledger_options){.program = "musl"});
}

/* The pen is held by a thread-local variable, which is found only if its module is the program. */
TEST(a_program_that_was_started_through_the_loader_keeps_its_names)
{
	struct process *target = process_start(
		ARGS("/lib64/ld-linux-x86-64.so.2", testing_built("tests/targets/held")),
		process_preload(testing_scratch("stub")));
	process_await_line(target, "ready");
	struct process *census = process_expect(
		heapcensus("census", target->pid_text, "--outside", "--format=csv"), 0);
	assert_int_equal(table_value(table_parse(census->out->str), "pen", "count"), 1);
}

TEST(tcmalloc_agrees_with_its_own_count)
{
	struct process *target = ledger_start((struct ledger_options){.environment = {TCMALLOC}});
	ledger_ask(target, "keep 50");
	uint64_t expected = ledger_ask(target, "count");
	assert_int_equal(ledger_analyse(target)->memory.allocated, expected);
}

static void assert_shows_fragmentation(const char *allocator)
{
	/* jemalloc would otherwise give pages back by the clock. */
	struct process *target = ledger_start((struct ledger_options){
		.count = 100000,
		.way = "alone",
		.environment = {"MALLOC_CONF=dirty_decay_ms:-1", allocator}});
	const struct memory_split *full = assert_exact(target);
	ledger_ask(target, "keep 10");
	const struct memory_split *thin = assert_exact(target);
	assert_in_range(thin->unreachable, 0, KIB);
	assert_true(thin->allocated < full->allocated / 4);
	assert_true(thin->free_pinned > full->free_pinned + 8 * MIB);

	/* What the allocator does give back shows what it could. Its caches stay as they are. */
	ledger_ask(target, "trim");
	const struct memory_split *trimmed = assert_exact(target);
	assert_true(thin->free_returnable > MIB);
	assert_near(thin->allocator_free - trimmed->allocator_free,
		    thin->free_returnable - trimmed->free_returnable, 128 * KIB);
	assert_true(trimmed->free_returnable < thin->free_returnable / 2);
}

TEST(glibc_shows_random_frees_as_fragmentation)
{
	assert_shows_fragmentation(NULL);
}

TEST(jemalloc_shows_random_frees_as_fragmentation)
{
	assert_shows_fragmentation(JEMALLOC);
}

TEST(tcmalloc_shows_random_frees_as_fragmentation)
{
	assert_shows_fragmentation(TCMALLOC);
}

static void assert_whole_under_churn(const char *allocator)
{
	struct process *target =
		ledger_start((struct ledger_options){.way = "churn", .environment = {allocator}});
	for (int i = 0; i < 3; i++)
		assert_has_ledger(ledger_analyse(target));
}

TEST(jemalloc_is_whole_under_churn)
{
	assert_whole_under_churn(JEMALLOC);
}

TEST(tcmalloc_is_whole_under_churn)
{
	assert_whole_under_churn(TCMALLOC);
}

static void assert_partial_for(const struct process *target, const char *cause)
{
	assert_contains(
		process_expect(heapcensus("census", target->pid_text, "--max-pause", "10"), 4)
			->err->str,
		cause);
}

static void assert_notices_double_free(const char *allocator)
{
	struct process *target = ledger_start(
		(struct ledger_options){.count = 100, .way = "alone", .environment = {allocator}});
	ledger_ask(target, "twice");
	assert_partial_for(target, "look for a double free");
}

TEST(jemalloc_with_a_double_free_gives_a_partial_census)
{
	assert_notices_double_free(JEMALLOC);
}

TEST(tcmalloc_with_a_double_free_gives_a_partial_census)
{
	assert_notices_double_free(TCMALLOC);
}

TEST(mimalloc_2_with_a_double_free_gives_a_partial_census)
{
	assert_notices_double_free(MIMALLOC_2);
}

TEST(musl_with_an_overrun_gives_a_partial_census)
{
	struct process *target = ledger_start(
		(struct ledger_options){.program = "musl", .count = 100, .way = "alone"});
	ledger_ask(target, "overrun");
	assert_partial_for(target, "look for a write past the end of an object");
}

TEST(unexplained_memory_names_v8)
{
	testing_need_program("node");
	struct process *node =
		process_start(ARGS("node", "-e",
				   "globalThis.kept = Array.from({length: 1e6}, (_, i) => ({i}));"
				   "console.log('ready'); process.stdin.resume()"),
			      NULL);
	process_await_line(node, "ready");
	assert_partial_for(node, "likely V8's");
}

TEST(unexplained_memory_of_the_programs_own_still_holds_its_objects)
{
	struct process *target =
		ledger_start((struct ledger_options){.way = "arena", .environment = {JEMALLOC}});
	assert_partial_for(target, "the program maps it for itself");
	const struct memory_split *memory = &ledger_analyse(target)->memory;
	assert_near(memory->unexplained, 32 * MIB, 128 * KIB);
	assert_int_equal(memory->unreachable, 0);
}
