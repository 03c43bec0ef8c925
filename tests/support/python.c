#include "tests/support/python.h"

#include "tests/support/run_folder.h"

const char *python_under_test(void)
{
	return g_getenv("HEAPCENSUS_PYTHON") ?: DEBIAN_PYTHON;
}

const char *python_evaluate(const char *expression)
{
	testing_need_program(python_under_test());
	const char *program = testing_format("import sys; print(%s)", expression);
	return process_read_line(process_start(ARGS(python_under_test(), "-Bc", program), NULL));
}

struct process *python_start(const char *python, const char *script, const char *argument,
			     const char *const *environment)
{
	testing_need_program(python);
	struct process *process = process_start(
		ARGS(python, "-B", testing_source(testing_format("tests/targets/%s", script)),
		     argument),
		environment);
	process_await_line(process, "ready");
	return process;
}

const struct table *python_census(const struct process *target, const char *by)
{
	return table_parse(process_expect(heapcensus("census", target->pid_text, PATIENTLY,
						     "--format", "csv", "--by", by),
					  0)
				   ->out->str);
}

const char *python_why(const struct process *target, const char *key)
{
	return process_expect(heapcensus("why", target->pid_text, key, PATIENTLY), 0)->out->str;
}
