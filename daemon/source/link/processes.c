#include "source/link/processes.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/array.h"
#include "proto/rendezvous.h"

enum {
	/* proc(5) numbers the fields of stat from 1. */
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_SESSION = 6,
	STAT_FLAGS = 9,
	STAT_START_TICKS = 22,
	STAT_RESIDENT_PAGES = 24,
	STAT_START_STACK = 28,

	/* The kernel's PF_EXITING, PF_KTHREAD and TASK_COMM_LEN - 1, in include/linux/sched.h. */
	FLAG_EXITING = 0x4,
	FLAG_KERNEL_THREAD = 0x200000,
	MAX_NAME = 15,

	MAX_LISTED = 8,
	MAX_LISTED_COMMAND = 48,
};

static char *read_entry(pid_t pid, const char *entry, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, entry);
	char *text;
	return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

bool processes_parse_stat(const char *text, struct process_stat *stat)
{
	/* The name may hold spaces and brackets. */
	const char *name = strchr(text, '('), *name_end = name ? strrchr(name, ')') : NULL;
	g_auto(GStrv) fields = name_end && name_end[1] ? g_strsplit(name_end + 2, " ", 0) : NULL;
	if (!fields || g_strv_length(fields) <= STAT_START_STACK - STAT_STATE)
		return false;
#define FIELD(number) g_ascii_strtoull(fields[(number)-STAT_STATE], NULL, 10)
	*stat = (struct process_stat){
		{(pid_t)g_ascii_strtoull(text, NULL, 10), FIELD(STAT_START_TICKS)},
		(pid_t)FIELD(STAT_PARENT),
		(pid_t)FIELD(STAT_SESSION),
		fields[0][0],
		FIELD(STAT_FLAGS),
		FIELD(STAT_RESIDENT_PAGES) * TARGET_PAGE,
		FIELD(STAT_START_STACK),
		""};
	g_strlcpy(stat->name, name + 1, MIN(sizeof(stat->name), (size_t)(name_end - name)));
	return true;
}

bool processes_is_kernel_thread(const struct process_stat *stat)
{
	return stat->flags & FLAG_KERNEL_THREAD;
}

static bool read_stat(pid_t pid, const char *entry, struct process_stat *stat)
{
	g_autofree char *text = read_entry(pid, entry, NULL);
	return text && processes_parse_stat(text, stat);
}

