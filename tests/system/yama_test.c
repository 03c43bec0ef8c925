/* With Yama at 1, an ordinary user may trace only descendants, and processes that allow it. */
#include <unistd.h>

#include "tests/support/subject.h"

/* The tests' processes allow any tracer. A child of one does not, so the shell forks the puppet. */
static struct subject start_protected(const char *const *preload)
{
	const char *scope = "/proc/sys/kernel/yama/ptrace_scope";
	if (geteuid() == 0 || access(scope, F_OK) != 0 || testing_read_file(scope)[0] != '1')
		testing_skip("it needs Yama at 1, and a user who is not root");
	struct subject puppet = {
		.process = process_start(ARGS("sh", "-c", "env \"$@\" \"$0\" 'fill 8'; exit $?",
					      testing_built("tests/targets/puppet"),
					      preload ? preload[0] : NULL,
					      preload ? preload[1] : NULL),
					 NULL)};
	process_await_line(puppet.process, "ready");
	puppet.pid = (pid_t)subject_ask(puppet, "pid");
	return puppet;
}

TEST(attaching_from_outside_is_refused_with_the_ways_out)
{
	struct subject puppet = start_protected(NULL);
	const struct process *census = census_patiently(testing_format("%d", puppet.pid));
	assert_in_range(census->status, 1, 4);
	assert_contains(census->err->str, "kernel.yama.ptrace_scope is 1");
	assert_contains(census->err->str, "heapcensus run");
	subject_finish(puppet);
}

TEST(the_library_lets_its_own_helper_in)
{
	const char *socket = testing_scratch("stub");
	struct subject puppet = start_protected(process_preload(socket));
	for (int i = 0; i < 2; i++)
		assert_contains(process_expect(census_patiently(socket), 0)->out->str, "(fork)");
	subject_finish(puppet);
}
