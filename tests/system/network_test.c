/* Two hosts, made of namespaces and joined by a virtual cable; and a locked-down container. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/proxy.h"
#include "tests/support/reach.h"
#include "tests/targets/known_heap.h"

#define FAR_ADDRESS "192.0.2.2"

struct hosts {
	struct process *near; /* holds the daemon's network namespace */
	const char *target;   /* its id here; over there it is 1 */
	const char *folder;   /* the far host's own files, which are nowhere else */
};

static void need_namespaces(void)
{
	if (geteuid() != 0 ||
	    process_finish(process_start(ARGS("unshare", "-nmpf", "true"), NULL))->status != 0)
		testing_skip("only root can make namespaces for these hosts");
	testing_need_program("ip");
}

/* Runs the script as the first process of new namespaces, and gives its id once it is ready. */
static const char *start_contained(const char *script, const char *const *environment)
{
	struct process *unshare = process_start(
		ARGS("unshare", "-nmpf", "--mount-proc", "--kill-child", "sh", "-ec", script),
		environment);
	process_await_line(unshare, "ready");
	const char *children =
		testing_format("/proc/%d/task/%d/children", unshare->pid, unshare->pid);
	return g_strchomp((char *)testing_read_file(children));
}

static struct hosts start_hosts(void)
{
	need_namespaces();
	struct hosts hosts = {.folder = testing_scratch("far")};
	hosts.target = start_contained(
		"mkdir \"$FAR\"; mount -t tmpfs far \"$FAR\"; cd \"$FAR\"; cp \"$PROGRAM\" .;"
		"cp $(ldd known_heap | grep -o '/.*libc.so.6') .; LD_LIBRARY_PATH=$FAR exec ./known_heap",
		ARGS(testing_format("FAR=%s", hosts.folder),
		     testing_format("PROGRAM=%s", testing_built("tests/targets/known_heap"))));
	hosts.near = process_start(ARGS("unshare", "-n", "sh", "-c", "echo ready; exec cat"), NULL);
	process_await_line(hosts.near, "ready");
	reach_shell("near=\"nsenter -t $1 -n ip\" far=\"nsenter -t $2 -n ip\";"
		    "$near link add cable type veth peer name cable netns $2;"
		    "$near address add 192.0.2.1/24 dev cable; $far address add " FAR_ADDRESS
		    "/24 dev cable;"
		    "$near link set lo up; $near link set cable up; $far link set cable up",
		    ARGS(hosts.near->pid_text, hosts.target));
	assert_false(
		g_file_test(testing_format("%s/known_heap", hosts.folder), G_FILE_TEST_EXISTS));
	return hosts;
}

/* So that all that the daemon knows of the target came from the stub. */
#define OWN_CACHE ARGS(testing_format("XDG_CACHE_HOME=%s", testing_scratch("cache")))

#define start_near(hosts, ...)                                                                     \
	process_start(ARGS("nsenter", "-t", (hosts)->near->pid_text, "-n",                         \
			   testing_built("heapcensus"), __VA_ARGS__),                              \
		      OWN_CACHE)

#define start_alone(...) process_start(ARGS(testing_built("heapcensus"), __VA_ARGS__), OWN_CACHE)

#define start_far(hosts, ...)                                                                      \
	process_start(ARGS("nsenter", "-t", (hosts)->target, "-n", "-m", "-p", __VA_ARGS__), NULL)

static void start_sshd(const struct hosts *hosts)
{
	const char *unpacked = testing_built("unpacked");
	testing_prepared("unpacked/usr/sbin/sshd");
	reach_shell("for key in \"$1\" \"$2\"; do ssh-keygen -q -t ed25519 -N '' -f \"$key\"; done",
		    ARGS(testing_scratch("host"), testing_scratch("user")));
	/* Its accounts and its /run are the far host's own. From 9.8 on it is several programs. */
	static const char script[] =
		"cd \"$1\"; mount -t tmpfs run /run; mkdir /run/sshd; echo 'root:*:1::::::' >shadow;"
		"printf '%s\\n' \"root:*:0:0::$1:/bin/sh\" sshd:*:99:99::/run/sshd:/bin/false >passwd;"
		"mount --bind passwd /etc/passwd; mount --bind shadow /etc/shadow;"
		"printf '%s\\n' \"HostKey $1/../host\" \"AuthorizedKeysFile $1/../user.pub\" 'StrictModes no'"
		" 'PidFile none' 'ListenAddress " FAR_ADDRESS "' >config;"
		"for part in session auth; do path=$2/usr/lib/openssh/sshd-$part;"
		" [ ! -e \"$path\" ] || echo \"Sshd${part}Path $path\" >>config; done;"
		"exec \"$2/usr/sbin/sshd\" -D -e -f \"$1/config\"";
	process_await_error(start_far(hosts, "sh", "-ec", script, "sh", hosts->folder, unpacked),
			    "Server listening");
}

static const char *ssh_to(const char *host, const char *port)
{
	return testing_format(
		"ssh -F none -i '%s' -o BatchMode=yes -o StrictHostKeyChecking=no "
		"-o UserKnownHostsFile=/dev/null -o KexAlgorithms=curve25519-sha256 -p %s root@%s",
		testing_scratch("user"), port, host);
}

static void assert_same_as_local(const struct hosts *hosts, const char *census)
{
	assert_string_equal(census, reach_census(hosts->target));
	assert_int_equal(table_value(table_parse(census), "order", "count"),
			 KNOWN_THREADS * ORDERS_PER_THREAD);
}

