#include "source/link/members.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "proto/rendezvous.h"
#include "source/link/command_link.h"
#include "source/link/installation.h"
#include "source/link/via.h"

enum {
	MAX_LINE = 4096,
	MAX_LINES = 1 << 20
};

struct members {
	const struct source_options *options;
	char *cgroup;
	pid_t first;
	bool has_listed;
	uint64_t first_ticks;
	GArray *known; /* struct process_stat: the tree as it was last */
};

struct members *members_create(const char *cgroup, pid_t first,
			       const struct source_options *options)
{
	struct members members = {options, g_strdup(cgroup), first,
				  .known = ARRAY_OF(struct process_stat)};
	return g_memdup2(&members, sizeof(members));
}

void members_destroy(struct members *members)
{
	g_array_unref(members->known);
	g_free(members->cgroup);
	g_free(members);
}

static struct link *start_stub(const struct source_options *options, int cancel_fd, GError **error)
{
	if (options->via) {
		OWNED(route) route = via_route_with("--list", options, error);
		return route ? route_connect(route, cancel_fd, error) : NULL;
	}
	g_autofree char *stub = options->stub_path ? g_strdup(options->stub_path)
						   : installation_outside_stub(error);
	return stub ? command_link_start((const char *const[]){stub, "--list", NULL}, COMMAND_APART,
					 error)
		    : NULL;
}

static bool read_line(struct link *link, GString *line, GError **error)
{
	g_string_truncate(line, 0);
	for (char byte; link_read(link, &byte, 1, error); g_string_append_c(line, byte))
		if (byte == '\n' || line->len == MAX_LINE)
			return true;
	return false;
}

static bool fail_for_cgroup(const char *cgroup, const char *line, GError **error)
{
	int cause = (int)g_ascii_strtoll(line + strlen(RENDEZVOUS_LIST_FAILED), NULL, 10);
	return error_set(
		error, cause == ENOENT ? ERROR_TARGET_GONE : ERROR_FAILED,
		"cannot read %s/cgroup.procs: %s; give a cgroup's folder, or a process's id",
		cgroup, g_strerror(cause));
}

static bool read_table(const struct members *members, int cancel_fd, GArray *table, GError **error)
{
	OWNED(link) link = start_stub(members->options, cancel_fd, error);
	g_autoptr(GString) line = g_string_new(members->cgroup);
	g_string_append_c(line, '\n');
	if (!link || !link_write(link, line->str, line->len, error))
		return false;
	/* A login may print something first. */
	for (size_t count = 0, has_started = false; count < MAX_LINES; count++) {
		struct process_stat stat;
		if (!read_line(link, line, error))
			return false;
		if (g_str_equal(line->str, RENDEZVOUS_LIST_END))
			return true;
		if (g_str_has_prefix(line->str, RENDEZVOUS_LIST_FAILED))
			return fail_for_cgroup(members->cgroup, line->str, error);
		if (has_started && processes_parse_stat(line->str, &stat) &&
		    !processes_is_kernel_thread(&stat))
			g_array_append_val(table, stat);
		has_started |= g_str_has_suffix(line->str, RENDEZVOUS_LIST_START);
	}
	return error_set(error, ERROR_LINK_LOST, "the list of processes has no end");
}

static int compare_ages(const void *left, const void *right)
{
	const struct process_stat *a = left, *b = right;
	return ORDER(a->id.start_ticks, b->id.start_ticks) ?: ORDER(a->id.pid, b->id.pid);
}

/*
 * One that has left its parent, as a daemon does, may be known by its session, or by where its
 * stack began. That is at random for each program that is started, and a fork keeps it.
 */
static bool was_in_tree(const struct members *members, const struct process_stat *process)
{
	FOR_EACH_IN (const struct process_stat, known, members->known) {
		bool is_fork = process->start_stack && process->start_stack == known->start_stack &&
			       g_str_equal(process->name, known->name);
		if (compare_ages(known, process) == 0 ||
		    (process->id.start_ticks > members->first_ticks &&
		     (is_fork || process->session == known->id.pid)))
			return true;
	}
	return !members->has_listed && process->id.pid == members->first;
}

static bool is_ours(const struct members *members, const struct process_stat *process)
{
	return g_str_has_prefix(process->name, "heapcensus") ||
	       (!members->options->via && process->parent == getpid() &&
		process->id.pid != members->first);
}

/* A parent comes before its children, but for pids that wrap round within one tick. */
static void keep_members(struct members *members, GArray *table)
{
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
	guint kept = 0;
	FOR_EACH_IN (const struct process_stat, process, table) {
		if (is_ours(members, process) ||
		    !(members->cgroup ||
		      g_hash_table_contains(pids, GINT_TO_POINTER(process->parent)) ||
		      was_in_tree(members, process)))
			continue;
		g_hash_table_add(pids, GINT_TO_POINTER(process->id.pid));
		g_array_index(table, struct process_stat, kept++) = *process;
	}
	g_array_set_size(table, kept);
	/* A fork may come within the tick in which its parent started. */
	if (!members->has_listed && kept)
		members->first_ticks =
			g_array_index(table, struct process_stat, 0).id.start_ticks - 1;
	members->has_listed = true;
	g_array_append_vals(g_array_set_size(members->known, 0), table->data, kept);
}

GArray *members_list(struct members *members, int cancel_fd, GError **error)
{
	g_autoptr(GArray) table = ARRAY_OF(struct process_stat);
	if (!read_table(members, cancel_fd, table, error))
		return NULL;
	g_array_sort(table, compare_ages);
	keep_members(members, table);
	return g_steal_pointer(&table);
}
