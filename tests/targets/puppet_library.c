/* The calls of heapcensus.h. Those that can fail return 0 or their errno. */
#include <errno.h>
#include <heapcensus.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/targets/puppet.h"

static long errno_of(int result)
{
	return result == 0 ? 0 : errno;
}

COMMAND(start)
{
	return errno_of(heapcensus_start(*text ? text : NULL));
}

COMMAND(stop)
{
	heapcensus_stop();
	return 0;
}

/* ADDRESS NAME */
COMMAND(root)
{
	char *name;
	strtol(text, &name, 0);
	return errno_of(heapcensus_root(name + (*name == ' '), (void *)number));
}

COMMAND(census)
{
	return errno_of(heapcensus_census(text));
}

static void *take_census(void *unused)
{
	heapcensus_census("thread");
	return unused;
}

COMMAND(census_in_thread)
{
	return pthread_detach(puppet_start_thread(take_census, NULL));
}

COMMAND(census_and_vanish)
{
	_exit(heapcensus_census(text));
}

COMMAND(mark)
{
	heapcensus_mark(text);
	return 0;
}

COMMAND(marks)
{
	for (long i = 0; i < number; i++)
		heapcensus_mark("one of many");
	return 0;
}

/* In a forked child: the errno of a census, plus that of starting and stopping a stub there. */
COMMAND(start_in_child)
{
	int status;
	pid_t child = fork();
	if (child == 0) {
		long result = errno_of(heapcensus_census("child"));
		exit((int)(result + errno_of(heapcensus_start(text))));
	}
	REQUIRE(waitpid(child, &status, 0) == child);
	return WEXITSTATUS(status);
}