static void assert_cut_loses_one_sample(const struct hosts *hosts, struct proxy *proxy,
					struct process *daemon)
{
	process_await_error(daemon, "sample 1 ");
	/* Past the short replies that come first, and well short of a whole image. */
	proxy_cut_after(proxy, 40000);
	process_await_error(daemon, "is back");
	size_t so_far = table_read(testing_scratch("run/samples.csv"))->rows->len;
	process_await_error(daemon, testing_format("sample %zu ", so_far + 1));
	process_signal(daemon, SIGTERM);
	process_expect(daemon, 0);

	const struct table *samples = table_read(testing_scratch("run/samples.csv"));
	int lost = table_find(samples, "status", "skipped");
	assert_in_range(lost, 1, samples->rows->len - 2);
	assert_contains(table_cell(samples, lost, "reason"), "the link to the target is lost");
	for (size_t row = 0; row < samples->rows->len; row++)
		if (row != (size_t)lost)
			assert_string_equal(table_cell(samples, row, "allocated"),
					    table_cell(samples, 0, "allocated"));
	assert_same_as_local(hosts, testing_read_file(testing_scratch("run/census.csv")));
}

TEST(ssh_gives_the_local_census_and_a_cut_loses_one_sample)
{
	struct hosts hosts = start_hosts();
	start_sshd(&hosts);
	struct process *census = start_near(&hosts, "census", "1", "--via",
					    ssh_to(FAR_ADDRESS, "22"), "--format", "csv");
	assert_same_as_local(&hosts, process_expect(census, 0)->out->str);

	struct proxy *proxy = proxy_start(hosts.near->pid, FAR_ADDRESS, "22");
	assert_cut_loses_one_sample(&hosts, proxy,
				    start_near(&hosts, "attach", "1", "--via",
					       ssh_to("127.0.0.1", proxy_port(proxy)), "-i",
					       "500ms", "-o", testing_scratch("run")));
}

TEST(a_relay_gives_the_local_census_and_a_cut_loses_one_sample)
{
	struct hosts hosts = start_hosts();
	const char *key = testing_scratch("key"), *address = FAR_ADDRESS ":7878";
	reach_relay_port(start_far(&hosts, testing_built("heapcensus"), "relay", "1", "--listen",
				   address, "--psk-file", key));
	struct process *census =
		start_near(&hosts, "census", address, "--psk-file", key, "--format", "csv");
	assert_same_as_local(&hosts, process_expect(census, 0)->out->str);

	struct proxy *proxy = proxy_start(hosts.near->pid, FAR_ADDRESS, "7878");
	assert_cut_loses_one_sample(
		&hosts, proxy,
		start_near(&hosts, "attach", testing_format("127.0.0.1:%s", proxy_port(proxy)),
			   "--psk-file", key, "-i", "500ms", "-o", testing_scratch("run")));
}

TEST(a_locked_down_container_gets_the_short_pause_and_names)
{
	need_namespaces();
	const char *debug = testing_scratch("debug");
	const char *target = start_contained(
		"mkdir \"$ROOT\" \"$DEBUG\"; mount -t tmpfs -o mode=755 root \"$ROOT\"; cd \"$ROOT\";"
		"program=$BUILD/tests/targets/grower; objcopy --only-keep-debug \"$program\" \"$DEBUG/any.debug\";"
		"strip -o grower \"$program\"; cp \"$BUILD/heapcensus-stub\" .;"
		"cp -L --parents $(ldd grower | grep -o '/[^ ]*') .; chmod -R a+rX .;"
		"mkdir proc; mount -t proc proc proc; mount -o remount,ro \"$ROOT\";"
		"exec \"$BUILD/tests/targets/guarded\" confine \"$ROOT\" /grower 'grow 500000'",
		ARGS(testing_format("ROOT=%s", testing_scratch("root")),
		     testing_format("DEBUG=%s", debug),
		     testing_format("BUILD=%s", testing_built("."))));
	assert_contains(testing_read_file(testing_format("/proc/%s/status", target)),
			"Seccomp:\t2");

	/* From the host by its host id, and through a stub in the container. */
	const char *via = testing_format("nsenter -t %s -n -m -p", target);
	struct process *runs[] = {
		process_finish(start_alone("attach", target, "-n", "1", "--debug-dir", debug, "-o",
					   testing_scratch("0"))),
		process_finish(start_alone("attach", "1", "--via", via, "--stub",
					   "/heapcensus-stub", "-n", "1", "--debug-dir", debug,
					   "-o", testing_scratch("1"))),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
		process_expect(runs[i], 0);
		const char *folder = testing_scratch(testing_format("%zu", i));
		assert_string_equal(table_cell(table_read(testing_format("%s/samples.csv", folder)),
					       0, "method"),
				    "fork");
		assert_int_equal(table_value(table_read(testing_format("%s/census.csv", folder)),
					     "parcel", "count"),
				 500000);
	}

	struct process *unnamed =
		process_expect(start_alone("census", target, "--format", "csv"), 0);
	assert_int_equal(table_find(table_parse(unnamed->out->str), "key", "parcel"), -1);
	assert_contains(unnamed->err->str,
			reach_shell("readelf -n \"$1\" | sed -n 's/.*Build ID: //p' | tr -d '\\n'",
				    ARGS(testing_built("tests/targets/grower"))));
}
