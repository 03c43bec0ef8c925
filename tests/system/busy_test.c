/* Sound heaps whose threads are nearly always inside the allocator. */
#include <signal.h>
#include <string.h>

#include "tests/support/ledger.h"
#include "tests/support/subject.h"
#include "tests/support/table.h"

static const char *const allocators[] = {NULL, JEMALLOC, TCMALLOC};

static void assert_loses_nothing(struct process *target)
{
	enum {
		SAMPLES = 8
	};
	static unsigned runs;
	const char *folder = testing_scratch(testing_format("run-%u", runs++));
	process_expect(heapcensus("attach", target->pid_text, "-n", testing_format("%d", SAMPLES),
				  "-i", "10ms", "--max-pause", "20", "-o", folder),
		       0);
	process_expect(target, 0);
	const struct table *samples = table_read(testing_format("%s/samples.csv", folder));
	assert_int_equal(samples->rows->len, SAMPLES);
	for (size_t i = 0; i < SAMPLES; i++) {
		assert_string_equal(table_cell(samples, i, "reason"), "");
		assert_string_equal(table_cell(samples, i, "unreachable"), "0");
	}
}

TEST(objects_in_the_middle_of_malloc_or_free_are_not_lost)
{
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
		const char *const *preload = ARGS(allocators[i]);
		assert_loses_nothing(process_start_target("swapper", ARGS("4", "500"), preload));
		assert_loses_nothing(
			process_start_target("swapper", ARGS("4", "200000", "256"), preload));
	}
}

TEST(nor_is_any_while_an_arena_gains_and_drops_whole_heaps)
{
	assert_loses_nothing(
		process_start_target("swapper", ARGS("4", "50000000", "8"),
				     ARGS("MALLOC_MMAP_MAX_=0", "MALLOC_ARENA_MAX=2")));
}

TEST(a_process_that_job_control_stopped_inside_malloc_is_not_called_damaged)
{
	struct process *target = process_start_target("swapper", ARGS("4", "5000"), NULL);
	assert_true(target->pid > 0);
	for (int i = 0; i < 15; i++) {
		kill(target->pid, SIGSTOP);
		const struct process *census = census_patiently(target->pid_text);
		kill(target->pid, SIGCONT);
		assert_contains(census->out->str, "total");
		assert_null(strstr(census->err->str, "damaged"));
	}
}
