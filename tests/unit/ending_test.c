#include "report/folder/run_file.h"
#include "tests/support/testing.h"

static const char *cause_of(struct source_ending target)
{
	struct run *run = testing_defer((GDestroyNotify)run_destroy, run_create());
	run->ending = (struct ending){ENDING_TARGET, .target = target};
	json_auto_t *document = json_object();
	run_file_add_run(document, run, json_null());
	const json_t *ended = json_object_get(document, "ended");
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
