/*
 * Our side dies, stops or goes deaf. HEAPCENSUS_TEST_KILLS sets how many times each random test
 * strikes, and HEAPCENSUS_TEST_SEED when.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/go.h"
#include "tests/support/talker.h"

static long setting(const char *name, long otherwise)
{
	const char *value = getenv(name);
	return value ? strtol(value, NULL, 10) : otherwise;
}

static long kill_count(void)
{
	return setting("HEAPCENSUS_TEST_KILLS", 20);
}

static void show_progress(long kills)
{
	if (kills % 50 == 0 && kills < kill_count())
		printf("%ld kills so far\n", kills);
}

static GRand *seeded(void)
{
	return testing_defer((GDestroyNotify)g_rand_free,
			     g_rand_new_with_seed((guint32)setting("HEAPCENSUS_TEST_SEED", 1)));
}

/* It runs, is not traced, and has no living copy. Returns how many zombies it has. */
static int expect_unharmed(struct subject witness)
{
	struct children children;
	subject_ask(witness, "check");
	AWAIT((children = subject_children(witness.pid), !children.living));
	AWAIT(!subject_figure(witness.pid, "status", "TracerPid:"));
	return children.zombies;
}

static void sweep_and_finish(struct subject witness)
{
	talker_capture(talker_open(witness), METHOD(FORK));
	subject_finish(witness);
}

/* Keeps a stub capturing, up to a random moment. A first capture shows how long one takes. */
static void keep_busy(struct talker *talker, GRand *random)
{
	gint64 began = g_get_monotonic_time();
	talker_capture(talker, METHOD(FORK));
	gint64 microseconds =
		(gint64)(g_rand_double(random) * (double)(g_get_monotonic_time() - began));
	static char bytes[1 << 20];
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	for (int i = 0; i < 100; i++)
		talker_send(talker, FRAMES_REQUEST(CAPTURE, capture, &capture));
	gint64 end = g_get_monotonic_time() + microseconds;
	for (gint64 left; (left = end - g_get_monotonic_time()) > 0;)
		if (ppoll(&(struct pollfd){talker->from, POLLIN, 0}, 1,
			  &(struct timespec){left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000},
			  NULL) > 0)
			assert_true(read(talker->from, bytes, sizeof(bytes)) > 0);
}

/* A long test would run out of descriptors, and fill /proc with zombies. */
static void put_away(struct process *process)
{
	assert_int_equal(waitpid(process_finish(process)->pid, NULL, 0), process->pid);
	process->pid = 0;
	int *fds[] = {&process->output, &process->errors};
	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
		if (*fds[i] >= 0)
			close(*fds[i]);
		*fds[i] = -1;
	}
}

static void kill_outside_stubs(struct subject witness)
{
	GRand *random = seeded();
	long with_child = 0;
	for (long i = 0; i < kill_count(); i++) {
		struct talker *talker = talker_open(witness);
		keep_busy(talker, random);
		process_signal(talker->stub, SIGKILL);
		talker_close(talker);
		put_away(talker->stub);
		with_child += expect_unharmed(witness) > 0;
		show_progress(i + 1);
	}
	printf("%ld kills, no harm; %ld left a zombie to sweep\n", kill_count(), with_child);
	sweep_and_finish(witness);
}

TEST(the_outside_stub_is_killed_at_random)
{
	kill_outside_stubs(subject_start(OUTSIDE, "witness", NULL));
}

/* Its threads run on small stacks that move, and are preempted by signals. */
TEST(the_outside_stub_of_a_go_program_is_killed_at_random)
{
	kill_outside_stubs(go_start(go_program("busy", ""), NULL));
}

/* The stub stops only for its calls of ptrace. */
static pid_t start_traced_stub(const char *pid, const char *requests)
{
	const char *stub = testing_built("heapcensus-stub");
	const char *puppet = testing_built("tests/targets/puppet");
	const char *command = testing_format("stop_on %d", SYS_ptrace);
	pid_t child = fork();
	if (child == 0) {
		dup2(open(requests, O_RDONLY), STDIN_FILENO);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(puppet, puppet, command, "--", stub, pid, NULL);
		_exit(1);
	}
	assert_true(child > 0);
	assert_int_equal(waitpid(child, NULL, 0), child);
	ptrace(PTRACE_SETOPTIONS, child, 0,
	       PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
	return child;
}

/* Kills the stub as it is about to make that call of ptrace. False if it ends before. */
static bool kill_at_step(pid_t stub, int step)
{
	for (int status, signal = 0;;) {
		ptrace(PTRACE_CONT, stub, 0, (long)signal);
		assert_int_equal(waitpid(stub, &status, 0), stub);
		if (!WIFSTOPPED(status))
			return false;
		signal = status >> 16 ? 0 : WSTOPSIG(status);
		if (status >> 16 == PTRACE_EVENT_SECCOMP && !step--)
			break;
	}
	assert_true(stub > 0 && kill(stub, SIGKILL) == 0);
	return waitpid(stub, NULL, 0) == stub;
}

TEST(the_outside_stub_is_killed_at_each_of_its_steps)
{
	struct subject witness = subject_start(OUTSIDE, "witness", NULL);
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	talker_add_greeting(bytes, PROTOCOL_MAJOR);
	frames_append(bytes, &FRAMES_REQUEST(CAPTURE, capture, &capture).base, 0);
	const char *requests = testing_scratch("requests");
	assert_true(g_file_set_contents(requests, (char *)bytes->data, bytes->len, NULL));
	struct talker *sweeper = NULL;
	int step = 0;
	for (; kill_at_step(start_traced_stub(witness.process->pid_text, requests), step); step++) {
		if (!expect_unharmed(witness))
			continue;
		talker_capture(sweeper = talker_open(witness), METHOD(COPY));
		talker_close(sweeper);
		put_away(sweeper->stub);
		assert_int_equal(subject_children(witness.pid).zombies, 0);
	}
	assert_true(step > 50 && sweeper);
	subject_finish(witness);
}

TEST(the_inside_helper_is_killed_at_random)
{
	struct subject witness = subject_start(INSIDE, "witness", NULL);
	GRand *random = seeded();
	for (long i = 0; i < kill_count(); i++) {
		struct talker *talker = talker_open(witness);
		keep_busy(talker, random);
		/* It is the helper or its child, and with nothing being read neither ends by
		 * itself. */
		pid_t victim;
		AWAIT((victim = subject_children(witness.pid).last_living) > 0);
		pid_t parent = (pid_t)subject_figure(victim, "status", "PPid:");
		if (i % 2 && parent != witness.pid &&
		    subject_figure(parent, "status", "PPid:") == (uint64_t)witness.pid)
			victim = parent;
		assert_true(victim > 0);
		kill(victim, SIGKILL);
		talker_close(talker);
		expect_unharmed(witness);
	}
	sweep_and_finish(witness);
}

static struct process *start_busy_daemon(struct subject witness, long number, GRand *random)
{
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", witness.process->pid_text, "-i", "1ms", "--pause", "fork", "-o",
		     testing_scratch(testing_format("run%ld", number))));
	process_await_error(daemon, "sample 1 ");
	g_usleep(g_rand_int_range(random, 0, 30000));
	return daemon;
}

