/* The CPython reader, on a real heap in which the input overwrites words. */
#include "tests/support/heap_fuzz.h"
#include "tests/support/ledger.h"

static void seed(GPtrArray *seeds)
{
	testing_need_program("/usr/bin/python3");
	struct process *target = process_start(
		ARGS("/usr/bin/python3", "-ISuc",
		     "class A: pass\nkept = [A(), {1: 2.5}, {'\\xe9'}]\nkept[0].b = bytearray(9)\nprint('ready')\nopen(0).read()"),
		NULL);
	process_await_line(target, "ready");
	struct analysis *captured = ledger_analyse(target);
	process_expect(target, 0);
	assert_null(notes_gravest(captured->notes, NOTE_PARTIAL));
	heap_fuzz_seed(captured, seeds);
}

FUZZ_TEST(a_damaged_python_heap_gives_only_objects_that_are_there, .seed = seed,
	  .feed = heap_fuzz_feed, .rounds = 10)
