#include "tests/targets/known_heap.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "census/analysis.h"
#include "tests/support/ledger.h"
#include "tests/support/table.h"

enum {
	ORDERS = KNOWN_THREADS * ORDERS_PER_THREAD,
	LOST = KNOWN_THREADS * LOST_PER_THREAD + LOST_BY_ENDED_THREAD,
};

static struct process *start_plain(const char *const *arguments)
{
	return process_start_target("known_heap", arguments, NULL);
}

static struct process *start_preloaded(const char *const *arguments)
{
	return process_start_target("known_heap", arguments,
				    process_preload(testing_scratch("stub")));
}

static const char *census_text(const struct process *target, const char *by, const char *option,
			       const char *value)
{
	return process_expect(heapcensus("census", target->pid_text, "--format", "csv", "--by", by,
					 option, value),
			      0)
		->out->str;
}

static void assert_counts_by_type(const struct table *census)
{
	assert_int_equal(table_value(census, "order", "count"), ORDERS);
	assert_int_equal(table_value(census, "customer", "count"), ORDERS / 2);
	assert_int_equal(table_value(census, "via order.note", "count"), ORDERS / 10);
	assert_int_equal(table_value(census, "page", "count"), KNOWN_THREADS);
	assert_int_equal(table_value(census, "photo", "count"), 2 * KNOWN_THREADS);
}

static void assert_sizes_on_glibc(const struct table *census)
{
	assert_int_equal(table_value(census, "order", "total"), ORDERS * ORDER_BYTES);
	assert_int_equal(table_value(census, "customer", "avg"), CUSTOMER_BYTES);
	assert_int_equal(table_value(census, "via order.note", "max"), NOTE_BYTES);
}

static void assert_counts_by_type2(const struct table *census)
{
	assert_int_equal(table_value(census, "order[order]", "count"), ORDERS / 2);
	assert_int_equal(table_value(census, "order[customer]", "count"), KNOWN_THREADS);
	assert_int_equal(table_value(census, "order[customer,order,via order.note]", "count"),
			 ORDERS / 10);
	assert_int_equal(table_value(census, "order[customer,order]", "count"),
			 ORDERS / 2 - ORDERS / 10 - KNOWN_THREADS);
	assert_int_equal(table_value(census, "customer[]", "count"), ORDERS / 2);
}

static void assert_exact(const struct process *target)
{
	static const char *const methods[] = {"fork", "copy"};
	for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
		const struct table *census =
			table_parse(census_text(target, "type", "--pause", methods[i]));
		assert_counts_by_type(census);
		assert_sizes_on_glibc(census);
		assert_int_equal(table_sum(census, "unreachable_count"), LOST);
		assert_int_equal(table_sum(census, "unreachable_total"), LOST * LOST_BYTES);
		assert_counts_by_type2(
			table_parse(census_text(target, "type2", "--pause", methods[i])));
	}
}

TEST(counts_and_lost_blocks_are_exact_from_outside)
{
	assert_exact(start_plain(NULL));
}

TEST(counts_and_lost_blocks_are_exact_from_inside)
{
	assert_exact(start_preloaded(NULL));
}

/* Sizes differ, and the allocator may lose a block of its own. */
static void assert_same_counts(const struct process *target, const char *lost_key)
{
	const struct table *census = table_parse(census_text(target, "type", NULL, NULL));
	assert_counts_by_type(census);
	assert_int_equal(table_value(census, lost_key, "unreachable_count"), LOST);
	assert_in_range(table_sum(census, "unreachable_count"), LOST, LOST + 1);
	assert_counts_by_type2(table_parse(census_text(target, "type2", NULL, NULL)));
}

static void assert_same_counts_on(const char *allocator)
{
	assert_same_counts(process_start_target("known_heap", NULL, ARGS(allocator)),
			   "untyped 192 B");
}

TEST(jemalloc_and_tcmalloc_give_the_same_counts_from_outside)
{
	assert_same_counts_on(JEMALLOC);
	assert_same_counts_on(TCMALLOC);
}

TEST(mimalloc_2_gives_the_same_counts_from_outside)
{
	assert_same_counts_on(MIMALLOC_2);
}

TEST(mimalloc_gives_the_same_counts_from_outside)
{
	assert_same_counts_on(MIMALLOC);
}

static struct process *start_on_musl(const char *linking, const char *const *environment)
{
	const char *program = testing_prepared(testing_format("linked/known_heap-%s", linking));
	struct process *target = process_start(ARGS(program), environment);
	process_await_line(target, "ready");
	return target;
}

TEST(musl_gives_the_same_counts_from_outside)
{
	assert_same_counts(start_on_musl("musl", NULL), "untyped 184 B");
	assert_same_counts(start_on_musl("musl-dynamic", NULL), "untyped 184 B");
}

