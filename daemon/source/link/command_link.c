#include "source/link/command_link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	/* The most that Linux lets any user ask for, by default. */
	PIPE_CAPACITY = 1 << 20,
	LEAVING_US = 2 * G_USEC_PER_SEC,
	LAST_WORDS_US = G_USEC_PER_SEC / 2,
	LAST_WORDS_SIZE = 400,
};

struct command_link {
	struct link link;
	char *name;
	pid_t pid; /* 0 once it is reaped */
	int status;
	int errors; /* a memory file: its standard error */
};

static bool await_end(struct command_link *command, gint64 patience_us)
{
	gint64 start = g_get_monotonic_time();
	while (command->pid > 0 && waitpid(command->pid, &command->status, WNOHANG) == 0) {
		gint64 waited = g_get_monotonic_time() - start;
		if (waited > patience_us)
			return false;
		g_usleep(100 + waited / 8);
	}
	command->pid = 0;
	return true;
}

static char *last_words(const struct command_link *command)
{
	char text[LAST_WORDS_SIZE + 1] = "";
	off_t from = MAX(lseek(command->errors, 0, SEEK_END) - LAST_WORDS_SIZE, 0);
	if (pread(command->errors, text, LAST_WORDS_SIZE, from) < 0)
		return g_strdup("");
	const char *line = strrchr(g_strchomp(text), '\n');
	return g_strdup(line ? line + 1 : text);
}

static ssize_t explain(struct command_link *command, ssize_t result, GError **error)
{
	if (result >= 0 || !command->link.hung_up || !await_end(command, LAST_WORDS_US))
		return result;
	g_autofree char *words = last_words(command);
	bool killed = WIFSIGNALED(command->status);
	g_clear_error(error);
	error_set(error, ERROR_LINK_LOST, "%s %s %d%s%s", command->name,
		  killed ? "was killed by signal" : "ended with status",
		  killed ? WTERMSIG(command->status) : WEXITSTATUS(command->status),
		  *words ? ": " : "", words);
	return result;
}

static ssize_t read_output(struct link *link, void *into, size_t size, GError **error)
{
	return explain((struct command_link *)link, link_read_fd(link, into, size, error), error);
}

static ssize_t write_input(struct link *link, const void *bytes, size_t size, GError **error)
{
	return explain((struct command_link *)link, link_write_fd(link, bytes, size, error), error);
}

/* A stub leaves when its streams close, and first tidies up in the target, so it is given time. */
static void release(struct link *link)
{
	struct command_link *command = (struct command_link *)link;
	link_close_fds(link);
	/* SIGTERM first, as sudo passes that on. */
	static const int signals[] = {SIGTERM, SIGKILL};
	for (size_t i = 0; i < G_N_ELEMENTS(signals) && !await_end(command, LEAVING_US); i++)
		kill(command->pid, signals[i]);
	await_end(command, LEAVING_US);
	close(command->errors);
	g_free(command->name);
}

static const struct link_kind command_kind = {read_output, write_input, release, .is_plain = true};

/* Returns an errno value. */
static int spawn(pid_t *pid, const char *const *command, enum command_terminal terminal,
		 const int streams[3])
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);

	posix_spawnattr_t attributes;
	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
					 (terminal == COMMAND_APART ? POSIX_SPAWN_SETPGROUP : 0));

	int failure =
		posix_spawnp(pid, command[0], &actions, &attributes, (char **)command, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

struct link *command_link_start(const char *const *command, enum command_terminal terminal,
				GError **error)
{
	/* Requests go by a socket, which raises no SIGPIPE; pages by a pipe, which is faster. */
	int input[2] = {-1, -1}, output[2] = {-1, -1};
	int errors = memfd_create("errors", MFD_CLOEXEC);
	bool ready = errors >= 0 && pipe2(output, O_CLOEXEC) == 0 &&
		     socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) == 0;
	int failure = ready ? 0 : errno;
	pid_t pid = 0;
	if (ready) {
		fcntl(output[0], F_SETPIPE_SZ, PIPE_CAPACITY);
		failure = spawn(&pid, command, terminal, (int[]){input[0], output[1], errors});
	}
	close(input[0]);
	close(output[1]);

	struct command_link *started = g_new0(struct command_link, 1);
	link_init(&started->link, &command_kind, output[0], input[1]);
	started->name = g_path_get_basename(command[0]);
	started->pid = failure ? 0 : pid;
	started->errors = errors;
	if (!failure)
		return &started->link;
	link_destroy(&started->link);
	error_set(error, ERROR_FAILED, "cannot start %s: %s", command[0], g_strerror(failure));
	return NULL;
}
