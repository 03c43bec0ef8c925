/* No census changes a byte that is in use on a stack. HEAPCENSUS_TEST_CENSUSES sets how many. */
#include <stdlib.h>

#include "tests/support/talker.h"

static void take_censuses(enum stub_kind kind, const char *place, const char *fill,
			  Wire__Method expected)
{
	const char *wanted = getenv("HEAPCENSUS_TEST_CENSUSES");
	struct subject subject = subject_start(kind, "stacks", ARGS(place, fill));
	AWAIT(subject_state(subject.pid) == (g_str_equal(place, "ended") ? 'Z' : 'S'));
	uint64_t stack_size = 0;
	/* Each from a new stub, which cannot know where the one before it wrote. */
	for (long left = wanted ? strtol(wanted, NULL, 10) : 4; left > 0; left--) {
		struct talker *talker = talker_open(subject);
		const Wire__CaptureStart *start = talker_capture(talker, METHOD(AUTO))->start;
		assert_int_equal(start->method, expected);
		uint64_t size = 0;
		for (size_t i = 0; i < start->n_mappings; i++)
			if (g_str_equal(start->mappings[i]->path, "[stack]"))
				size = start->mappings[i]->end - start->mappings[i]->start;
		stack_size = stack_size ?: size;
		assert_true(size > 0 && size == stack_size);
		talker_settle(talker);
		talker_close(talker);
	}
	assert_int_equal(subject_children(subject.pid).zombies, 0);
	process_expect(subject.process, 0);
}

static void take_censuses_of_both(enum stub_kind kind, const char *place, Wire__Method expected)
{
	take_censuses(kind, place, "filled", expected);
	take_censuses(kind, place, "untouched", expected);
}

TEST_BOTH_STUBS(main_on_its_own_stack)
{
	take_censuses_of_both(kind, "own", METHOD(FORK));
}

TEST_BOTH_STUBS(main_on_a_coroutine_inside_its_stack)
{
	take_censuses_of_both(kind, "coroutine", METHOD(FORK));
}

TEST_BOTH_STUBS(main_on_a_signal_stack_inside_its_stack)
{
	take_censuses_of_both(kind, "signal", kind == INSIDE ? METHOD(FORK) : METHOD(COPY));
}

TEST_BOTH_STUBS(main_has_ended)
{
	take_censuses_of_both(kind, "ended", METHOD(FORK));
}