TEST(musl_gives_the_same_counts_from_inside)
{
	const char *socket = testing_scratch("stub");
	struct process *target = start_on_musl(
		"musl-dynamic",
		ARGS(testing_format("LD_PRELOAD=%s", ledger_library("libheapcensus-musl")),
		     testing_format("HEAPCENSUS_SOCKET=%s", socket)));
	struct process *census =
		process_expect(heapcensus("census", socket, "--pause=fork", "--format=csv"), 0);
	assert_counts_by_type(table_parse(census->out->str));
	assert_same_counts(target, "untyped 184 B");
	process_expect(target, 0);
}

TEST(any_number_of_jobs_gives_the_same_census)
{
	const struct process *target = start_plain(NULL);
	const char *expected = census_text(target, "type2", "--jobs", "1");
	assert_string_equal(census_text(target, "type2", "--jobs", "2"), expected);
	assert_string_equal(census_text(target, "type2", "--jobs", "7"), expected);
}

static uint64_t bytes_in_use(struct process *target)
{
	return strtoull(process_await_line(target, "in use "), NULL, 10);
}

/* mallinfo2() counts the chunks in thread caches as in use, so these tests switch those off. */
#define NO_THREAD_CACHES "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"

/* memalign() leaves pages unused before a mapped chunk. Overhead counts only resident bytes. */
static uint64_t untouched_padding(const struct heap *heap)
{
	enum {
		IS_MAPPED = 2
	};
	uint64_t bytes = 0;
	for (object_id id = 0; id < heap->count; id++) {
		target_addr chunk = heap_address(heap, id) - 2 * TARGET_WORD;
		if (!(image_word(heap->image, chunk + TARGET_WORD) & IS_MAPPED))
			continue;
		struct range padding = {chunk - image_word(heap->image, chunk), chunk};
		bytes += range_size(padding) - image_resident_size(heap->image, padding);
	}
	return bytes;
}

static struct memory_split add_up_to(const struct process *target, uint64_t in_use, unsigned jobs)
{
	const struct analysis *analysis = ledger_analyse_on(target, jobs);
	struct memory_split memory = analysis->memory;
	/* mallinfo2() takes a top chunk with the word before it, which we count as a header. */
	uint64_t arenas = 1 + KNOWN_THREADS + 1;
	assert_int_equal(memory.allocated + memory.allocator_overhead +
				 untouched_padding(analysis->heap),
			 in_use + arenas * TARGET_WORD);
	return memory;
}

TEST(objects_and_overhead_add_up_to_mallinfo2)
{
	struct process *target = process_start_target("known_heap", NULL, ARGS(NO_THREAD_CACHES));
	add_up_to(target, bytes_in_use(target), 0);
}

TEST(a_large_worn_arena_adds_up_alike_for_any_number_of_workers)
{
	struct process *target =
		process_start_target("known_heap", ARGS("worn"), ARGS(NO_THREAD_CACHES));
	uint64_t in_use = bytes_in_use(target);
	struct memory_split one = add_up_to(target, in_use, 1), five = add_up_to(target, in_use, 5);
	assert_true(one.allocated + one.allocator_free > 30 << 20);
	assert_int_equal(five.objects, one.objects);
	assert_int_equal(five.allocator_overhead, one.allocator_overhead);
	assert_int_equal(five.free_pinned, one.free_pinned);
	assert_int_equal(five.free_returnable, one.free_returnable);
}

static void assert_whole_under_churn(const struct process *target, const char *folder)
{
	enum {
		SAMPLES = 15
	};
	process_expect(heapcensus("attach", target->pid_text, "-n", testing_format("%d", SAMPLES),
				  "-i", "10ms", "--max-pause", "10", "-o", folder),
		       0);
	const struct table *samples = table_read(testing_format("%s/samples.csv", folder));
	assert_int_equal(samples->rows->len, SAMPLES);
	for (size_t i = 0; i < SAMPLES; i++)
		assert_string_equal(table_cell(samples, i, "reason"), "");
	assert_counts_by_type(table_read(testing_format("%s/census.csv", folder)));
}

TEST(threads_that_live_in_malloc_give_consistent_images)
{
	struct process *target = start_plain(ARGS("churn"));
	assert_whole_under_churn(target, testing_scratch("outside"));
	process_expect(target, 0);
	assert_whole_under_churn(start_preloaded(ARGS("churn")), testing_scratch("inside"));
}

/* As the first sample of `run --outside` may find it. */
TEST(a_program_that_is_still_being_loaded_has_an_empty_heap)
{
	const char *program = testing_built("tests/targets/known_heap");
	pid_t pid = fork();
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		_exit(execl(program, program, NULL));
	}
	assert_true(pid > 0 && waitpid(pid, NULL, 0) == pid);
	assert_int_equal(ptrace(PTRACE_DETACH, pid, 0, SIGSTOP), 0);
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
	struct process *census =
		process_finish(heapcensus("census", testing_format("%d", pid), "--format=csv"));
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	assert_int_equal(table_parse(process_expect(census, 0)->out->str)->rows->len, 0);
}
