#include "source/link/via.h"

#include <string.h>

#include "source/link/command_link.h"
#include "source/link/installation.h"

enum {
	/* The user may have to type a password. */
	LOGIN_PATIENCE_MS = 120 * 1000,
	MAX_BANNER = 64 << 10,
};

#define SEND_MARKER "heapcensus-stub: send"
#define START_MARKER "heapcensus-stub: start"

/*
 * For any POSIX shell. It takes a random name, the stub's size and its argument. The file is
 * unlinked while it is still empty, so that nothing is left however the link is cut. Running it
 * empty shows whether its folder is mounted noexec. Shells and head read ahead, so this is one
 * command, and nothing more is sent until each marker has come.
 */
#define RECEIVING_SCRIPT                                                                           \
	"{ name=.heapcensus-%08x%08x size=%zu word=%s; umask 077; set -C; file=;"                  \
	" fail() { echo \"$1\" >&2; exit 1; };"                                                    \
	" machine=$(uname -m 2>/dev/null); [ \"${machine:-x86_64}\" = x86_64 ] ||"                 \
	" fail \"that machine is $machine, not x86_64\";"                                          \
	" for folder in \"${TMPDIR:-/tmp}\" /dev/shm /var/tmp /run \"$HOME\" .; do"                \
	" try=$folder/$name; (: >\"$try\") 2>/dev/null || continue;"                               \
	" chmod 700 \"$try\" && \"$try\" 2>/dev/null && exec 3>>\"$try\" 4<\"$try\" && file=$try;" \
	" rm -f \"$try\"; [ -z \"$file\" ] || break; done;"                                        \
	" [ -n \"$file\" ] || fail 'no folder there can be both written and executed from';"       \
	" echo '" SEND_MARKER "'; head -c $size >&3; exec 3>&-;"                                   \
	" [ $(wc -c <&4) = $size ] || fail 'the stub could not be stored there';"                  \
	" echo '" START_MARKER "'; exec /proc/self/fd/4 $word; }\n"

struct via_route {
	struct route route;
	GPtrArray *command;
	char *argument; /* the stub's */
	bool sends_stub;
};

/* Passes over whatever a login prints first. */
static bool await_marker(struct link *link, const char *line, GError **error)
{
	g_autoptr(GString) seen = g_string_new(NULL);
	while (!g_str_has_suffix(seen->str, line)) {
		char byte;
		if (seen->len > MAX_BANNER)
			return error_set(error, ERROR_LINK_LOST, "it does not run a shell");
		if (!link_read(link, &byte, 1, error))
			return false;
		g_string_append_c(seen, byte ?: ' ');
	}
	return true;
}

static bool send_stub(struct link *link, const char *argument, GError **error)
{
	g_autofree char *path = installation_outside_stub(error);
	g_autofree char *stub = NULL;
	size_t size;
	if (!path || !g_file_get_contents(path, &stub, &size, error))
		return false;
	g_autofree char *script =
		g_strdup_printf(RECEIVING_SCRIPT, g_random_int(), g_random_int(), size, argument);
	return link_write(link, script, strlen(script), error) &&
	       await_marker(link, SEND_MARKER "\n", error) && link_write(link, stub, size, error) &&
	       await_marker(link, START_MARKER "\n", error);
}

static struct link *connect_via(struct route *route, int cancel_fd, GError **error)
{
	struct via_route *via = (struct via_route *)route;
	OWNED(link)
	link = command_link_start((const char *const *)via->command->pdata, COMMAND_MAY_PROMPT,
				  error);
	if (!link)
		return NULL;
	link->cancel_fd = cancel_fd;
	link->patience_ms = LOGIN_PATIENCE_MS;
	return !via->sends_stub || send_stub(link, via->argument, error) ? g_steal_pointer(&link)
									 : NULL;
}

static void release(struct route *route)
{
	g_ptr_array_unref(((struct via_route *)route)->command);
	g_free(((struct via_route *)route)->argument);
}

static bool is_one_of(const char *word, const char *const *names)
{
	g_autofree char *name = g_path_get_basename(word);
	return g_strv_contains(names, name);
}

/* Only speed depends on this guess. */
static bool stays_on_this_host(char *const *words)
{
	static const char *const near[] = {"sudo", "doas", "nsenter", NULL};
	static const char *const far[] = {"ssh", "kubectl", "docker", NULL};
	for (char *const *word = words; *word; word++)
		if (is_one_of(*word, far))
			return false;
	return is_one_of(words[0], near);
}

struct route *via_route_with(const char *argument, const struct source_options *options,
			     GError **error)
{
	static const struct route_kind kind = {connect_via, release};
	g_auto(GStrv) words = NULL;
	if (!g_shell_parse_argv(options->via, NULL, &words, NULL)) {
		error_set(error, ERROR_USAGE,
			  "--via takes a command, quoted as for a shell, such as --via 'ssh db1'");
		return NULL;
	}
	/* Only plain words are added: ssh has them parsed again, and kubectl does not. */
	GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
	for (char **part = words; *part; part++)
		g_ptr_array_add(command, g_strdup(*part));
	g_ptr_array_add(command, g_strdup(options->stub_path ?: "sh"));
	if (options->stub_path)
		g_ptr_array_add(command, g_strdup(argument));
	g_ptr_array_add(command, NULL);

	struct via_route *via = g_new(struct via_route, 1);
	*via = (struct via_route){
		.route = {.kind = &kind, .is_far = !stays_on_this_host(words)},
		.command = command,
		.argument = g_strdup(argument),
		.sends_stub = !options->stub_path,
	};
	via->route.advice = via->sends_stub ? "check that the --via command can run sh, or put "
					      "heapcensus-stub there and name it with --stub"
					    : "check that the --via command can run the --stub";
	return &via->route;
}

struct route *via_route(const char *word, const struct source_options *options, GError **error)
{
	guint64 pid;
	if (!g_ascii_string_to_unsigned(word, 10, 1, INT32_MAX, &pid, NULL)) {
		error_set(
			error, ERROR_USAGE,
			"with --via the target is a process id, not %s; find it with: %s pidof %s",
			word, options->via, word);
		return NULL;
	}
	return via_route_with(word, options, error);
}
