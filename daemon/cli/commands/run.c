#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/text/census_table.h"
#include "report/text/message.h"
#include "run/conclusion.h"
#include "run/loop.h"
#include "source/launch.h"

/* 0 once the id may be another process's. */
static volatile sig_atomic_t command_pid;

static void pass_on(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	int saved_errno = errno;
	pid_t pid = command_pid;
	/* The terminal signals the whole process group, so the command has those already. */
	bool has_it = info->si_code == SI_KERNEL && number != SIGHUP && getpgid(pid) == getpgrp();
	if (pid > 0 && !has_it && info->si_pid != pid)
		kill(pid, number);
	errno = saved_errno;
}

static void pass_signals_to(pid_t pid)
{
	static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
	struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
	command_pid = pid;
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

/* Waits for the command's end, notes it, and returns its status as a shell would. */
static int reap(pid_t pid, struct source_ending *ending)
{
	siginfo_t info = {0};
	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT));
	command_pid = 0;
	waitpid(pid, NULL, 0);
	ending->exited = info.si_code == CLD_EXITED;
	*(ending->exited ? &ending->exit_code : &ending->signal) = (unsigned)info.si_status;
	return ending->exited ? info.si_status : STATUS_SIGNALLED + info.si_status;
}

static struct recorder *record(const struct run_options *options, const char *name, pid_t pid,
			       GError **error)
{
	return recorder_create(
		options,
		&(struct source_process){pid, (char *)name, .is_service = options->source.tree},
		error);
}

/* The folder's name needs the command's id, yet a bad folder or port must not let it start. */
static bool rehearse(const struct run_options *options, const char *name, GError **error)
{
	OWNED(recorder) recorder = record(options, name, getpid(), error);
	return recorder;
}

static int fail_beside(pid_t pid, const GError *failure)
{
	bool is_gone = error_is(failure, ERROR_TARGET_GONE);
	message_say("%s%s", failure->message, is_gone ? "" : " (the command runs on, unwatched)");
	int status = reap(pid, &(struct source_ending){0});
	return is_gone ? status : STATUS_RUN_FAILED;
}

static int watch(const struct options *options, struct launch *launch, struct sampler *sampler,
		 const char *name, GError **error)
{

	pid_t pid = launch_pid(launch);
	g_autoptr(GError) failure = NULL;
	OWNED(recorder) recorder = record(sampler->options, name, pid, &failure);
	struct source *source =
		recorder ? source_open_launched(launch, &sampler->source_options, &failure) : NULL;
	if (!recorder)
		launch_let_go(launch);
	if (!source)
		return fail_beside(pid, failure);
	OWNED(live_view)
	view = live_view_create(options_top(options, CENSUS_TABLE_DEFAULT_TOP), true);
	sampler_start(sampler, source, recorder);

	struct ending ending = loop_run(sampler, view, pid);
	int status = reap(pid, &ending.target);
	bool is_written = conclusion_write(recorder, view, &ending, STDERR_FILENO, error);
	return is_written && ending.cause != ENDING_ERROR ? status : STATUS_RUN_FAILED;
}

static int run(const struct options *options, GError **error)
{
	g_autofree char *name = g_path_get_basename(options->arguments[0]);
	const struct run_options asked = options_for_run(options, FOR_RUN);
	json_auto_t *as_given G_GNUC_UNUSED = asked.as_given;
	OWNED(sampler) sampler = sampler_create(&asked, error);
	if (!sampler || !rehearse(&asked, name, error))
		return STATUS_RUN_FAILED;
	/* If this were ignored, the command's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	OWNED(launch) launch = launch_start(options->arguments, options->outside, error);
	if (!launch)
		return launch_failure_status(*error);
	pass_signals_to(launch_pid(launch));
	return watch(options, launch, sampler, name, error);
}

const struct command run_command = {
	.name = "run",
	.bit = FOR_RUN,
	.arguments = "-- COMMAND...",
	.min_arguments = 1,
	.max_arguments = G_MAXUINT,
	.summary = "start a command and watch it, from before main until it exits",
	.description = "Starts the command with the stub preloaded, and samples it as attach does. "
		       "A last sample, labelled exit, is taken as it exits. The command keeps its "
		       "standard streams and gets our signals, and its status becomes ours.",
	.example = "heapcensus run -- ./server --port 8080\n"
		   "heapcensus run --interval off --output out -- ./leak_test",
	.run = run,
};
