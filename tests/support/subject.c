#include "tests/support/subject.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct subject subject_start(enum stub_kind kind, const char *name, const char *const *arguments)
{
	static unsigned count;
	const char *socket =
		kind == INSIDE ? testing_scratch(testing_format("stub%u", count++)) : NULL;
	struct process *process =
		process_start_target(name, arguments, socket ? process_preload(socket) : NULL);
	return (struct subject){process, process->pid, socket};
}

long subject_answer(struct subject subject)
{
	return strtol(process_await_line(subject.process, "= "), NULL, 10);
}

long subject_ask(struct subject subject, const char *line)
{
	/* If it has ended, waiting for the answer shows its last words. */
	(void)!write(subject.process->input, testing_format("%s\n", line), strlen(line) + 1);
	return subject_answer(subject);
}

void subject_finish(struct subject subject)
{
	subject_ask(subject, "pid");
	struct children children;
	AWAIT((children = subject_children(subject.pid), !children.living && !children.zombies));
	AWAIT(!subject_figure(subject.pid, "status", "TracerPid:"));
	process_expect(subject.process, 0);
}

static char *read_field(pid_t pid, const char *file, const char *field)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
	g_autofree char *start = g_strconcat("\n", field, NULL);
	g_autofree char *text = NULL;
	const char *line =
		g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, start) : NULL;
	return g_strchug(g_strdup(line ? line + strlen(start) : ""));
}

uint64_t subject_figure(pid_t pid, const char *file, const char *field)
{
	g_autofree char *value = read_field(pid, file, field);
	return strtoull(value, NULL, 10);
}

char subject_state(pid_t pid)
{
	g_autofree char *value = read_field(pid, "status", "State:");
	return value[0];
}

struct children subject_children(pid_t pid)
{
	struct children children = {0};
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	for (const char *name; (name = g_dir_read_name(processes));) {
		pid_t other = (pid_t)strtol(name, NULL, 10);
		if (other <= 0 || subject_figure(other, "status", "PPid:") != (uint64_t)pid)
			continue;
		if (subject_state(other) == 'Z') {
			children.zombies++;
			continue;
		}
		struct children below = subject_children(other);
		children.living += 1 + below.living;
		children.zombies += below.zombies;
		children.last_living = below.living ? below.last_living : other;
	}
	return children;
}

void subject_need_root(void)
{
	if (geteuid() != 0)
		testing_skip("it needs root");
}
