/* The glibc reader, on a real heap of two threads in which the input overwrites words. */
#include "source/open.h"
#include "tests/support/fixture.h"
#include "tests/support/heap_fuzz.h"

static struct source *source;

static void seed(GPtrArray *seeds)
{
	static const struct source_options options;
	g_autoptr(GError) error = NULL;
	struct analysis *analysis = analysis_create(&(struct analysis_options){.jobs = 1}, NULL);
	source = source_open(testing_source(FIXTURE_SNAPSHOT), &options, &error);
	assert_true(source && analysis_capture(analysis, source, 0, &error));
	assert_true(analysis->heap->count > FIXTURE_LISTED);
	heap_fuzz_seed(analysis, seeds);
}

FUZZ_TEST(a_damaged_heap_gives_only_objects_that_are_there, .seed = seed, .feed = heap_fuzz_feed,
	  .rounds = 400)
