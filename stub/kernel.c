#include "stub/kernel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <sys/wait.h>

bool kernel_waits_for_threads(void)
{
	siginfo_t info;
	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 ||
	       errno == ECHILD;
}

bool kernel_is_before(unsigned major, unsigned minor)
{
	struct utsname system;
	if (uname(&system) < 0)
		return true;
	char *rest;
	unsigned long own_major = strtoul(system.release, &rest, 10);
	if (own_major != major)
		return own_major < major;
	return *rest != '.' || strtoul(rest + 1, NULL, 10) < minor;
}
