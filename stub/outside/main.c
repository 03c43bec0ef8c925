#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "stub/headroom.h"
#include "stub/outside/list.h"
#include "stub/outside/serve.h"

enum {
	EXIT_USAGE = 2
};

static const char help[] =
	"usage: heapcensus-stub [--hold-exit | --launched] PID\n"
	"\n"
	"Serves images of process PID to heapcensus, on standard input and output.\n"
	"heapcensus starts it by itself: try `heapcensus attach PID`.\n"
	"\n"
	"  --hold-exit  trace the process throughout, and offer a last census as it exits\n"
	"  --launched   the same, for a process that has stopped itself just before its exec\n"
	"  --list       read a line, and list the processes of the cgroup that it names, or all\n"
	"  --idle N     do nothing for N seconds, to keep a container that has no other program up\n"
	"  --version    print the release\n";

static int refuse(const char *why)
{
	fprintf(stderr, "heapcensus-stub: %s; see heapcensus-stub --help\n", why);
	return EXIT_USAGE;
}

static void leave(int signal)
{
	(void)signal;
	_exit(0);
}

static int idle(const char *text)
{
	char *end;
	long seconds = strtol(text, &end, 10);
	if (*end || seconds <= 0 || seconds > INT_MAX)
		return refuse("--idle takes a number of seconds");
	/* The first process of a PID namespace gets only the signals that it handles. */
	signal(SIGTERM, leave);
	signal(SIGINT, leave);
	sleep((unsigned)seconds);
	return 0;
}

int main(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "";
	if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
		return fputs(help, stdout) < 0;
	if (strcmp(first, "--version") == 0)
		return puts("heapcensus-stub " PACKAGE_VERSION) < 0;
	if (strcmp(first, "--list") == 0)
		return list_processes();
	if (strcmp(first, "--idle") == 0)
		return idle(argc == 3 ? argv[2] : "");

	enum serve_mode mode = SERVE_ATTACHED;
	if (strcmp(first, "--hold-exit") == 0)
		mode = SERVE_HOLDING_EXIT;
	else if (strcmp(first, "--launched") == 0)
		mode = SERVE_LAUNCHED;
	if (argc != (mode == SERVE_ATTACHED ? 2 : 3))
		return refuse("it takes one process id");
	char *end;
	long pid = strtol(argv[argc - 1], &end, 10);
	if (*end || pid <= 0 || pid > INT_MAX)
		return refuse("a process id is a number above 0");
	if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
		return refuse(
			"it speaks a binary protocol, which a terminal would garble (with ssh or kubectl, leave out -t)");
	headroom_offer_as_victim(getpid());
	return serve((pid_t)pid, mode);
}
