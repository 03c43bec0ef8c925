/* Sound heaps that were once miscounted or called damaged. tests/targets/tricky_heap.c builds them.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/ledger.h"
#include "tests/support/reach.h"
#include "tests/support/subject.h"

enum {
	NOTES = 1000,
	FREED_SIZE = 440,
	MIB = 1 << 20,
};

static const char *const allocators[] = {NULL, JEMALLOC, TCMALLOC};

static struct process *start(const char *setting, const char *const *arguments)
{
	return process_start_target("tricky_heap", arguments, ARGS(setting));
}

/* The census must be whole. */
static const struct table *count_by(const char *pid, const char *by)
{
	return table_parse(reach_census(pid, "--max-pause=20", "--by", by));
}

static const struct table *count_notes(const char *pid, uint64_t expected)
{
	const struct table *census = count_by(pid, "type");
	assert_int_equal(table_value(census, "note", "count"), expected);
	assert_int_equal(table_value(census, "note", "unreachable_count"), 0);
	return census;
}

static uint64_t count_sizes(const char *pid, uint64_t least, uint64_t most)
{
	const struct analysis *analysis = ledger_analyse(&(struct process){.pid_text = pid});
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	uint64_t count = 0;
	for (object_id id = 0; id < analysis->heap->count; id++)
		count += heap_size(analysis->heap, id) >= least &&
			 heap_size(analysis->heap, id) <= most;
	return count;
}

static void assert_counts_guarded_stacks(unsigned count, unsigned size, const char *how)
{
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
		struct process *target =
			start(allocators[i], ARGS("guards", testing_format("%u", count),
						  testing_format("%u", size), how));
		if (strstr(target->out->str, "unsupported"))
			testing_skip("this kernel has no MADV_GUARD_INSTALL");
		count_notes(target->pid_text, NOTES);
		assert_int_equal(count_sizes(target->pid_text, size, size + 8192), count);
	}
}

TEST(blocks_with_guard_pages_are_counted)
{
	assert_counts_guarded_stacks(500, 32 << 10, "protect");
}

TEST(large_blocks_with_guard_pages_are_counted)
{
	assert_counts_guarded_stacks(5, MIB, "protect");
}

TEST(blocks_with_guard_regions_are_counted)
{
	assert_counts_guarded_stacks(200, 32 << 10, "advise");
	assert_counts_guarded_stacks(5, MIB, "advise");
}

TEST_BOTH_STUBS(a_page_without_access_still_holds_what_it_points_to)
{
	struct subject subject = subject_start(kind, "tricky_heap", ARGS("sealed"));
	static const char *const methods[] = {"--pause=fork", "--pause=copy"};
	for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
		const struct table *census = table_parse(
			reach_census(subject.process->pid_text, "--max-pause=20", methods[i]));
		assert_in_range(table_sum(census, "count"), NOTES + 1, NOTES + 5);
		assert_int_equal(table_sum(census, "unreachable_count"), 0);
	}
}

TEST(mapped_chunks_are_counted_while_the_main_heap_is_scattered_or_empty)
{
	static const char *const settings[] = {"GLIBC_TUNABLES=glibc.malloc.hugetlb=2",
					       "GLIBC_TUNABLES=glibc.malloc.mmap_threshold=0"};
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
		const char *pid = start(settings[i], ARGS("large"))->pid_text;
		count_notes(pid, NOTES);
		assert_int_equal(count_sizes(pid, MIB, 2 * MIB), 8);
	}
}

TEST(a_thread_cache_that_is_a_mapped_chunk_is_no_object_and_nor_are_its_chunks)
{
	/* The cache and the notes use up the mappings, so the freed blocks are in the heap. */
	const char *pid =
		start("GLIBC_TUNABLES=glibc.malloc.mmap_threshold=0:glibc.malloc.mmap_max=500",
		      ARGS("cached"))
			->pid_text;
	assert_int_equal(table_sum(count_notes(pid, NOTES), "count"), NOTES);
}

TEST(a_pointer_to_the_next_mapping_does_not_hold_a_block)
{
	const struct table *census = count_notes(start(NULL, ARGS("neighbour"))->pid_text, NOTES);
	assert_int_equal(table_sum(census, "unreachable_count"), 1);
	assert_in_range(table_sum(census, "unreachable_total"), 65 * MIB, 66 * MIB);
}

