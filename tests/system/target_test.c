/* How a TARGET on this host is found, and what is said when it cannot be reached. */
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/reach.h"

static struct process *start_grower(const char *const *environment)
{
	return process_start_target("grower", ARGS("grow 100"), environment);
}

static void assert_counts_parcels(const char *census)
{
	const struct table *table = table_parse(census);
	assert_true(table_find(table, "count", "100") >= 0);
}

static void assert_stub_is(const char *target, const char *side)
{
	const char *json =
		process_expect(heapcensus("census", target, "--format", "json"), 0)->out->str;
	assert_contains(json, testing_format("\"%s\"", side));
}

static void assert_refused_untouched(struct process *target, struct process *heapcensus,
				     const char *text)
{
	assert_refused(heapcensus, 1, text);
	process_expect(target, 0);
}

/* A copy of the grower under a name that no other process has. */
static const char *copy_grower(const char *prefix)
{
	const char *path = testing_scratch(testing_format("%s%08x", prefix, g_random_int()));
	reach_shell("cp \"$1\" \"$2\"", ARGS(testing_built("tests/targets/grower"), path));
	return path;
}

static struct process *start_copy(const char *path)
{
	struct process *process = process_start(ARGS(path, "grow 100"), NULL);
	process_await_line(process, "ready");
	return process;
}

static void need_root(void)
{
	if (geteuid() != 0)
		testing_skip("only root can start a process as another user");
}

static struct process *census_without_rights(const struct process *target)
{
	const char *const command[] = {"setpriv",
				       "--bounding-set=-sys_ptrace",
				       "--inh-caps=-sys_ptrace",
				       testing_built("heapcensus"),
				       "census",
				       target->pid_text,
				       NULL};
	return process_start(command + (geteuid() == 0 ? 0 : 3), NULL);
}

static int listen_at(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(fd, 4), 0);
	return fd;
}

TEST(a_process_that_is_not_there_is_refused)
{
	assert_refused(heapcensus("census", "2147483647"), 1, "there is no process 2147483647; ");
	assert_refused(heapcensus("attach", "99999999999"), 2, "is not a process id; ");
	assert_refused(heapcensus("census", "no-such-program"), 1,
		       "no process or file named no-such-program; ");
	assert_refused(heapcensus("census", "./no/such/file"), 1, "No such file or directory; ");
}

TEST(a_zombie_is_refused)
{
	struct process *target = process_finish(start_grower(NULL));
	assert_refused(heapcensus("census", target->pid_text), 1, "(grower) has ended");
}

TEST(a_threads_id_leads_to_its_process)
{
	struct process *target = process_start_target("known_heap", NULL, NULL);
	const char *tid = reach_shell("ls /proc/$1/task | grep -vx $1 | head -n 1 | tr -d '\\n'",
				      ARGS(target->pid_text));
	assert_refused(heapcensus("census", tid), 1,
		       testing_format("a thread of process %d; ", target->pid));
}

TEST(a_name_finds_its_one_process_however_long)
{
	const char *prefixes[] = {"a", "longer-than-the-kernel-keeps-"};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		const char *path = copy_grower(prefixes[i]);
		start_copy(path);
		assert_counts_parcels(reach_census(strrchr(path, '/') + 1));
	}
}

TEST(a_name_of_several_processes_lists_them)
{
	const char *path = copy_grower("twin");
	struct process *first = start_copy(path), *second = start_copy(path);
	uint64_t wakeups = reach_wakeups(first) + reach_wakeups(second);
	struct process *refused = heapcensus("census", strrchr(path, '/') + 1);
	assert_refused(refused, 1, "2 processes are named twin");
	assert_contains(refused->err->str, testing_format("%d (twin", first->pid));
	assert_contains(refused->err->str, testing_format("%d (twin", second->pid));
	assert_int_equal(reach_wakeups(first) + reach_wakeups(second), wakeups);
}

TEST(a_traced_process_is_refused_with_its_tracer)
{
	struct process *target = process_start_target("guarded", ARGS("traced"), NULL);
	assert_refused_untouched(target, heapcensus("census", target->pid_text),
				 testing_format("(pid %d) is tracing it; detach", getpid()));
}

TEST(a_missing_capability_is_named)
{
	struct process *target = process_start_target("guarded", ARGS("undumpable"), NULL);
	assert_refused_untouched(target, census_without_rights(target), "needs CAP_SYS_PTRACE; ");
}

TEST(another_users_process_is_refused_with_that_user)
{
	need_root();
	struct process *target = process_start_target("guarded", ARGS("setuid"), NULL);
	assert_refused_untouched(target, census_without_rights(target), "another user (uid 65534)");
}

TEST(a_32_bit_process_is_refused)
{
	enum {
		BASE = 0x8048000
	};
	struct program {
		Elf32_Ehdr header;
		Elf32_Phdr segment;
		char code[10]; /* for (;;) pause(); */
	} program = {
		.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
				       EV_CURRENT},
			   .e_type = ET_EXEC,
			   .e_machine = EM_386,
			   .e_entry = BASE + offsetof(struct program, code),
			   .e_phoff = offsetof(struct program, segment),
			   .e_phentsize = sizeof(Elf32_Phdr),
			   .e_phnum = 1},
		.segment = {PT_LOAD, 0, BASE, BASE, sizeof(program), sizeof(program), PF_R | PF_X,
			    4096},
		.code = "\xb8\x1d\0\0\0\xcd\x80\xeb\xf7",
	};
	const char *path = testing_scratch("old");
	assert_true(g_file_set_contents(path, (const char *)&program, sizeof(program), NULL));
	assert_int_equal(chmod(path, 0700), 0);
	struct process *target = process_start(ARGS(path), NULL);
	g_autofree char *running =
		g_file_read_link(testing_format("/proc/%d/exe", target->pid), NULL);
	if (!running || !g_str_has_suffix(running, "/old"))
		testing_skip("this kernel runs no 32-bit programs");
	assert_refused(heapcensus("census", target->pid_text), 1, "it is a 32-bit process");
}

