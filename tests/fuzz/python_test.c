/* The CPython reader, on a real heap in which the input overwrites words. */
#include "census/group_by.h"
#include "tests/support/heap_fuzz.h"
#include "tests/support/ledger.h"

static const char program[] = "class A: pass\n"
			      "def main(kept):\n"
			      "    kept[0].b = bytearray(9)\n"
			      "    print('ready')\n"
			      "    open(0).read()\n"
			      "main([A(), {1: 2.5}, {'\\xe9'}, set(range(9))])";

static bool has_every_kind_of_object(struct analysis *captured)
{
	static const char *const keys[] = {"__main__.A",
					   "__main__.A values",
					   "bytearray data",
					   "code",
					   "dict keys",
					   "float",
					   "function",
					   "list items",
					   "module",
					   "pymalloc tables",
					   "set table",
					   "str",
					   "tuple",
					   "type",
					   NULL};
	struct group_by by;
	assert_true(analysis_run(captured, NULL) && group_by_parse("type", &by, NULL));
	OWNED(census) census = group_by_run(&by, captured, NULL);
	size_t found = 0;
	for (size_t i = 0; i < census->rows->len; i++)
		found += g_strv_contains(keys, census_row(census, i)->key);
	return !keys[found] && !notes_gravest(captured->notes, NOTE_PARTIAL);
}

static void seed(GPtrArray *seeds)
{
	testing_need_program("/usr/bin/python3");
	struct process *target = process_start(ARGS("/usr/bin/python3", "-ISuc", program), NULL);
	process_await_line(target, "ready");
	struct analysis *captured = ledger_analyse(target);
	process_expect(target, 0);
	heap_fuzz_shrink(captured, has_every_kind_of_object);
	heap_fuzz_seed(captured, seeds);
}

FUZZ_TEST(a_damaged_python_heap_gives_only_objects_that_are_there, .seed = seed,
	  .feed = heap_fuzz_feed, .rounds = 100)
