#include "stub/family.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stub/proc.h"

enum {
	MAX_MEMBERS = 256,
	MAX_THREADS = 64
};

struct members {
	size_t count;
	pid_t pids[MAX_MEMBERS];
};

static uint64_t anonymous_bytes(pid_t pid)
{
	char status[PROC_TEXT_SIZE];
	return proc_read_status(pid, status) ? proc_number(status, "RssAnon:") * KIB : 0;
}

/* Each thread lists the children that it has started. */
static void add_children(struct members *members, pid_t parent)
{
	PROC_IDS(threads, parent);
	pid_t tid;
	for (int i = 0; i < MAX_THREADS && (tid = proc_ids_next(&threads)); i++) {
		char entry[PROC_NAME_SIZE], name[PROC_NAME_SIZE],
			list[MAX_MEMBERS * sizeof("4194304")], *at = list;
		snprintf(entry, sizeof(entry), "task/%d/children", tid);
		if (proc_read(parent, entry, list, sizeof(list)) <= 0)
			continue;
		for (pid_t child;
		     members->count < MAX_MEMBERS && (child = (pid_t)strtol(at, &at, 10)) > 0;)
			if (strncmp(proc_name(child, name), "heapcensus", strlen("heapcensus")) !=
			    0)
				members->pids[members->count++] = child;
	}
}

struct family family_weigh(pid_t pid)
{
	struct family family = {anonymous_bytes(pid), 0};
	struct members members = {1, {pid}};
	for (size_t i = 0; i < members.count; i++) {
		add_children(&members, members.pids[i]);
		family.descendants_bytes += i ? anonymous_bytes(members.pids[i]) : 0;
	}
	return family;
}
