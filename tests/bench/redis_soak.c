/* Unlike the daemon, this never takes a flawed image again, so that each one shows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "census/group_by.h"
#include "heap/readers.h"
#include "source/open.h"
#include "tests/support/redis.h"
#include "tests/support/subject.h"

static void take_census(struct analysis *analysis, struct source *source)
{
	g_autoptr(GError) error = NULL;
	struct group_by by;
	const GPtrArray *modules = source_modules(source, &error);
	assert_no_error(error);
	OWNED(plan) plan = heap_plan(modules);
	if (source_capture(source, plan, 0, analysis->image, &error) &&
	    analysis_run(analysis, &error) && group_by_parse("type", &by, &error))
		census_destroy(group_by_run(&by, analysis, NULL));
	assert_no_error(error);
}

static int compare_pauses(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

TEST_BOTH_STUBS(no_client_sees_an_error_and_no_image_is_inconsistent)
{
	size_t count = strtoul(getenv("CENSUSES") ?: "1000", NULL, 10), flawed = 0;
	struct process *redis = redis_start(
		REDIS_BUILT, kind == INSIDE ? process_preload(testing_scratch("stub")) : NULL);
	/* It ends by itself only at an error or a lost connection. */
	struct process *clients = redis_start_client(
		"redis-benchmark",
		ARGS("-l", "--csv", "-n", "20000", "-r", "20000", "-d", "100", "-t",
		     "set,get,incr,lpush,lpop,sadd,spop,hset,zadd,zpopmin"));

	g_autoptr(GError) error = NULL;
	struct source_options options = {.max_pause_ns = 10 * NS_PER_SECOND,
					 .stub_path = testing_built("heapcensus-stub")};
	OWNED(source) source = source_open(redis->pid_text, &options, &error);
	assert_no_error(error);
	OWNED(analysis) analysis = analysis_create(&(struct analysis_options){.jobs = 1}, &error);
	assert_no_error(error);
	g_autofree uint64_t *pauses = g_new(uint64_t, count);
	for (size_t i = 0; i < count; i++) {
		take_census(analysis, source);
		pauses[i] = analysis->image->pause_ns;
		const struct note *flaw = notes_gravest(analysis->notes, NOTE_PARTIAL);
		if (flaw)
			printf("census %zu: %s\n", i + 1, flaw->text);
		flawed += flaw != NULL;
	}
	assert_int_equal(source_process(source)->stub_inside, kind == INSIDE);
	assert_int_not_equal(subject_state(clients->pid), 'Z');
	const char *statistics = redis_command("info", "stats");
	assert_contains(statistics, "total_error_replies:0\r");
	qsort(pauses, count, sizeof(*pauses), compare_pauses);
	uint64_t median_pause = pauses[count / 2];
	printf("%zu censuses, %zu flawed, during %lu commands; the median pause was %.1f ms at %lu MiB\n",
	       count, flawed,
	       strtoul(strstr(statistics, "commands_processed:") + strlen("commands_processed:"),
		       NULL, 10),
	       (double)median_pause / NS_PER_MS, analysis->image->rss >> 20);
	assert_int_equal(flawed, 0);
}
