#include "tests/support/go.h"

const char *go_program(const char *name, const char *suffix)
{
	return testing_prepared(
		testing_format("%s/%s%s", g_getenv("HEAPCENSUS_GO") ?: "go", name, suffix));
}

struct subject go_start(const char *path, const char *argument)
{
	struct process *process = process_start(ARGS(path, argument), NULL);
	process_await_line(process, "ready");
	return (struct subject){process, process->pid, NULL};
}
