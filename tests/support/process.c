#include "tests/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 120 * 1000
};

static void close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void process_destroy(void *data)
{
	struct process *process = data;
	/* It stays a zombie until here, so that its id and its group's are still its own. */
	if (process->pid > 0) {
		kill(-process->pid, SIGKILL);
		kill(process->pid, SIGKILL);
		waitpid(process->pid, NULL, 0);
	}
	close_once(&process->input);
	close_once(&process->output);
	close_once(&process->errors);
	g_string_free(process->out, TRUE);
	g_string_free(process->err, TRUE);
	g_free(process);
}

static void set_up_child(void *data G_GNUC_UNUSED)
{
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	/* A test may inherit these as ignored, from a shell that ran it in the background. */
	signal(SIGPIPE, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	signal(SIGQUIT, SIG_DFL);
}

struct process *process_start(const char *const *command, const char *const *environment)
{
	g_auto(GStrv) variables = g_get_environ();
	for (; environment && *environment; environment++) {
		g_auto(GStrv) pair = g_strsplit(*environment, "=", 2);
		variables = g_environ_setenv(variables, pair[0], pair[1], TRUE);
	}
	struct process *process = g_new0(struct process, 1);
	process->input = process->output = process->errors = -1;
	process->out = g_string_new(NULL);
	process->err = g_string_new(NULL);
	testing_defer(process_destroy, process);

	g_autoptr(GError) error = NULL;
	g_spawn_async_with_pipes(NULL, (char **)command, variables,
				 G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH |
					 G_SPAWN_CLOEXEC_PIPES,
				 set_up_child, NULL, &process->pid, &process->input,
				 &process->output, &process->errors, &error);
	assert_no_error(error);
	process->pid_text = testing_format("%d", process->pid);
	return process;
}

static struct process *start_built(const char *path, const char *const *arguments,
				   const char *const *environment)
{
	g_autoptr(GPtrArray) command = g_ptr_array_new();
	g_ptr_array_add(command, (char *)testing_built(path));
	for (; arguments && *arguments; arguments++)
		g_ptr_array_add(command, (char *)*arguments);
	g_ptr_array_add(command, NULL);
	return process_start((const char *const *)command->pdata, environment);
}

struct process *process_start_target(const char *name, const char *const *arguments,
				     const char *const *environment)
{
	struct process *process =
		start_built(testing_format("tests/targets/%s", name), arguments, environment);
	process_await_line(process, "ready");
	return process;
}

struct process *process_start_heapcensus(const char *const *arguments)
{
	return start_built("heapcensus", arguments, NULL);
}

const char *const *process_preload(const char *socket_path)
{
	const char **environment = testing_defer(g_free, g_new0(const char *, 3));
	environment[0] = testing_format("LD_PRELOAD=%s", testing_built(".libs/libheapcensus.so"));
	environment[1] = testing_format("HEAPCENSUS_SOCKET=%s", socket_path);
	return environment;
}

static void take_output(const struct pollfd *polled, int *fd, GString *text)
{
	if (!polled->revents)
		return;
	char bytes[16384];
	ssize_t size = read(*fd, bytes, sizeof(bytes));
	if (size > 0)
		g_string_append_len(text, bytes, size);
	else if (size == 0 || errno != EINTR)
		close_once(fd);
}

/* Waits for output, or for `other_fd`. False if only that one is ready. */
static bool await_output(struct process *process, int other_fd, const char *awaited)
{
	struct pollfd fds[] = {
		{process->output, POLLIN, 0}, {process->errors, POLLIN, 0}, {other_fd, POLLIN, 0}};
	if (TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), PATIENCE_MS)) <= 0)
		testing_fail("waited in vain for %s; its errors so far:\n%s", awaited,
			     process->err->str);
	take_output(&fds[0], &process->output, process->out);
	take_output(&fds[1], &process->errors, process->err);
	return fds[0].revents || fds[1].revents;
}

void process_write_line(struct process *process, const char *line)
{
	const char *text = testing_format("%s\n", line);
	assert_int_equal(write(process->input, text, strlen(text)), strlen(text));
}

const char *process_read_line(struct process *process)
{
	for (;;) {
		const char *start = process->out->str + process->out_read;
		const char *end = strchr(start, '\n');
		if (end) {
			process->out_read += end + 1 - start;
			return testing_defer(g_free, g_strndup(start, end - start));
		}
		if (process->output < 0)
			testing_fail("the output ended; its errors:\n%s", process->err->str);
		await_output(process, -1, "a line");
	}
}

const char *process_await_line(struct process *process, const char *prefix)
{
	for (;;) {
		const char *line = process_read_line(process);
		if (g_str_has_prefix(line, prefix))
			return line + strlen(prefix);
	}
}

void process_await_error(struct process *process, const char *text)
{
	while (!strstr(process->err->str, text)) {
		if (process->errors < 0)
			assert_contains(process->err->str, text);
		await_output(process, -1, text);
	}
}

void process_signal(struct process *process, int signal)
{
	assert_true(process->pid > 0);
	assert_int_equal(kill(process->pid, signal), 0);
}

struct process *process_finish(struct process *process)
{
	if (process->ended)
		return process;
	close_once(&process->input);
	/* Not until the streams close: its children may hold them open. */
	int pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	assert_true(pidfd >= 0);
	while (await_output(process, pidfd, "the process to end"))
		;
	close(pidfd);
	siginfo_t info = {0};
	assert_int_equal(waitid(P_PID, process->pid, &info, WEXITED | WNOWAIT), 0);
	process->status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
	process->ended = true;
	return process;
}

struct process *process_expect(struct process *process, int status)
{
	if (process_finish(process)->status != status)
		testing_fail("status %d, not %d; its errors:\n%s", process->status, status,
			     process->err->str);
	return process;
}

void assert_refused(struct process *process, int status, const char *text)
{
	const char *errors = process_expect(process, status)->err->str;
	assert_contains(errors, text);
	if (strchr(errors, '\n') != errors + strlen(errors) - 1)
		testing_fail("not one line:\n%s", errors);
	assert_string_equal(process->out->str, "");
}
