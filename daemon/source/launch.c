#include "source/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/rendezvous.h"
#include "source/client.h"
#include "source/link/installation.h"
#include "source/link/local.h"
#include "source/service.h"

enum {
	STATUS_OUR_FAILURE = 125,
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
	/* Leaves room for our own names in a socket's address. */
	MAX_TEMPORARY_PATH = 64,
};

/* LD_PRELOAD has no way to quote these. */
#define UNQUOTABLE " :$"

struct launch {
	pid_t pid;
	char *name;
	int report;                       /* gives the errno of an exec that failed */
	char *socket_path, *library_link; /* each in a folder of its own; NULL from outside */
};

static GQuark exec_errors(void)
{
	return g_quark_from_static_string("heapcensus-exec");
}

int launch_failure_status(const GError *error)
{
	return error->domain == exec_errors() ? error->code : STATUS_OUR_FAILURE;
}

static char *path_in_new_folder(const char *name, GError **error)
{
	const char *parent = g_get_tmp_dir();
	if (strlen(parent) > MAX_TEMPORARY_PATH || !g_path_is_absolute(parent) ||
	    strpbrk(parent, UNQUOTABLE "%"))
		parent = "/tmp";
	g_autofree char *folder = g_build_filename(parent, "heapcensus-run-XXXXXX", NULL);
	if (g_mkdtemp(folder))
		return g_build_filename(folder, name, NULL);
	error_set(
		error, ERROR_FAILED,
		"cannot make a folder in %s for the stub's socket: %s; set TMPDIR, or use --outside",
		parent, g_strerror(errno));
	return NULL;
}

static bool add_preload(struct launch *launch, GStrv *environment, GError **error)
{
	g_autofree char *library = installation_inside_stub(error);
	if (!library || !(launch->socket_path = path_in_new_folder("stub", error)))
		return false;
	if (strpbrk(library, UNQUOTABLE)) {
		if (!(launch->library_link = path_in_new_folder("libheapcensus.so", error)))
			return false;
		if (symlink(library, launch->library_link) != 0)
			return error_set_errno(error, "cannot make %s", launch->library_link);
	}
	/* Last, since an allocator or a sanitizer that the user preloads has to come first. */
	const char *theirs = g_environ_getenv(*environment, "LD_PRELOAD") ?: "";
	g_autofree char *preload =
		g_strconcat(theirs, *theirs ? ":" : "", launch->library_link ?: library, NULL);
	*environment = g_environ_setenv(*environment, "LD_PRELOAD", preload, TRUE);
	*environment = g_environ_setenv(*environment, RENDEZVOUS_SOCKET_VARIABLE,
					launch->socket_path, TRUE);
	/* With room for the id, which only the child knows in time. */
	*environment = g_environ_setenv(*environment, RENDEZVOUS_RUN_VARIABLE, "0000000000", TRUE);
	return true;
}

static bool is_static(const char *name)
{
	g_autofree char *path = g_find_program_in_path(name);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool has_interpreter = false;
	int count = 0;
	for (GElf_Phdr segment; gelf_getphdr(elf, count, &segment); count++)
		has_interpreter = has_interpreter || segment.p_type == PT_INTERP;
	elf_end(elf);
	close(fd);
	return count > 0 && !has_interpreter;
}

/*
 * Runs in the child, and execs the command. `own_pid` is the place in the environment for its id,
 * which the inside stub reads. If that is NULL, the child first stops, for the outside stub.
 */
static G_GNUC_NORETURN void become(char **command, GStrv environment, char *own_pid, int report)
{
	/* Under Yama, this lets the outside stub in: it is our parent's other child. */
	prctl(PR_SET_PTRACER, getppid());
	sigset_t none;
	sigemptyset(&none);
	signal(SIGPIPE, SIG_DFL);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (own_pid)
		snprintf(own_pid, strlen(own_pid) + 1, "%d", getpid());
	else
		kill(getpid(), SIGSTOP);
	execvpe(command[0], command, environment);
	int failure = errno;
	(void)!write(report, &failure, sizeof(failure));
	_exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE);
}

