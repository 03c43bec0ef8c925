#include "stub/inside/roots.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "stub/heapcensus.h"
#include "stub/scratch.h"

struct root {
	_Atomic target_addr address; /* 0 while the slot is free; set after the name */
	char name[HEAPCENSUS_MAX_LABEL + 1];
};

static struct root roots[HEAPCENSUS_MAX_ROOTS];
static atomic_size_t used;

/* The locking process's id, so that a forked child can tell a lock that nobody has. */
static _Atomic pid_t lock;

static struct root *find_slot(const char *name)
{
	struct root *free_slot = NULL;
	for (struct root *root = roots; root < roots + used; root++) {
		if (strcmp(root->name, name) == 0)
			return root;
		if (!root->address && !free_slot)
			free_slot = root;
	}
	if (!free_slot && used < COUNT_OF(roots))
		free_slot = &roots[used++];
	if (free_slot)
		memcpy(free_slot->name, name, strlen(name) + 1);
	return free_slot;
}

int roots_set(const char *name, const void *pointer)
{
	if (!name || !*name)
		return EINVAL;
	if (strlen(name) > HEAPCENSUS_MAX_LABEL)
		return ENAMETOOLONG;
	for (pid_t pid = getpid(); atomic_exchange(&lock, pid) == pid;)
		sched_yield();
	struct root *root = find_slot(name);
	if (root)
		root->address = (uintptr_t)pointer;
	lock = 0;
	return root || !pointer ? 0 : ENOSPC;
}

bool roots_describe(Wire__CaptureStart *start)
{
	start->named_roots = scratch_messages(used, &(Wire__NamedRoot)WIRE__NAMED_ROOT__INIT,
					      sizeof(Wire__NamedRoot));
	for (const struct root *root = roots; start->named_roots && root < roots + used; root++) {
		if (!root->address)
			continue;
		Wire__NamedRoot *message = start->named_roots[start->n_named_roots++];
		message->address = root->address;
		message->name = scratch_copy_text(root->name);
		if (!message->name)
			return false;
	}
	return start->named_roots != NULL;
}