bool processes_has_ended(struct process_id process)
{
	struct process_stat stat;
	if (!read_stat(process.pid, "stat", &stat) || stat.id.start_ticks != process.start_ticks)
		return true;
	if (!(stat.flags & FLAG_EXITING))
		return false;
	/* The first thread may have left the others behind. */
	g_autofree char *path = g_strdup_printf("/proc/%d/task", process.pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	for (const char *tid; threads && (tid = g_dir_read_name(threads));) {
		g_autofree char *entry = g_strdup_printf("task/%s/stat", tid);
		if (read_stat(process.pid, entry, &stat) && !(stat.flags & FLAG_EXITING))
			return false;
	}
	return true;
}

bool processes_is_stopped(struct process_id process)
{
	struct process_stat stat;
	return read_stat(process.pid, "stat", &stat) && stat.state == 'T';
}

static pid_t thread_group(pid_t tid)
{
	static const char label[] = "\nTgid:";
	g_autofree char *status = read_entry(tid, "status", NULL);
	const char *line = status ? strstr(status, label) : NULL;
	return line ? g_ascii_strtoll(line + strlen(label), NULL, 10) : tid;
}

bool processes_identify(pid_t pid, struct process_id *found, GError **error)
{
	struct process_stat stat;
	if (pid <= 0 || !read_stat(pid, "stat", &stat))
		return error_set(error, ERROR_TARGET_GONE,
				 "there is no process %d; find its id with ps, or give its name",
				 pid);
	if (stat.flags & FLAG_KERNEL_THREAD)
		return error_set(error, ERROR_FAILED,
				 "%d (%s) is a kernel thread, which has no heap; choose a process",
				 pid, stat.name);
	pid_t group = thread_group(pid);
	if (group != pid)
		return error_set(error, ERROR_FAILED,
				 "%d is a thread of process %d; give that id instead", pid, group);
	*found = (struct process_id){pid, stat.id.start_ticks};
	if (processes_has_ended(*found))
		return error_set(
			error, ERROR_TARGET_GONE,
			"process %d (%s) has ended, and its memory is gone; choose a running one",
			pid, stat.name);
	return true;
}

static bool ends_in_name(const char *path, const char *name)
{
	const char *slash = path ? strrchr(path, '/') : NULL;
	return g_strcmp0(slash ? slash + 1 : path, name) == 0;
}

/* The kernel keeps only the start of a name, and a program may change it. */
static bool has_name(pid_t pid, const struct process_stat *stat, const char *name)
{
	if (strcmp(stat->name, name) == 0)
		return true;
	/* A stub's copy of a process has all but the name in common with it. */
	if (g_str_has_prefix(stat->name, "heapcensus"))
		return false;
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *program = g_file_read_link(link, NULL);
	if (ends_in_name(program, name))
		return true;
	if (strlen(stat->name) != MAX_NAME || !g_str_has_prefix(name, stat->name))
		return false;
	size_t size;
	g_autofree char *command = read_entry(pid, "cmdline", &size);
	for (size_t at = 0; command && at < size; at += strlen(command + at) + 1)
		if (ends_in_name(command + at, name))
			return true;
	return false;
}

static GArray *list_named(const char *name)
{
	GArray *matches = ARRAY_OF(struct process_id);
	g_autoptr(GDir) all = g_dir_open("/proc", 0, NULL);
	for (const char *entry; all && (entry = g_dir_read_name(all));) {
		pid_t pid = g_ascii_strtoll(entry, NULL, 10);
		struct process_stat stat;
		if (pid <= 0 || pid == getpid() || !read_stat(pid, "stat", &stat) ||
		    (stat.flags & FLAG_KERNEL_THREAD) || !has_name(pid, &stat, name))
			continue;
		struct process_id match = {pid, stat.id.start_ticks};
		if (!processes_has_ended(match))
			g_array_append_val(matches, match);
	}
	return matches;
}

static void describe(GString *text, pid_t pid)
{
	size_t size = 0;
	g_autofree char *command = read_entry(pid, "cmdline", &size);
	for (size_t i = 0; command && i < size; i++)
		if (!g_ascii_isprint(command[i]))
			command[i] = ' ';
	const char *words = command ? g_strstrip(command) : "";
	const char *name = words + strcspn(words, " ");
	while (name > words && name[-1] != '/')
		name--;
	g_string_append_printf(text, "%s%d (%.*s)", text->len ? ", " : "", pid, MAX_LISTED_COMMAND,
			       name);
}

/* The one whose parent is none of the others; or NULL. */
static const struct process_id *find_eldest(const GArray *processes)
{
	const struct process_id *eldest = NULL;
	FOR_EACH_IN (const struct process_id, process, processes) {
		struct process_stat stat = {0};
		bool has_parent = !read_stat(process->pid, "stat", &stat);
		FOR_EACH_IN (const struct process_id, other, processes)
			has_parent |= other->pid == stat.parent;
		if (!has_parent && eldest)
			return NULL;
		eldest = has_parent ? eldest : process;
	}
	return eldest;
}

static bool find_named(const char *name, bool takes_eldest, struct process_id *found,
		       GError **error)
{
	g_autoptr(GArray) matches = list_named(name);
	if (matches->len == 0)
		return error_set(
			error, ERROR_TARGET_GONE,
			"there is no process or file named %s; find the process's id with ps",
			name);
	const struct process_id *eldest = find_eldest(matches);
	if (eldest && (matches->len == 1 || takes_eldest)) {
		*found = *eldest;
		return true;
	}
	g_autoptr(GString) list = g_string_new(NULL);
	for (size_t i = 0; i < MIN(matches->len, MAX_LISTED); i++)
		describe(list, g_array_index(matches, struct process_id, i).pid);
	return error_set(error, ERROR_FAILED, "%u processes are named %s: %s%s; give one's id%s",
			 matches->len, name, list->str, matches->len > MAX_LISTED ? ", ..." : "",
			 eldest ? ", or --tree for all" : "");
}

bool processes_find(const char *word, bool takes_eldest, struct process_id *found, GError **error)
{
	if (word[strspn(word, "0123456789")] != '\0')
		return find_named(word, takes_eldest, found, error);
	guint64 pid;
	if (!g_ascii_string_to_unsigned(word, 10, 1, INT32_MAX, &pid, NULL))
		return error_set(error, ERROR_USAGE,
				 "\"%s\" is not a process id; find the process's id with ps", word);
	return processes_identify(pid, found, error);
}

bool processes_ignores_preload(pid_t pid)
{
	size_t size = 0;
	g_autofree char *bytes = read_entry(pid, "auxv", &size);
	if (!bytes)
		return true;
	const Elf64_auxv_t *entries = (const Elf64_auxv_t *)bytes;
	for (size_t i = 0; i < size / sizeof(*entries); i++)
		if ((entries[i].a_type == AT_BASE && !entries[i].a_un.a_val) ||
		    (entries[i].a_type == AT_SECURE && entries[i].a_un.a_val))
			return true;
	return false;
}

char *processes_stub_socket(pid_t pid)
{
	/* The stub leaves this sign among the mappings: a memory file named after its socket. */
	static const char sign[] = " /memfd:" RENDEZVOUS_MARKER, sign_end[] = " (deleted)\n";
	g_autofree char *maps = read_entry(pid, "maps", NULL);
	const char *path = maps ? strstr(maps, sign) : NULL;
	const char *end = path ? strstr(path, sign_end) : NULL;
	if (!end)
		return NULL;
	path += strlen(sign);
	return g_strdup_printf("/proc/%d/root%.*s", pid, (int)(end - path), path);
}