TEST_BOTH_STUBS(the_daemon_is_killed_at_random)
{
	struct subject witness = subject_start(kind, "witness", NULL);
	GRand *random = seeded();
	for (long i = 0; i < kill_count(); i++) {
		struct process *daemon = start_busy_daemon(witness, i, random);
		process_signal(daemon, SIGKILL);
		put_away(daemon);
		expect_unharmed(witness);
		AWAIT(!subject_children(witness.pid).zombies);
		show_progress(i + 1);
	}
	printf("%ld kills, no harm\n", kill_count());
	subject_finish(witness);
}

TEST_BOTH_STUBS(the_daemon_gets_ctrl_z_and_ctrl_c)
{
	struct subject witness = subject_start(kind, "witness", NULL);
	GRand *random = seeded();
	for (long i = 0; i < 4; i++) {
		struct process *daemon = start_busy_daemon(witness, i, random);
		assert_true(daemon->pid > 0 && kill(-daemon->pid, SIGTSTP) == 0);
		AWAIT(subject_state(daemon->pid) == 'T');
		subject_ask(witness, "check");
		kill(-daemon->pid, SIGCONT);
		g_usleep(g_rand_int_range(random, 0, 10000));
		kill(-daemon->pid, SIGINT);
		process_expect(daemon, 0);
		assert_int_equal(expect_unharmed(witness), 0);
	}
	subject_finish(witness);
}

TEST(the_outside_stub_ignores_the_terminal_and_ends_cleanly_on_sigterm)
{
	struct subject witness = subject_start(OUTSIDE, "witness", NULL);
	GRand *random = seeded();
	const int signals[] = {SIGTSTP, SIGINT, SIGQUIT, SIGHUP, SIGTTIN, SIGTTOU};
	for (int round = 0; round < 5; round++) {
		struct talker *talker = talker_open(witness);
		for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
			struct picture *picture =
				talker_begin(talker, talker_usual_capture(METHOD(FORK)));
			process_signal(talker->stub, signals[i]);
			assert_true(talker_read_on(talker, picture)->is_whole);
		}
		keep_busy(talker, random);
		process_signal(talker->stub, SIGTERM);
		AWAIT(subject_state(talker->stub->pid) == 'Z');
		assert_in_range(process_finish(talker->stub)->status, 0, 1);
		assert_int_equal(expect_unharmed(witness), 0);
	}
	subject_finish(witness);
}

TEST_BOTH_STUBS(a_cut_link_ends_the_child)
{
	struct subject puppet = puppet_start(kind, "fill 32");
	struct talker *talker = talker_open(puppet);
	talker_begin(talker, talker_usual_capture(METHOD(FORK)));
	assert_true(subject_children(puppet.pid).living > 0);
	talker_close(talker);
	subject_finish(puppet);
}

/* Both at once, as this takes the stubs' whole patience. */
TEST(a_peer_that_stops_reading_is_dropped)
{
	struct subject puppets[] = {puppet_start(OUTSIDE, "fill 32"),
				    puppet_start(INSIDE, "fill 32")};
	struct talker *talkers[2];
	struct picture *pictures[2];
	for (int i = 0; i < 2; i++) {
		talkers[i] = talker_open(puppets[i]);
		pictures[i] = talker_begin(talkers[i], talker_usual_capture(METHOD(FORK)));
		subject_ask(puppets[i], "refill 1");
		assert_true(subject_children(puppets[i].pid).living > 0);
	}
	/* Meanwhile a program's own call waits for a daemon that never answers. */
	struct subject caller = subject_start(INSIDE, "puppet_linked", NULL);
	struct talker *deaf = talker_open(caller);
	assert_int_equal(subject_ask(caller, "census never"), ETIMEDOUT);
	Wire__Capture late = talker_usual_capture(METHOD(AUTO));
	late.ticket = talker_await_event(deaf, EVENT(CENSUS_WANTED))->ticket;
	talker_expect_refusal(deaf, late, CAUSE(SKIPPED), "gave up waiting");

	for (int i = 0; i < 2; i++) {
		AWAIT(!subject_children(puppets[i].pid).living);
		assert_false(talker_read_on(talkers[i], pictures[i])->is_whole);
		sweep_and_finish(puppets[i]);
	}
}
