/* The tcmalloc reader, on a real heap in which the input overwrites words. */
#include "tests/support/heap_fuzz.h"

static void seed(GPtrArray *seeds)
{
	heap_fuzz_seed_ledger((struct ledger_options){.way = "sbrk", .environment = {TCMALLOC}},
			      seeds);
}

FUZZ_TEST(a_damaged_tcmalloc_heap_gives_only_objects_that_are_there, .seed = seed,
	  .feed = heap_fuzz_feed_readers, .rounds = 200)
