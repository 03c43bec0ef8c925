#include "source/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "source/client.h"
#include "source/installation.h"
#include "source/local.h"

enum {
	STATUS_OUR_FAILURE = 125,
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
	/* Leaves room for our own names in a socket's address. */
	MAX_TEMPORARY_PATH = 64,
};

#define RUN_VARIABLE "HEAPCENSUS_RUN"

struct launch {
	pid_t pid;
	char *folder, *socket_path, *library_link; /* NULL from outside */
};

static GQuark exec_errors(void)
{
	return g_quark_from_static_string("heapcensus-exec");
}

int launch_failure_status(const GError *error)
{
	return error->domain == exec_errors() ? error->code : STATUS_OUR_FAILURE;
}

static bool make_folder(struct launch *launch, GError **error)
{
	const char *parent = g_get_tmp_dir();
	if (strlen(parent) > MAX_TEMPORARY_PATH || !g_path_is_absolute(parent))
		parent = "/tmp";
	g_autofree char *folder = g_build_filename(parent, "heapcensus-XXXXXX", NULL);
	if (!g_mkdtemp(folder))
		return error_set(
			error, ERROR_FAILED,
			"cannot make a folder in %s for the stub's socket: %s; set TMPDIR, "
			"or use --outside",
			parent, g_strerror(errno));
	launch->socket_path = g_build_filename(folder, "stub", NULL);
	launch->folder = g_steal_pointer(&folder);
	return true;
}

static bool add_preload(struct launch *launch, GStrv *environment, GError **error)
{
	g_autofree char *library = installation_inside_stub(error);
	if (!library || !make_folder(launch, error))
		return false;
	/* LD_PRELOAD has no way to quote these. */
	if (strpbrk(library, " :$")) {
		launch->library_link = g_build_filename(launch->folder, "libheapcensus.so", NULL);
		if (symlink(library, launch->library_link) != 0)
			return error_set_errno(error, "cannot make %s", launch->library_link);
	}
	/* Last, since an allocator or a sanitizer that the user preloads has to come first. */
	const char *theirs = g_environ_getenv(*environment, "LD_PRELOAD") ?: "";
	g_autofree char *preload =
		g_strconcat(theirs, *theirs ? ":" : "", launch->library_link ?: library, NULL);
	*environment = g_environ_setenv(*environment, "LD_PRELOAD", preload, TRUE);
	*environment =
		g_environ_setenv(*environment, "HEAPCENSUS_SOCKET", launch->socket_path, TRUE);
	/* With room for the id, which only the child knows in time. */
	*environment = g_environ_setenv(*environment, RUN_VARIABLE, "0000000000", TRUE);
	return true;
}

static G_GNUC_NORETURN void become(char **command, GStrv environment, char *own_pid, int report)
{
	if (own_pid)
		snprintf(own_pid, strlen(own_pid) + 1, "%d", getpid());
	/* Under Yama, this lets the outside stub in: it is our parent's other child. */
	prctl(PR_SET_PTRACER, getppid());
	sigset_t none;
	sigemptyset(&none);
	signal(SIGPIPE, SIG_DFL);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvpe(command[0], command, environment);
	int failure = errno;
	(void)!write(report, &failure, sizeof(failure));
	_exit(STATUS_OUR_FAILURE);
}

static bool start(struct launch *launch, char **command, GStrv environment, GError **error)
{
	char *own_pid = launch->folder ? (char *)g_environ_getenv(environment, RUN_VARIABLE) : NULL;
	int report[2];
	if (pipe2(report, O_CLOEXEC) != 0)
		return error_set_errno(error, "cannot start %s", command[0]);
	launch->pid = fork();
	if (launch->pid == 0)
		become(command, environment, own_pid, report[1]);
	int failure = launch->pid < 0 ? errno : 0;
	close(report[1]);
	(void)!TEMP_FAILURE_RETRY(read(report[0], &failure, sizeof(failure)));
	close(report[0]);
	if (!failure)
		return true;
	if (launch->pid < 0)
		return error_set(error, ERROR_FAILED, "cannot start %s: %s", command[0],
				 g_strerror(failure));
	TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	bool missing = failure == ENOENT;
	g_set_error(error, exec_errors(), missing ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE,
		    "cannot run %s: %s; check %s", command[0], g_strerror(failure),
		    missing ? "its name and the PATH"
			    : "that it is a program that you may execute");
	return false;
}

struct launch *launch_start(char **command, bool outside, GError **error)
{
	OWNED(launch) launch = g_new0(struct launch, 1);
	g_auto(GStrv) environment = g_get_environ();
	bool started = (outside || add_preload(launch, &environment, error)) &&
		       start(launch, command, environment, error);
	return started ? g_steal_pointer(&launch) : NULL;
}

void launch_destroy(struct launch *launch)
{
	char *paths[] = {launch->socket_path, launch->library_link, launch->folder};
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		if (paths[i])
			remove(paths[i]);
		g_free(paths[i]);
	}
	g_free(launch);
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

struct source *source_open_launched(struct launch *launch, const struct source_options *options,
				    GError **error)
{
	struct process_id process;
	if (!processes_identify(launch->pid, &process, NULL)) {
		error_set(error, ERROR_TARGET_GONE,
			  "the command ended before a stub could reach it");
		return NULL;
	}
	return client_open(local_route_to_launched(process, launch->socket_path, options), options,
			   error);
}
