/* The Go reader, on a real heap in which the input overwrites words. */
#include "tests/support/go.h"
#include "tests/support/heap_fuzz.h"
#include "tests/support/ledger.h"

/* It is stopped in the midst of its work, with goroutines in all states. */
static void seed(GPtrArray *seeds)
{
	struct subject target = go_start(go_program("busy", "-stripped"), "small");
	subject_ask(target, "check");
	struct analysis *captured = ledger_analyse(target.process);
	process_expect(target.process, 0);
	assert_null(notes_gravest(captured->notes, NOTE_PARTIAL));
	assert_true(captured->heap->count > 280);

	heap_fuzz_seed(captured, seeds);
}

FUZZ_TEST(a_damaged_go_heap_gives_only_objects_that_are_there, .seed = seed, .feed = heap_fuzz_feed,
	  .rounds = 60)
