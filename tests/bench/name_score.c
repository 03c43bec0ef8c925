/*
 * Scores the names of a program of tests/targets/typed/:
 *
 *	name_score STUB PID RECORD [HINTS]
 *
 * It prints the percentage of reachable bytes with their exact type, and that of objects with a
 * wrong one. Each kind of miss goes to standard error.
 */
#include <stdio.h>

#include "base/clock.h"
#include "source/open.h"
#include "tests/support/truth.h"

static bool run(char **arguments, GError **error)
{
	struct source_options options = {.max_pause_ns = 10 * NS_PER_SECOND,
					 .stub_path = arguments[0]};
	OWNED(source) source = source_open(arguments[1], &options, error);
	if (!source)
		return false;
	OWNED(analysis)
	analysis = analysis_create(&(struct analysis_options){.names = {arguments[3]}}, error);
	struct truth_score score;
	if (!analysis || !analysis_capture(analysis, source, 0, error) ||
	    !truth_score(analysis, arguments[2], &score, error))
		return false;
	g_autofree char *misses = truth_list_misses(&score);
	fputs(misses, stderr);
	printf("%.3f %.3f\n", 100.0 * (double)score.exact_bytes / (double)score.reachable_bytes,
	       100.0 * (double)score.wrong_objects / (double)score.objects);
	g_hash_table_destroy(score.misses);
	return true;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	if ((argc == 4 || argc == 5) && run(argv + 1, &error))
		return 0;
	fprintf(stderr, "%s\n",
		error ? error->message : "usage: name_score STUB PID RECORD [HINTS]");
	return 1;
}
