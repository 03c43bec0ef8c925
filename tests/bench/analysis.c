/*
 * Times the later samples of a process, phase by phase:
 *
 *	analysis STUB PID JOBS ROUNDS
 *
 * It prints a line of phases and their ms for each round. The last figure is the time from
 * the image's arrival to both censuses.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "census/group_by.h"
#include "source/open.h"

static void take_census(struct analysis *analysis, const char *fields)
{
	struct group_by by;
	if (group_by_parse(fields, &by, NULL))
		census_destroy(group_by_run(&by, analysis, NULL));
}

static bool time_round(struct analysis *analysis, struct source *source, GError **error)
{
	g_array_unref(pool_take_costs(analysis->pool));
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	if (!analysis_capture(analysis, source, 0, error))
		return false;
	take_census(analysis, "type");
	take_census(analysis, "type2");
	uint64_t total = clock_ns(CLOCK_MONOTONIC) - start;
	g_autoptr(GArray) costs = pool_take_costs(analysis->pool);
	for (guint i = 0; i < costs->len; i++) {
		const struct phase_cost *cost = &g_array_index(costs, struct phase_cost, i);
		if (g_str_equal(cost->phase, "plan") || g_str_equal(cost->phase, "capture"))
			total -= cost->active_ns;
		if (cost->worker == 0)
			printf("%s %.0f, ", cost->phase, (double)cost->active_ns / NS_PER_MS);
	}
	printf("analysis %.1f\n", (double)total / NS_PER_MS);
	return true;
}

static bool run(char **arguments, GError **error)
{
	struct source_options options = {.max_pause_ns = 10 * NS_PER_SECOND,
					 .stub_path = arguments[0],
					 .jobs = atoi(arguments[2])};
	OWNED(source) source = source_open(arguments[1], &options, error);
	if (!source)
		return false;
	OWNED(analysis)
	analysis = analysis_create(&(struct analysis_options){.jobs = atoi(arguments[2])}, error);
	bool works = analysis && analysis_capture(analysis, source, 0, error);
	for (int round = 0; works && round < atoi(arguments[3]); round++)
		works = time_round(analysis, source, error);
	return works;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	if (argc == 5 && run(argv + 1, &error))
		return 0;
	fprintf(stderr, "%s\n", error ? error->message : "usage: analysis STUB PID JOBS ROUNDS");
	return 1;
}
