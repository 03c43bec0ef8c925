#include "tests/support/reach.h"

#include <stdlib.h>
#include <string.h>

const char *reach_output(struct process *process)
{
	return process_expect(process, 0)->out->str;
}

const char *reach_shell(const char *script, const char *const *arguments)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "sh", "-ec", script, "sh", NULL);
	g_strv_builder_addv(builder, (const char **)arguments);
	g_auto(GStrv) command = g_strv_builder_end(builder);
	return reach_output(process_start((const char *const *)command, NULL));
}

uint64_t reach_wakeups(const struct process *process)
{
	static const char label[] = "\nvoluntary_ctxt_switches:";
	const char *status;
	while (!strstr(status = testing_read_file(testing_format("/proc/%d/status", process->pid)),
		       "(sleeping)"))
		g_usleep(1000);
	return g_ascii_strtoull(strstr(status, label) + strlen(label), NULL, 10);
}

const char *reach_relay_port(struct process *relay)
{
	process_await_error(relay, "relaying ");
	const char *line = strstr(relay->err->str, "relaying ");
	const char *port = memrchr(line, ':', strcspn(line, "\n"));
	return testing_format("%d", atoi(port + 1));
}
