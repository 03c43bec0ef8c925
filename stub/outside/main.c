#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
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
	"  --version    print the release\n";

static int refuse(const char *why)
{
	fprintf(stderr, "heapcensus-stub: %s; see heapcensus-stub --help\n", why);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "";
	if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
		return fputs(help, stdout) < 0;
	if (strcmp(first, "--version") == 0)
		return puts("heapcensus-stub " PACKAGE_VERSION) < 0;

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
	return serve((pid_t)pid, mode);
}
