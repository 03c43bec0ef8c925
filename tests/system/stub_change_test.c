/* The target changes, or ends, under a stub. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/table.h"
#include "tests/support/talker.h"

struct mid_capture {
	struct subject puppet;
	struct talker *talker;
	struct picture *picture;
	long address;
};

static struct mid_capture reach_mid_capture(enum stub_kind kind)
{
	struct mid_capture mid = {.puppet = puppet_start(kind, NULL)};
	mid.address = subject_ask(mid.puppet, "fill 24");
	mid.talker = talker_open(mid.puppet);
	mid.picture = talker_begin(mid.talker, talker_usual_capture(METHOD(FORK)));
	assert_non_null(mid.picture->start);
	return mid;
}

static void expect_whole(struct mid_capture mid)
{
	assert_true(talker_read_on(mid.talker, mid.picture)->is_whole);
	talker_assert_filled(mid.picture, mid.address, 24 * MIB);
}

TEST_BOTH_STUBS(it_forks_and_its_children_leave_the_socket_alone)
{
	struct mid_capture mid = reach_mid_capture(kind);
	assert_int_equal(subject_ask(mid.puppet, "fork"), 7);
	assert_int_equal(subject_ask(mid.puppet, "fork exit 3"), 3);
	expect_whole(mid);
	talker_capture(talker_open(mid.puppet), METHOD(FORK));
	subject_finish(mid.puppet);
	assert_string_equal(mid.puppet.process->err->str, "");
}

TEST_BOTH_STUBS(it_closes_every_descriptor)
{
	struct mid_capture mid = reach_mid_capture(kind);
	assert_int_equal(subject_ask(mid.puppet, "descriptors"), 3);
	subject_ask(mid.puppet, "close_all");
	expect_whole(mid);
	talker_capture(talker_open(mid.puppet), METHOD(FORK));
	subject_finish(mid.puppet);
}

TEST_BOTH_STUBS(the_child_holds_none_of_its_descriptors)
{
	struct mid_capture mid = reach_mid_capture(kind);
	process_write_line(mid.puppet.process, "close_output");
	char byte;
	assert_int_equal(read(mid.puppet.process->output, &byte, 1), 0);
	assert_true(subject_children(mid.puppet.pid).living > 0);
}

TEST_BOTH_STUBS(it_execs_in_mid_capture)
{
	struct mid_capture mid = reach_mid_capture(kind);
	process_write_line(mid.puppet.process, "exec_often 1");
	process_await_line(mid.puppet.process, "ready");
	if (kind == OUTSIDE) {
		expect_whole(mid);
		assert_string_equal(talker_await_event(mid.talker, EVENT(EXEC))->process->name,
				    "exe");
	} else {
		assert_false(talker_read_on(mid.talker, mid.picture)->is_whole);
		mid.talker = talker_open(mid.puppet);
	}
	assert_in_range(talker_capture(mid.talker, METHOD(FORK))->bytes, 3 * MIB, 5 * MIB);
	subject_finish(mid.puppet);
}

TEST(an_exec_in_mid_capture_costs_one_sigchld_and_leaves_no_zombie)
{
	struct mid_capture mid = reach_mid_capture(OUTSIDE);
	process_write_line(mid.puppet.process, "exec");
	process_await_line(mid.puppet.process, "ready");
	assert_int_equal(subject_ask(mid.puppet, "raise_children 0"), 0);
	expect_whole(mid);
	talker_settle(mid.talker);
	assert_int_equal(subject_children(mid.puppet.pid).zombies, 0);
	assert_int_equal(subject_ask(mid.puppet, "raise_children 0"), 1);
	subject_finish(mid.puppet);
}

TEST_BOTH_STUBS(it_execs_again_and_again_from_any_thread)
{
	struct subject puppet = puppet_start(kind, "fill 3");
	struct process *daemon = process_start_heapcensus(ARGS(
		"attach", puppet.process->pid_text, "-i", "1ms", "-o", testing_scratch("run")));
	process_await_error(daemon, "sample 1 ");
	struct subject from_outside = {puppet.process, puppet.pid, NULL};
	struct talker *talker = talker_open(from_outside);
	process_write_line(puppet.process, "exec_often 30");
	for (int i = 0; i < 40; i++) {
		struct picture *picture = talker_read_on(
			talker, talker_begin(talker, talker_usual_capture(METHOD(FORK))));
		if (!picture->is_whole &&
		    (!picture->failure || picture->failure->cause != CAUSE(SKIPPED)))
			testing_fail("%s",
				     picture->failure ? picture->failure->message : "no link");
	}
	process_await_line(puppet.process, "ready");
	process_signal(daemon, SIGINT);
	process_expect(daemon, 0);
	talker_capture(talker_open(puppet), METHOD(FORK));
	subject_finish(puppet);
}

TEST_BOTH_STUBS(it_daemonises)
{
	struct mid_capture mid = reach_mid_capture(kind);
	pid_t copy = subject_children(mid.puppet.pid).last_living;
	pid_t heir = (pid_t)subject_ask(mid.puppet, "daemonise");
	talker_read_on(mid.talker, mid.picture);
	AWAIT(subject_state(copy) == 0 || subject_state(copy) == 'Z');
	process_expect(census_patiently(testing_format("%d", heir)), 0);
	assert_int_equal(subject_ask(mid.puppet, "pid"), heir);
}

TEST_BOTH_STUBS(it_drops_its_privileges)
{
	subject_need_root();
	struct mid_capture mid = reach_mid_capture(kind);
	subject_ask(mid.puppet, "become_user 65534");
	expect_whole(mid);
	if (kind == INSIDE)
		talker_expect_refusal(mid.talker, talker_usual_capture(METHOD(FORK)),
				      CAUSE(NOT_PERMITTED), "changed its user");
	process_expect(census_patiently(mid.puppet.process->pid_text), 0);
	subject_finish(mid.puppet);
}

TEST_BOTH_STUBS(it_changes_its_root)
{
	subject_need_root();
	struct subject puppet = puppet_start(kind, "fill 4");
	subject_ask(puppet, testing_format("change_root %s", testing_scratch("")));
	process_expect(census_patiently(puppet.process->pid_text), 0);
	subject_finish(puppet);
}

TEST_BOTH_STUBS(it_exits_in_mid_capture)
{
	struct mid_capture mid = reach_mid_capture(kind);
	pid_t copy = subject_children(mid.puppet.pid).last_living;
	process_write_line(mid.puppet.process, "exit 42");
	process_expect(mid.puppet.process, 42);
	talker_read_on(mid.talker, mid.picture);
	AWAIT(subject_state(copy) == 0 || subject_state(copy) == 'Z');
}

TEST_BOTH_STUBS(it_exits_at_any_moment_of_a_capture)
{
	for (int round = 0; round < 30; round++) {
		struct subject puppet = puppet_start(kind, "fill 1", "threads 4");
		struct talker *talker = talker_open(puppet);
		Wire__Capture capture = talker_usual_capture(METHOD(FORK));
		talker_send(talker, FRAMES_REQUEST(CAPTURE, capture, &capture));
		g_usleep(round * 70UL);
		process_write_line(puppet.process, round % 2 ? "exit 42" : "exit_in_thread 42");
		while (talker_receive(talker))
			;
		process_expect(puppet.process, 42);
	}
}

TEST_BOTH_STUBS(its_exit_code_is_reported)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	process_write_line(puppet.process, "exit 42");
	const Wire__Ending *ending = talker_await_event(talker, EVENT(ENDED))->ending;
	assert_true(ending->exited);
	assert_int_equal(ending->exit_code, 42);
}

TEST(its_fatal_signal_is_reported)
{
	struct subject puppet = puppet_start(OUTSIDE, NULL);
	struct talker *talker = talker_open(puppet);
	process_signal(puppet.process, SIGKILL);
	const Wire__Ending *ending = talker_await_event(talker, EVENT(ENDED))->ending;
	assert_false(ending->exited || ending->out_of_memory);
	assert_int_equal(ending->signal, SIGKILL);
}

static struct talker *hold_exit(struct subject subject)
{
	return talker_open_command(
		ARGS(testing_built("heapcensus-stub"), "--hold-exit", subject.process->pid_text));
}

TEST(a_held_exit_has_all_threads_and_memory)
{
	struct subject puppet = puppet_start(OUTSIDE, "threads 1");
	struct talker *talker = hold_exit(puppet);
	process_write_line(puppet.process, "exec_often 2");
	process_await_line(puppet.process, "ready");
	long address = subject_ask(puppet, "fill 4");
	talker_capture(talker, METHOD(FORK));
	process_write_line(puppet.process, "exit_in_thread 42");
	const Wire__Event *wanted = talker_await_event(talker, EVENT(CENSUS_WANTED));
	assert_string_equal(wanted->label, "exit");
	struct picture *picture = talker_capture(talker, METHOD(AUTO));
	assert_int_equal(picture->start->n_threads, 10);
	talker_assert_filled(picture, address, 4 * MIB);
	talker_proceed(talker, wanted->ticket);
	assert_int_equal(talker_await_event(talker, EVENT(ENDED))->ending->exit_code, 42);
	process_expect(puppet.process, 42);
}

TEST(a_followed_target_loses_no_signal_even_if_the_stub_is_killed)
{
	struct subject witness = subject_start(OUTSIDE, "witness", NULL);
	for (int round = 0; round < 10; round++) {
		struct talker *talker = hold_exit(witness);
		talker_capture(talker, METHOD(FORK));
		subject_ask(witness, "check");
		talker_settle(talker);
		process_signal(talker->stub, SIGKILL);
		process_finish(talker->stub);
	}
	subject_finish(witness);
}

TEST(a_followed_target_obeys_job_control_and_starts_threads)
{
	struct subject puppet = puppet_start(OUTSIDE, "fill 3", "churn_threads 2");
	struct talker *talker = hold_exit(puppet);
	int status;
	process_signal(puppet.process, SIGSTOP);
	assert_int_equal(waitpid(puppet.pid, &status, WUNTRACED), puppet.pid);
	assert_int_equal(talker_capture(talker, METHOD(AUTO))->start->method, METHOD(COPY));
	process_signal(puppet.process, SIGCONT);
	for (int i = 0; i < 20; i++)
		talker_capture(talker, METHOD(FORK));
	subject_ask(puppet, "laps");
	talker_close(talker);
	subject_finish(puppet);
}

TEST_BOTH_STUBS(run_follows_a_wrapper_script_to_the_exit)
{
	const char *folder = testing_scratch("run");
	const char *script =
		testing_format("/bin/true; sleep 0; exec %s 'churn_malloc 1' laps 'exit 9'",
			       testing_built("tests/targets/puppet"));
	process_expect(heapcensus("run", kind == INSIDE ? "--pause=auto" : "--outside",
				  "--max-pause=20", "-o", folder, "--", "sh", "-c", script),
		       9);
	const struct table *samples = table_read(testing_format("%s/samples.csv", folder));
	int row = table_find(samples, "label", "exit");
	assert_true(row >= 0);
	assert_true(table_number(samples, (size_t)row, "objects") > 0);
	assert_contains(testing_read_file(testing_format("%s/run.json", folder)),
			"tests/targets/puppet\"");
}
