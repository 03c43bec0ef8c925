/* For the fuzzers of heap readers: a real heap, in which the input overwrites words. */
#pragma once

#include "census/analysis.h"
#include "tests/support/fuzz.h"
#include "tests/support/ledger.h"

/* Reads the image again, and tells whether all that is worth fuzzing is still found. */
typedef bool heap_fuzz_test(struct analysis *captured);

/*
 * Drops the pages that the test can do without. A run is then quicker, and an edit more often hits
 * a word that matters.
 */
void heap_fuzz_shrink(struct analysis *captured, heap_fuzz_test *test);

/* The analysis holds the image, and must outlive all feeding. */
void heap_fuzz_seed(struct analysis *captured, GPtrArray *seeds);

/* The same with the heap of a ledger program, which is made small and gets no threads. */
void heap_fuzz_seed_ledger(struct ledger_options options, GPtrArray *seeds);

/* These run the whole analysis, or only the readers, which is many times faster. */
void heap_fuzz_feed(const uint8_t *bytes, size_t size);
void heap_fuzz_feed_readers(const uint8_t *bytes, size_t size);
