/* The relay on loopback, and --via through commands of this host. */
#include <arpa/inet.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/proxy.h"
#include "tests/support/reach.h"

#define KEY testing_scratch("key")

struct relayed {
	struct process *target, *relay;
	const char *port, *address;
};

static struct relayed start_relay(struct process *target)
{
	struct process *relay = process_start_heapcensus(
		ARGS("relay", target->pid_text, "--listen", "127.0.0.1:0", "--psk-file", KEY));
	const char *port = reach_relay_port(relay);
	return (struct relayed){target, relay, port, testing_format("127.0.0.1:%s", port)};
}

static struct process *start_grower(const char *const *environment)
{
	return process_start_target("grower", ARGS("grow 100000"), environment);
}

static const char *write_key(const char *text, mode_t mode)
{
	const char *path = testing_write_file(testing_scratch("other key"), text);
	assert_int_equal(chmod(path, mode), 0);
	return path;
}

static void close_fd(void *fd)
{
	close(GPOINTER_TO_INT(fd));
}

static int call(const char *port, const char *words, size_t size)
{
	struct sockaddr_in address = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}, {0}};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	testing_defer(close_fd, GINT_TO_POINTER(fd));
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(write(fd, words, size), size);
	return fd;
}

TEST(a_relay_makes_a_private_key_and_serves_either_stub)
{
	const char *const *environments[] = {NULL, process_preload(testing_scratch("stub"))};
	for (size_t i = 0; i < G_N_ELEMENTS(environments); i++) {
		struct relayed relayed = start_relay(start_grower(environments[i]));
		assert_string_equal(reach_census(relayed.address, "--psk-file", KEY),
				    reach_census(relayed.target->pid_text));
		process_signal(relayed.relay, SIGTERM);
		process_expect(relayed.relay, 0);
	}
	struct stat status;
	assert_int_equal(stat(KEY, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(pages_cross_compressed_and_nothing_crosses_in_the_clear)
{
	struct relayed relayed =
		start_relay(start_grower(process_preload(testing_scratch("stub"))));
	/* So that the cache has the files, and only the image is left to cross. */
	reach_census(relayed.address, "--psk-file", KEY);
	struct proxy *proxy = proxy_start(0, "127.0.0.1", relayed.port);
	const struct table *census = table_parse(
		reach_census(testing_format("127.0.0.1:%s", proxy_port(proxy)), "--psk-file", KEY));
	size_t size;
	const void *bytes = g_bytes_get_data(proxy_overheard(proxy), &size);
	assert_in_range(size, 1, table_sum(census, "total") / 4);
	assert_null(memmem(bytes, size, "grower", strlen("grower")));
}

TEST(a_peer_without_the_key_learns_nothing_and_causes_no_pause)
{
	struct relayed relayed = start_relay(start_grower(NULL));
	uint64_t wakeups = reach_wakeups(relayed.target);
	assert_refused(heapcensus("census", relayed.address, "--psk-file",
				  write_key("0123456789abcdef0123456789abcdef\n", 0600)),
		       1, "the relay has another key; ");
	assert_refused(heapcensus("census", relayed.address), 2, "give --psk-file");

	enum {
		TLS_ALERT_SIZE = 7
	};
	char answer[64];
	assert_true(recv(call(relayed.port, "heapcens\0\0\0\0\0\0\0\0", 16), answer, sizeof(answer),
			 MSG_WAITALL) <= TLS_ALERT_SIZE);
	assert_int_equal(reach_wakeups(relayed.target), wakeups);
	reach_census(relayed.address, "--psk-file", KEY);
	assert_true(reach_wakeups(relayed.target) > wakeups);
}

TEST(a_crowd_of_slow_strangers_does_not_lock_the_daemon_out)
{
	struct relayed relayed = start_relay(start_grower(NULL));
	/* Half say nothing, and half begin a handshake that they never finish. */
	for (int i = 0; i < 800; i++)
		call(relayed.port, "\x16\x03\x01", i % 2 ? 3 : 0);
	assert_string_equal(reach_census(relayed.address, "--psk-file", KEY),
			    reach_census(relayed.target->pid_text));
	process_signal(relayed.relay, SIGTERM);
	assert_in_range(process_expect(relayed.relay, 0)->err->len, 1, 2000);
}

TEST(a_key_survives_being_pasted_and_a_weak_one_is_refused)
{
	struct relayed relayed = start_relay(start_grower(NULL));
	const char *secret = g_strchomp((char *)testing_read_file(KEY));
	reach_census(relayed.address, "--psk-file",
		     write_key(testing_format("\xef\xbb\xbf %s\r\n\r\n", secret), 0600));
	assert_refused(heapcensus("census", relayed.address, "--psk-file", write_key(secret, 0644)),
		       1, "chmod 600");
	assert_refused(heapcensus("relay", relayed.target->pid_text, "--listen", "127.0.0.1:0",
				  "--psk-file", write_key("password\n", 0600)),
		       1, "is not a key");
}

TEST(the_targets_end_is_the_relays_and_the_daemons)
{
	const char *const *environments[] = {NULL, process_preload(testing_scratch("stub"))};
	for (size_t i = 0; i < G_N_ELEMENTS(environments); i++) {
		struct relayed relayed = start_relay(start_grower(environments[i]));
		struct process *daemon = process_start_heapcensus(
			ARGS("attach", relayed.address, "--psk-file", KEY, "-o",
			     testing_scratch(testing_format("run%zu", i))));
		process_await_error(daemon, "sample 1 ");
		process_signal(relayed.target, SIGKILL);
		process_expect(daemon, 0);
		assert_contains(process_expect(relayed.relay, 0)->err->str, "the target has ended");
	}
}

TEST(a_relay_turns_outside_when_the_inside_stub_cannot_pause)
{
	if (geteuid() != 0)
		testing_skip("only root can start a process as another user");
	struct relayed relayed = start_relay(process_start_target(
		"guarded", ARGS("setuid"), process_preload(testing_scratch("stub"))));
	assert_string_equal(reach_census(relayed.address, "--psk-file", KEY),
			    reach_census(relayed.target->pid_text));
}

TEST(a_relay_that_cannot_start_says_why)
{
	struct relayed relayed = start_relay(start_grower(NULL));
	const char *pid = relayed.target->pid_text;
	assert_refused(heapcensus("relay", pid, "--listen", relayed.address, "--psk-file", KEY), 1,
		       "Address already in use; ");
	assert_refused(heapcensus("relay", pid, "--listen", "127.0.0.1:0"), 2, "--psk-file");
	assert_refused(
		heapcensus("relay", "2147483647", "--listen", "127.0.0.1:0", "--psk-file", KEY), 1,
		"no process");
}

TEST(via_sends_the_stub_past_a_banner_and_leaves_no_file)
{
	struct process *target = start_grower(NULL);
	const char *folder = testing_scratch("far away");
	assert_int_equal(mkdir(folder, 0700), 0);
	const char *via =
		testing_format("env TMPDIR='%s' sh -c 'echo Welcome; exec \"$@\"' -", folder);
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", target->pid_text, "--via", via, "-o", testing_scratch("run")));
	process_await_error(daemon, "sample 1 ");
	assert_int_equal(rmdir(folder), 0);
	assert_string_equal(testing_read_file(testing_scratch("run/census.csv")),
			    reach_census(target->pid_text));
}

TEST(a_link_that_takes_its_bytes_in_rare_bursts_delivers_a_census)
{
	/* More than the pipes hold, and it does not compress. */
	testing_need_program("/usr/bin/python3");
	struct process *target = process_start(
		ARGS("/usr/bin/python3", "-ISuc",
		     "kept = open('/dev/urandom', 'rb').read(8 << 20); print('ready'); open(0).read()"),
		NULL);
	process_await_line(target, "ready");
	/* The gap is longer than a stub waits for a daemon on its own host. */
	const char *via = "sh -c '\"$@\" | { dd bs=1 count=300K status=none; sleep 11; cat; }' -";
	assert_string_equal(reach_census(target->pid_text, "--via", via, "--stub",
					 testing_built("heapcensus-stub")),
			    reach_census(target->pid_text));
}

TEST(via_with_a_stub_that_is_there_needs_no_shell)
{
	struct process *target = start_grower(NULL);
	const char *via = "env PATH=/nowhere";
	assert_string_equal(reach_census(target->pid_text, "--via", via, "--stub",
					 testing_built("heapcensus-stub")),
			    reach_census(target->pid_text));
	assert_refused(heapcensus("census", target->pid_text, "--via", via), 1,
		       "name it with --stub");
}

TEST(a_via_that_fails_is_quoted)
{
	const char *pid = start_grower(NULL)->pid_text;
	assert_refused(heapcensus("census", pid, "--via", "sh -c 'echo No route >&2; exit 255'"), 1,
		       "sh ended with status 255: No route; ");
	assert_refused(heapcensus("census", pid, "--via", "no-such-command"), 1,
		       "cannot start no-such-command");
	assert_refused(heapcensus("census", pid, "--via", "env 'open"), 2, "--via takes a command");
	assert_refused(heapcensus("census", "grower", "--via", "env"), 2, "env pidof grower");
	assert_refused(heapcensus("census", "2147483647", "--via", "env"), 1, "no such process");
}
