#include "tests/support/run_folder.h"

#include <stdlib.h>
#include <string.h>

const char *run_folder(void)
{
	return testing_scratch("out");
}

const char *run_folder_file(const char *name)
{
	return testing_format("%s/%s", run_folder(), name);
}

const struct table *run_folder_table(const char *name)
{
	return table_read(run_folder_file(name));
}

const char *run_folder_fact(const char *path)
{
	json_auto_t *description = json_load_file(run_folder_file("run.json"), 0, NULL);
	g_auto(GStrv) names = g_strsplit(path, ".", -1);
	json_t *value = description;
	for (char **name = names; *name; name++)
		value = json_object_get(value, *name);
	if (!value)
		testing_fail("run.json has no %s", path);
	return testing_defer(free, json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)));
}

void run_folder_await_anew(struct process *daemon, const char *text)
{
	g_string_truncate(daemon->err, 0);
	process_await_error(daemon, text);
}

void grower_do(struct process *grower, const char *command)
{
	process_write_line(grower, command);
	assert_string_equal(process_read_line(grower), "done");
}
