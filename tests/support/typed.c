#include "tests/support/typed.h"

const char *typed_path(const char *name)
{
	testing_need_program(testing_built("typed/gcc/server"));
	return testing_built(testing_format("typed/%s", name));
}

const char *typed_record(void)
{
	return testing_scratch("record");
}

struct process *typed_start(const char *path)
{
	struct process *process = process_start(ARGS(path, typed_record()), NULL);
	process_await_line(process, "ready");
	return process;
}
