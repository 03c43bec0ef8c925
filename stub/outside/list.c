#include "stub/outside/list.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/rendezvous.h"
#include "stub/proc.h"

static void print_process(pid_t pid)
{
	char stat[PROC_TEXT_SIZE];
	if (pid <= 0 || !proc_live_thread(pid) || proc_read(pid, "stat", stat, sizeof(stat)) <= 0)
		return;
	/* The name may have line breaks. */
	for (char *at = stat; (at = strchr(at, '\n'));)
		*at = ' ';
	puts(stat);
}

static int print_cgroup(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	if (kind != FTW_F || strcmp(path + place->base, "cgroup.procs") != 0)
		return 0;
	PROC_LINES(lines, open(path, O_RDONLY | O_CLOEXEC));
	for (char *line; lines.fd >= 0 && (line = proc_lines_next(&lines));)
		print_process((pid_t)strtol(line, NULL, 10));
	return 0;
}

int list_processes(void)
{
	enum {
		OPEN_FOLDERS = 16
	};
	char folder[PATH_MAX], sign[PATH_MAX + sizeof("/cgroup.procs")];
	if (!fgets(folder, sizeof(folder), stdin))
		return 1;
	folder[strcspn(folder, "\n")] = '\0';
	snprintf(sign, sizeof(sign), "%s/cgroup.procs", folder);
	puts(RENDEZVOUS_LIST_START);
	if (!folder[0]) {
		PROC_IDS(all, 0);
		for (pid_t pid; (pid = proc_ids_next(&all));)
			print_process(pid);
		if (all.failed)
			return fprintf(stderr, "cannot list /proc: %s\n", strerror(errno)) > 0;
	} else if (access(sign, R_OK) != 0 || nftw(folder, print_cgroup, OPEN_FOLDERS, 0) != 0) {
		printf(RENDEZVOUS_LIST_FAILED "%d\n", errno);
	}
	return puts(RENDEZVOUS_LIST_END) < 0;
}