TEST(frames_below_a_stack_that_is_a_local_array_still_hold_objects)
{
	static const char *const ways[] = {"signal", "context"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		const struct table *census =
			count_by(start(NULL, ARGS("inner", ways[i]))->pid_text, "type");
		assert_int_equal(table_sum(census, "count"), NOTES);
		assert_int_equal(table_sum(census, "unreachable_count"), 0);
	}
}

static void assert_epoll_holds(const char *target, const struct process *process, unsigned clients)
{
	const char *root = testing_format("epoll data (fd %d)",
					  atoi(strstr(process->out->str, "set ") + strlen("set ")));
	assert_int_equal(table_sum(count_notes(target, NOTES), "unreachable_count"), 0);
	assert_int_equal(table_value(count_by(target, "root"), root, "count"), 2 * clients);
}

/* The larger set is not read in the pause. */
TEST_BOTH_STUBS(an_epoll_set_holds_what_its_events_point_to)
{
	static const unsigned sizes[] = {100, 1500};
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		struct process *target =
			subject_start(kind, "tricky_heap",
				      ARGS("epoll", testing_format("%u", sizes[i])))
				.process;
		assert_epoll_holds(target->pid_text, target, sizes[i]);
	}
}

static const char *save_snapshot(const struct process *target)
{
	const char *path = testing_scratch("snapshot");
	process_expect(heapcensus("snapshot", target->pid_text, "--max-pause=20", "-o", path), 0);
	return path;
}

TEST(a_snapshot_keeps_the_epoll_sets)
{
	struct process *target = start(NULL, ARGS("epoll", "100"));
	assert_epoll_holds(save_snapshot(target), target, 100);
}

TEST(the_caches_of_threads_that_a_fork_left_behind_are_free_space)
{
	static const char *const forkers[] = {"main", "thread"};
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(forkers); j++) {
			const char *child = process_await_line(
				start(allocators[i], ARGS("forked", forkers[j])), "pid ");
			assert_int_equal(table_sum(count_notes(child, NOTES), "unreachable_count"),
					 0);
			assert_int_equal(count_sizes(child, FREED_SIZE, FREED_SIZE + 8), 0);
		}
	}
}

static const char *copy_jemalloc(void)
{
	const char *copy = testing_scratch("libjemalloc.so.2");
	const char *maps = testing_read_file(
		testing_format("/proc/%d/maps", start(JEMALLOC, ARGS("plain"))->pid));
	reach_shell("cp \"$(echo \"$1\" | grep -m1 -o '/.*libjemalloc.*')\" \"$2\"",
		    ARGS(maps, copy));
	return copy;
}

TEST(two_jemallocs_in_one_process_are_both_read)
{
	const char *copy = copy_jemalloc();
	const char *pid =
		start(testing_format(JEMALLOC " %s", copy), ARGS("second", copy))->pid_text;
	count_notes(pid, 2 * NOTES);
	assert_int_equal(count_sizes(pid, FREED_SIZE, FREED_SIZE + 8), 0);
}

TEST(a_library_that_was_deleted_is_read_from_memory)
{
	const char *copy = copy_jemalloc(), *snapshot = testing_scratch("snapshot");
	struct process *target = start(testing_format("LD_PRELOAD=%s", copy), ARGS("cached"));
	assert_int_equal(unlink(copy), 0);
	/* With these rights the stub could open the deleted file, and a cache might have a copy. */
	const char *said = reach_shell(
		"export XDG_CACHE_HOME=$1; shift; [ \"$(id -u)\" != 0 ] || "
		"set -- setpriv --bounding-set=-sys_admin,-checkpoint_restore \"$@\"; \"$@\" 2>&1",
		ARGS(testing_scratch("cache"), testing_built("heapcensus"), "snapshot",
		     target->pid_text, "--max-pause=20", "-o", snapshot));
	assert_null(strstr(said, "is missing"));
	count_notes(snapshot, NOTES);
	assert_int_equal(count_sizes(snapshot, FREED_SIZE, FREED_SIZE + 8), 0);
	assert_contains(heapcensus("census", snapshot)->err->str, "read from the process's memory");
}

TEST(a_mimalloc_that_is_not_used_is_not_blamed)
{
	const char *said =
		process_expect(census_patiently(start(NULL, ARGS("arena"))->pid_text), 4)->err->str;
	assert_contains(said, "the program maps it for itself");
	assert_null(strstr(said, "mimalloc"));
}
