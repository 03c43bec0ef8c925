/* The mimalloc reader, on a real heap of version 3 in which the input overwrites words. */
#include "tests/support/heap_fuzz.h"

static void seed(GPtrArray *seeds)
{
	heap_fuzz_seed_ledger((struct ledger_options){.environment = {MIMALLOC}}, seeds);
}

FUZZ_TEST(a_damaged_mimalloc_heap_gives_only_objects_that_are_there, .seed = seed,
	  .feed = heap_fuzz_feed_readers, .rounds = 200)
