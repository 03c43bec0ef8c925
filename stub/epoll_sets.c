#include "stub/epoll_sets.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stub/proc.h"

/* No program is linked below this. A smaller `data` is a descriptor or an index. */
#define LOWEST_ADDRESS (4 * MIB)

enum {
	COST_OF_A_SET = 32,       /* opening it takes as long as reading so many events */
	MAX_COST_IN_PAUSE = 1024, /* about half a millisecond */
	MAX_DATA = 1 << 22,       /* in all sets: half of what a reply can hold */
};

static bool is_epoll(int descriptors, int descriptor)
{
	static const char wanted[] = "anon_inode:[eventpoll]";
	char name[16], link[sizeof(wanted)];
	snprintf(name, sizeof(name), "%d", descriptor);
	return readlinkat(descriptors, name, link, sizeof(link)) == sizeof(wanted) - 1 &&
	       memcmp(link, wanted, sizeof(wanted) - 1) == 0;
}

/* Appends to the set's data. The lines are "tfd: 7 events: 19 data: 55d0c0de  pos:0 ...". */
static bool read_set(struct epoll_sets *sets, struct epoll_set *set, pid_t tid)
{
	char name[32];
	snprintf(name, sizeof(name), "fdinfo/%d", set->descriptor);
	PROC_LINES(lines, proc_open(tid, name, O_RDONLY));
	sets->cost += COST_OF_A_SET;
	for (const char *line; (line = proc_lines_next(&lines));) {
		const char *field = strncmp(line, "tfd:", 4) == 0 ? strstr(line, "data:") : NULL;
		if (!field)
			continue;
		sets->cost++;
		uint64_t data = strtoull(field + strlen("data:"), NULL, 16);
		if (data < LOWEST_ADDRESS)
			continue;
		uint64_t *slot = LIST_APPEND(&set->data);
		if (!slot)
			return false;
		*slot = data;
	}
	set->is_inexact |= lines.failed;
	return true;
}

static bool add_if_epoll(struct epoll_sets *sets, pid_t tid, int descriptors, int descriptor)
{
	if (!is_epoll(descriptors, descriptor))
		return true;
	struct epoll_set *set = LIST_APPEND(&sets->list);
	if (!set)
		return false;
	set->descriptor = descriptor;
	return read_set(sets, set, tid);
}

bool epoll_sets_find(struct epoll_sets *sets, pid_t tid)
{
	__attribute__((cleanup(proc_ids_close))) struct proc_ids ids = {
		.fd = proc_open(tid, "fd", O_RDONLY)};
	/* The list leaves out 0, which is a descriptor like any other. */
	int descriptor = 0;
	do {
		if (!add_if_epoll(sets, tid, ids.fd, descriptor))
			return false;
	} while ((descriptor = proc_ids_next(&ids)));
	if (ids.fd < 0 || ids.failed) {
		/* Stands for the sets that may have been missed. */
		struct epoll_set *unknown = LIST_APPEND(&sets->list);
		if (unknown)
			*unknown = (struct epoll_set){.descriptor = -1, .is_inexact = true};
		return unknown != NULL;
	}
	sets->fit_in_pause = sets->cost <= MAX_COST_IN_PAUSE;
	return true;
}

bool epoll_sets_read_in_pause(struct epoll_sets *sets, pid_t tid)
{
	if (!sets->fit_in_pause)
		return true;
	FOR_EACH (set, &sets->list) {
		set->data.count = 0;
		set->is_inexact = false;
		if (!read_set(sets, set, tid))
			return false;
	}
	return true;
}

bool epoll_sets_read_after_pause(struct epoll_sets *sets, pid_t tid)
{
	if (sets->fit_in_pause)
		return true;
	FOR_EACH (set, &sets->list) {
		size_t before = set->data.count;
		/* The kernel locks a set while it lists it, so spare those that hold no pointers.
		 */
		if (!before)
			continue;
		if (!read_set(sets, set, tid))
			return false;
		const uint64_t *data = set->data.items;
		if (set->data.count == 2 * before &&
		    memcmp(data, data + before, before * sizeof(*data)) == 0)
			set->data.count = before;
		else
			set->is_inexact = true;
	}
	return true;
}

bool epoll_sets_describe(const struct epoll_sets *sets, Wire__CaptureStart *start)
{
	if (!sets->list.count)
		return true;
	start->epoll_sets = scratch_messages(
		sets->list.count, &(Wire__EpollSet)WIRE__EPOLL_SET__INIT, sizeof(Wire__EpollSet));
	if (!start->epoll_sets)
		return false;
	size_t room = MAX_DATA;
	FOR_EACH (set, &sets->list) {
		Wire__EpollSet *message = start->epoll_sets[start->n_epoll_sets++];
		message->descriptor_number = (uint32_t)set->descriptor;
		message->data = set->data.items;
		message->n_data = MIN(set->data.count, room);
		message->is_inexact = set->is_inexact || message->n_data < set->data.count;
		room -= message->n_data;
	}
	return true;
}
