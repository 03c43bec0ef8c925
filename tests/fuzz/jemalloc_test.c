/* The jemalloc reader, on a real heap in which the input overwrites words. */
#include "tests/support/heap_fuzz.h"

static void seed(GPtrArray *seeds)
{
	heap_fuzz_seed_ledger((struct ledger_options){.way = "explicit", .environment = {JEMALLOC}},
			      seeds);
}

FUZZ_TEST(a_damaged_jemalloc_heap_gives_only_objects_that_are_there, .seed = seed,
	  .feed = heap_fuzz_feed_readers, .rounds = 200)