TEST(an_inside_stub_is_used_by_pid_and_by_socket)
{
	const char *socket = testing_scratch("stub");
	struct process *target = start_grower(process_preload(socket));
	assert_stub_is(target->pid_text, "inside");
	assert_stub_is(socket, "inside");
	assert_counts_parcels(reach_census(socket));
}

TEST(a_stopped_process_is_reached_from_outside)
{
	const char *socket = testing_scratch("stub");
	struct process *target = start_grower(process_preload(socket));
	process_signal(target, SIGSTOP);
	assert_int_equal(waitid(P_PID, target->pid, &(siginfo_t){0}, WSTOPPED), 0);
	assert_stub_is(target->pid_text, "outside");
	assert_stub_is(socket, "outside");
}

TEST(a_stub_that_cannot_pause_gives_way_to_the_outside_one)
{
	need_root();
	struct process *target = process_start_target("guarded", ARGS("setuid"),
						      process_preload(testing_scratch("stub")));
	assert_stub_is(target->pid_text, "outside");

	struct process *run = process_start_heapcensus(
		ARGS("run", "-i", "off", "-o", testing_scratch("run"), "--",
		     testing_built("tests/targets/guarded"), "setuid"));
	process_expect(run, 0);
	const struct table *samples = table_read(testing_scratch("run/samples.csv"));
	assert_int_equal(samples->rows->len, 2);
	assert_string_equal(table_cell(samples, 1, "label"), "exit");
	assert_string_equal(table_cell(samples, 1, "status"), "ok");
}

TEST(a_listener_that_took_the_stubs_place_is_told_nothing)
{
	const char *socket = testing_scratch("stub");
	struct process *target = start_grower(process_preload(socket));
	assert_int_equal(unlink(socket), 0);
	int listener = listen_at(socket);
	assert_stub_is(target->pid_text, "outside");
	int caller = accept(listener, NULL, NULL);
	assert_int_equal(read(caller, &(char){0}, 1), 0);
	close(caller);
	close(listener);
}

TEST(a_socket_that_nothing_listens_on_is_refused)
{
	close(listen_at(testing_scratch("stale")));
	assert_refused(heapcensus("census", testing_scratch("stale")), 1,
		       "nothing listens there any more; ");
}

TEST(an_installation_finds_its_stubs_wherever_it_is_moved)
{
	reach_shell(
		"mkdir -p \"$2/bin\" \"$2/lib\"; cp \"$1/heapcensus\" \"$1/heapcensus-stub\" \"$2/bin\";"
		"cp \"$1/.libs/libheapcensus.so.0\" \"$2/lib\"",
		ARGS(testing_built("."), testing_scratch("my tools")));
	const char *program = testing_scratch("my tools/bin/heapcensus");
	process_expect(process_start(ARGS(program, "census", start_grower(NULL)->pid_text), NULL),
		       0);
	process_expect(process_start(ARGS(program, "run", "-o", testing_scratch("run"), "--",
					  testing_built("tests/targets/grower")),
				     NULL),
		       0);
	assert_contains(testing_read_file(testing_scratch("run/run.json")), "\"inside\"");
}

static ino_t cached_program(const char *cache)
{
	struct stat status;
	assert_int_equal(
		stat(reach_shell("printf %s \"$1\"/heapcensus/*.module", ARGS(cache)), &status), 0);
	return status.st_ino;
}

static const char *census_with_cache(const struct process *target, const char *cache)
{
	return reach_output(process_start(
		ARGS(testing_built("heapcensus"), "census", target->pid_text, "--format", "csv"),
		ARGS(testing_format("XDG_CACHE_HOME=%s", cache))));
}

TEST(a_program_with_no_build_id_is_cached_by_its_content)
{
	const char *path = copy_grower("plain"), *cache = testing_scratch("cache");
	reach_shell("objcopy -R .note.gnu.build-id \"$1\"", ARGS(path));
	struct process *target = start_copy(path);
	assert_contains(census_with_cache(target, cache), "\nparcel,");
	ino_t entry = cached_program(cache);
	assert_contains(census_with_cache(target, cache), "\nparcel,");
	assert_int_equal(cached_program(cache), entry);

	/* Another build, of the same size and in the same place. */
	reach_shell("LC_ALL=C sed -i s/parcel/packet/g \"$1\"", ARGS(path));
	assert_contains(census_with_cache(start_copy(path), cache), "\npacket,");
}

TEST(a_run_names_the_program_that_its_wrapper_became)
{
	const char *sides[] = {"--outside", "--pause=auto"};
	for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
		const char *folder = testing_scratch(sides[i]);
		process_expect(heapcensus("run", sides[i], "-o", folder, "--", "env",
					  testing_built("tests/targets/grower")),
			       0);
		assert_contains(testing_read_file(testing_format("%s/run.json", folder)),
				"\"grower\"");
	}
}
