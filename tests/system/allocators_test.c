/* Each malloc reader against the target's own record of its blocks. tests/matrix runs these too. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/ledger.h"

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
		object_id id = heap_find_start(analysis->heap, entries[i].address);
		assert_int_not_equal(id, NO_OBJECT);
		assert_int_equal(heap_size(analysis->heap, id), entries[i].size);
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

TEST(unexplained_memory_names_mimalloc)
{
	struct process *target = ledger_start(
		(struct ledger_options){.environment = {"LD_PRELOAD=libmimalloc.so.2"}});
	assert_partial_for(target, "malloc comes from mimalloc");
	assert_adds_up(&ledger_analyse(target)->memory, kernel_rss(target));
}

TEST(unexplained_memory_names_musl_in_a_stripped_program)
{
	assert_partial_for(ledger_start((struct ledger_options){.program = "musl"}),
			   "likely musl's");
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