static bool is_on_path(const char *name)
{
	g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "", ":", -1);
	for (char **folder = folders; *folder; folder++) {
		g_autofree char *path = g_build_filename(*folder, name, NULL);
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return true;
	}
	return false;
}

static bool cannot_run(const struct launch *launch, int failure, GError **error)
{
	/* Unlike a shell, execvp() blames the rights if any folder of the PATH is closed. */
	if (failure == EACCES && !strchr(launch->name, '/') && !is_on_path(launch->name))
		failure = ENOENT;
	bool missing = failure == ENOENT;
	g_set_error(error, exec_errors(), missing ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE,
		    "cannot run %s: %s; check %s", launch->name, g_strerror(failure),
		    missing ? "its name and the PATH"
			    : "that it is a program that you may execute");
	return false;
}

/* Waits for the exec. */
static bool check_exec(const struct launch *launch, GError **error)
{
	int failure = 0;
	(void)!TEMP_FAILURE_RETRY(read(launch->report, &failure, sizeof(failure)));
	return !failure || cannot_run(launch, failure, error);
}

static bool start(struct launch *launch, char **command, GStrv environment, GError **error)
{
	char *own_pid = launch->socket_path
				? (char *)g_environ_getenv(environment, RENDEZVOUS_RUN_VARIABLE)
				: NULL;
	int report[2];
	if (pipe2(report, O_CLOEXEC) != 0)
		return error_set_errno(error, "cannot start %s", command[0]);
	launch->report = report[0];
	launch->pid = fork();
	if (launch->pid == 0)
		become(command, environment, own_pid, report[1]);
	if (launch->pid < 0)
		error_set_errno(error, "cannot start %s", command[0]);
	close(report[1]);
	if (launch->pid < 0)
		return false;
	if (own_pid && check_exec(launch, error))
		return true;
	/* Either it has failed, or it stops itself. */
	TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, own_pid ? 0 : WUNTRACED));
	return !own_pid;
}

struct launch *launch_start(char **command, bool outside, GError **error)
{
	struct launch *launch = g_new(struct launch, 1);
	*launch = (struct launch){.name = g_strdup(command[0]), .report = -1};
	g_auto(GStrv) environment = g_get_environ();
	bool started =
		(outside || is_static(command[0]) || add_preload(launch, &environment, error)) &&
		start(launch, command, environment, error);
	if (!started)
		g_clear_pointer(&launch, launch_destroy);
	return launch;
}

void launch_destroy(struct launch *launch)
{
	if (launch->socket_path)
		local_remove_with_folder(launch->socket_path);
	if (launch->library_link)
		local_remove_with_folder(launch->library_link);
	if (launch->report >= 0)
		close(launch->report);
	g_free(launch->socket_path);
	g_free(launch->library_link);
	g_free(launch->name);
	g_free(launch);
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

void launch_let_go(struct launch *launch)
{
	if (launch->socket_path)
		local_remove_with_folder(launch->socket_path);
	else if (launch->pid > 0)
		kill(launch->pid, SIGCONT);
}

struct source *source_open_launched(struct launch *launch, const struct source_options *options,
				    GError **error)
{
	struct process_id process;
	struct source *source = NULL;
	g_autoptr(GError) cause = NULL, exec_failure = NULL;
	if (processes_identify(launch->pid, &process, &cause))
		source = (options->tree ? service_open_tree : client_open)(
			local_route_to_launched(process, launch->socket_path, options), options,
			&cause);
	if (source)
		return source;
	launch_let_go(launch);
	if (!check_exec(launch, &exec_failure))
		error_set(error, ERROR_TARGET_GONE, "%s", exec_failure->message);
	else if (error_is(cause, ERROR_TARGET_GONE))
		error_set(error, ERROR_TARGET_GONE,
			  "the command ended before a stub could reach it");
	else
		g_propagate_error(error, g_steal_pointer(&cause));
	return NULL;
}
