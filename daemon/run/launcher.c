#include "run/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/text/message.h"
#include "report/text/text.h"

enum {
	MAX_MEMBERS = 256,
	/* Less than this is what any small helper takes. */
	NOTABLE_BYTES = 8 << 20,
};

struct member {
	pid_t pid;
	uint64_t anonymous_bytes;
	char name[16];
};

static struct member read_member(pid_t pid)
{
	struct member member = {.pid = pid};
	g_autofree char *status = NULL;
	if (!g_file_get_contents(text_printf("/proc/%d/status", pid).text, &status, NULL, NULL))
		return member;
	const char *name = status + strcspn(status, "\t") + 1, *size = strstr(status, "\nRssAnon:");
	g_strlcpy(member.name, name, MIN(sizeof(member.name), strcspn(name, "\n") + 1));
	/* The stub's copy-on-write child is no part of the program. */
	if (size && !g_str_has_prefix(member.name, "heapcensus"))
		member.anonymous_bytes = strtoull(size + strlen("\nRssAnon:"), NULL, 10) * 1024;
	return member;
}

static void add_children(GArray *family, pid_t parent)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", parent, parent);
	g_autofree char *list = NULL;
	if (!g_file_get_contents(path, &list, NULL, NULL))
		return;
	char *at = list;
	for (long pid; family->len < MAX_MEMBERS && (pid = strtol(at, &at, 10)) > 0;) {
		struct member member = read_member((pid_t)pid);
		g_array_append_val(family, member);
	}
}

void launcher_check(pid_t pid)
{
	static bool is_said;
	if (is_said)
		return;
	g_autoptr(GArray) family = ARRAY_OF(struct member);
	add_children(family, pid);
	struct member largest = {0};
	uint64_t total = 0;
	for (size_t i = 0; i < family->len; i++) {
		struct member member = g_array_index(family, struct member, i);
		total += member.anonymous_bytes;
		if (member.anonymous_bytes > largest.anonymous_bytes)
			largest = member;
		add_children(family, member.pid);
	}
	if (total < NOTABLE_BYTES)
		return;
	struct member command = read_member(pid);
	is_said = total > command.anonymous_bytes;
	if (is_said)
		message_say(
			"%s looks like a launcher: its children hold most of the memory (%s), and "
			"are not counted; have it exec the program, or use \"heapcensus attach "
			"%d\" for %s",
			command.name, text_size(total).text, largest.pid, largest.name);
}
