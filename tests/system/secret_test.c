/* What a program makes at run time is printed by `show`, and is in nothing recorded or served. */
#include <signal.h>
#include <string.h>

#include "tests/support/haskell.h"
#include "tests/support/reach.h"
#include "tests/support/run_folder.h"
#include "tests/support/subject.h"

#define TOKEN "test-token"

static const char *const views[] = {"type", "type2", "holder", "root", "source", NULL};

struct secret {
	const char *text, *reversed; /* the programs get the second */
};

/* It could be a name in any language. */
static struct secret make_secret(void)
{
	const char *text = testing_format("zq%08x%08x", g_random_int(), g_random_int());
	return (struct secret){text, g_strreverse((char *)testing_format("%s", text))};
}

/* Its start is enough, in case it was cut short. */
static void assert_lacks(const char *text, struct secret secret, const char *where)
{
	const char *found = strstr(text, testing_format("%.10s", secret.text));
	if (found)
		testing_fail("the secret is in %s: %.200s", where,
			     MAX(found - text, 100) - 100 + text);
}

/* A stream of events is read up to the end of the first. */
static const char *request(const char *address, const char *path, const char *body)
{
	static const char client[] =
		"import http.client, sys\n"
		"address, path, *body = sys.argv[1:]\n"
		"server = http.client.HTTPConnection(address)\n"
		"server.request('POST' if body else 'GET', path, ''.join(body).encode() or None,\n"
		"               {'Authorization': 'Bearer " TOKEN "'})\n"
		"reply = server.getresponse()\n"
		"assert reply.status < 300, reply.status\n"
		"lines = iter(reply.readline, b'\\n') if path == '/api/events' else [reply.read()]\n"
		"sys.stdout.buffer.write(b''.join(lines))\n";
	return reach_output(process_start(
		ARGS("/usr/bin/python3", "-S", "-c", client, address, path, body), NULL));
}

static void check_replies(const char *address, struct secret secret)
{
	for (const char *const *path =
		     ARGS("/", "/metrics", "/api/run", "/api/samples", "/api/holders", "/api/spans",
			  "/api/phases", "/api/memory", "/api/update", "/api/events");
	     *path; path++)
		assert_lacks(request(address, *path, NULL), secret, *path);
	for (const char *const *view = views; *view; view++)
		for (const char *const *path = ARGS("/api/census", "/api/history"); *path; path++)
			assert_lacks(
				request(address, testing_format("%s?by=%s", *path, *view), NULL),
				secret, *path);
}

/* A profile is compressed, and has zero bytes. */
static const char *read_all_under(const char *path)
{
	return reach_shell("find \"$1\" -type f -exec gzip -cdf {} + | tr -d '\\000'", ARGS(path));
}

static void check_files(struct secret secret, const char *key)
{
	const char *files = read_all_under(run_folder());
	assert_contains(files, key);
	assert_lacks(files, secret, "the run's folder");
	for (const char *const *format = ARGS("hp", "pprof", "trace", "html"); *format; format++) {
		const char *path = testing_scratch(*format);
		process_expect(heapcensus("export", run_folder(), "--format", *format, "-o", path),
			       0);
		assert_lacks(read_all_under(path), secret, *format);
	}
}

/* The paths of each of `keys` are asked for, as the page would ask. */
static void assert_run_keeps_secret(const struct process *target, struct secret secret,
				    const char *const *keys)
{
	testing_need_program("/usr/bin/python3");
	struct process *daemon = process_start(
		ARGS(testing_built("heapcensus"), "attach", target->pid_text, PATIENTLY, "-o",
		     run_folder(), "-i", "off", "--top", "0", "--http", "127.0.0.1:0", "--by",
		     "holder", "--by", "root", "--by", "source"),
		ARGS("HEAPCENSUS_TOKEN=" TOKEN));
	process_await_error(daemon, TOKEN);
	const char *address = strstr(daemon->err->str, "127.0.0.1:");
	address = testing_format("%.*s", (int)strcspn(address, "/"), address);
	for (const char *const *key = keys; *key; key++) {
		request(address, "/api/holders", *key);
		const char *entry = testing_format("\"key\":\"%s\",\"total\"", *key), *holders;
		AWAIT(g_file_test(run_folder_file("holders.json"), G_FILE_TEST_EXISTS) &&
		      strstr(holders = testing_read_file(run_folder_file("holders.json")), entry));
		assert_lacks(holders, secret, "holders.json");
	}
	check_replies(address, secret);
	process_signal(daemon, SIGINT);
	process_expect(daemon, 0);
	assert_lacks(daemon->out->str, secret, "the last table");
	assert_lacks(daemon->err->str, secret, "the messages");
	check_files(secret, keys[0]);
}

static void assert_shown(const struct process *target, struct secret secret, const char *key)
{
	assert_contains(reach_output(heapcensus("show", target->pid_text, key, PATIENTLY)),
			secret.text);
}

TEST(a_haskell_value_stays_out_of_a_run)
{
	struct secret secret = make_secret();
	struct process *target =
		haskell_start(ARGS(haskell_program("service"), secret.reversed), NULL);
	assert_shown(target, secret, "main:Main:Secret");
	assert_run_keeps_secret(target, secret, ARGS("main:Main:Secret", "ARR_WORDS"));
}

TEST(a_python_string_key_and_attribute_name_stay_out_of_a_run)
{
	testing_need_program("/usr/bin/python3");
	struct secret secret = make_secret();
	struct process *target =
		process_start(ARGS("/usr/bin/python3", "-B",
				   testing_source("tests/targets/contents.py"), secret.reversed),
			      NULL);
	process_await_line(target, "ready");
	assert_shown(target, secret, "str");
	assert_shown(target, secret, "__main__.Account");
	assert_run_keeps_secret(target, secret,
				ARGS("__main__.InDict", "__main__.InAttribute", "__main__.InClass",
				     "__main__.InGlobal", "str"));
}
