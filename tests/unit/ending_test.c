#include "cli/ending.h"
#include "tests/support/testing.h"

static const char *cause_of(struct source_ending target)
{
	json_auto_t *ended = ending_to_json(&(struct ending){ENDING_TARGET, .target = target}, 0);
	return testing_format("%s", json_string_value(json_object_get(ended, "cause")));
}

TEST(an_oom_kill_is_told_from_other_ends)
{
	assert_string_equal(cause_of((struct source_ending){.signal = 9, .out_of_memory = true}),
			    "out_of_memory");
	assert_string_equal(cause_of((struct source_ending){.signal = 9}), "target_killed");
	assert_string_equal(cause_of((struct source_ending){.exited = true}), "target_exited");
	assert_string_equal(cause_of((struct source_ending){0}), "target_ended");
}
