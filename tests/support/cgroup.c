#include "tests/support/cgroup.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/testing.h"

static void remove_cgroup(void *folder)
{
	for (int i = 0; i < 2000 && rmdir(folder) < 0 && errno == EBUSY; i++)
		g_usleep(1000);
}

const char *cgroup_with_limit(long limit_mib)
{
	const char *own = strstr(testing_read_file("/proc/self/cgroup"), ":memory:");
	own = own ? own + strlen(":memory:") : "";
	const char *folder = testing_format("/sys/fs/cgroup/memory%.*s/heapcensus-test-%d-%ld",
					    (int)strcspn(own, "\n"), own, getpid(), limit_mib);
	if (!*own || mkdir(folder, 0700) < 0)
		testing_skip("it needs root, and version 1 of the memory controller");
	testing_defer(remove_cgroup, (void *)folder);
	const char *const names[] = {"limit_in_bytes", "swappiness"};
	for (int i = 0; i < 2; i++) {
		FILE *file = fopen(testing_format("%s/memory.%s", folder, names[i]), "w");
		assert_true(file && fprintf(file, "%ld", i ? 0 : limit_mib << 20) > 0 &&
			    fclose(file) == 0);
	}
	return testing_format("%s/cgroup.procs", folder);
}
