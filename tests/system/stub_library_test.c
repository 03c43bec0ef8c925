/* The functions of heapcensus.h. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stub/heapcensus.h"
#include "tests/support/table.h"
#include "tests/support/talker.h"

static struct subject start_linked(void)
{
	return subject_start(OUTSIDE, "puppet_linked", NULL);
}

static long start_at(struct subject *puppet, const char *path)
{
	puppet->socket = path;
	return subject_ask(*puppet, testing_format("start %s", path));
}

static struct subject start_listening(void)
{
	struct subject puppet = start_linked();
	assert_int_equal(start_at(&puppet, testing_scratch("stub")), 0);
	return puppet;
}

TEST(it_exports_only_its_own_names)
{
	testing_need_program("nm");
	const char *library = testing_built(".libs/libheapcensus.so.0");
	g_auto(GStrv) lines = g_strsplit(
		process_expect(process_start(ARGS("nm", "-D", library), NULL), 0)->out->str, "\n",
		0);
	for (char **line = lines; **line; line++)
		if (**line != ' ')
			assert_contains(*line, " heapcensus_");
	assert_true(g_strv_length(lines) > 5);
}

TEST(serving_a_daemon_never_calls_malloc)
{
	struct subject puppet = start_listening();
	subject_ask(puppet, "fill 4");
	long before = subject_ask(puppet, "heap_signature");
	process_expect(census_patiently(puppet.socket), 0);
	process_expect(census_patiently(puppet.socket, "--pause", "copy"), 0);
	assert_int_equal(subject_ask(puppet, "heap_signature"), before);
}

TEST(its_one_allocation_is_no_leak)
{
	struct subject puppet = start_listening();
	const struct table *census = table_parse(
		process_expect(census_patiently(puppet.socket, "--format", "csv"), 0)->out->str);
	assert_true(table_sum(census, "count") > 0);
	assert_int_equal(table_sum(census, "unreachable_count"), 0);
}

TEST(it_starts_and_stops_and_leaves_nothing_behind)
{
	struct subject puppet = start_linked();
	assert_int_equal(subject_figure(puppet.pid, "status", "Threads:"), 1);
	for (int round = 0; round < 3; round++) {
		struct stat file;
		assert_int_equal(start_at(&puppet, testing_scratch("stub")), 0);
		assert_int_equal(subject_ask(puppet, "start /nowhere/else"), 0);
		assert_int_equal(stat(puppet.socket, &file), 0);
		assert_int_equal(file.st_mode & 0777, 0600);
		struct talker *talker = talker_open(puppet);
		subject_ask(puppet, "fill 16");
		struct picture *picture = talker_begin(talker, talker_usual_capture(METHOD(FORK)));
		subject_ask(puppet, "stop");
		assert_false(talker_read_on(talker, picture)->is_whole);
		assert_int_equal(access(puppet.socket, F_OK), -1);
		AWAIT(subject_figure(puppet.pid, "status", "Threads:") == 1);
	}
	subject_finish(puppet);
}

TEST(a_daemon_finds_it_at_the_default_or_any_path)
{
	const char *deep = testing_scratch(testing_defer(g_free, g_strnfill(120, 'd')));
	assert_int_equal(mkdir(deep, 0700), 0);
	struct subject puppet = start_linked();
	const char *const given[] = {"", testing_format("%s/%%p.sock", deep)};
	const char *const meant[] = {
		testing_format("/tmp/heapcensus-%u/%d.sock", geteuid(), puppet.pid),
		testing_format("%s/%d.sock", deep, puppet.pid)};
	for (int i = 0; i < 2; i++) {
		const char *folder = testing_scratch(testing_format("run%d", i));
		assert_int_equal(start_at(&puppet, given[i]), 0);
		assert_int_equal(access(meant[i], F_OK), 0);
		process_expect(heapcensus("attach", puppet.process->pid_text, "-n", "1",
					  "--max-pause=20", "-o", folder),
			       0);
		assert_contains(testing_read_file(testing_format("%s/run.json", folder)),
				"\"inside\"");
		subject_ask(puppet, "stop");
	}
}

TEST(it_takes_over_only_an_abandoned_socket)
{
	struct subject first = start_listening(), second = start_linked();
	const char *file = testing_scratch("precious");
	assert_true(g_file_set_contents(file, "kept", -1, NULL));
	assert_int_equal(start_at(&second, file), EADDRINUSE);
	assert_string_equal(testing_read_file(file), "kept");
	assert_int_equal(start_at(&second, "/nowhere/stub"), ENOENT);
	assert_int_equal(start_at(&second, first.socket), EADDRINUSE);
	process_signal(first.process, SIGKILL);
	process_finish(first.process);
	assert_int_equal(start_at(&second, first.socket), 0);
	subject_finish(second);
	assert_int_equal(access(first.socket, F_OK), -1);
}

TEST(another_user_is_not_served_even_if_the_socket_is_opened_up)
{
	subject_need_root();
	struct subject puppet = start_listening();
	assert_true(chmod(testing_scratch(""), 0755) == 0 && chmod(puppet.socket, 0666) == 0);
	assert_int_equal(seteuid(65534), 0);
	struct talker *stranger = talker_connect(puppet.socket);
	assert_int_equal(seteuid(0), 0);
	char byte;
	assert_int_equal(read(stranger->from, &byte, 1), 0);
}

TEST(a_forked_child_has_no_stub_until_it_starts_one)
{
	struct subject puppet = start_listening();
	struct talker *talker = talker_open(puppet);
	const char *command = testing_format("start_in_child %s", testing_scratch("child"));
	assert_int_equal(subject_ask(puppet, command), ENOTCONN);
	talker_capture(talker, METHOD(FORK));
	subject_finish(puppet);
}

TEST(a_child_forked_in_mid_capture_can_start_a_stub)
{
	struct subject puppet = start_listening();
	subject_ask(puppet, "fill 24");
	assert_non_null(
		talker_begin(talker_open(puppet), talker_usual_capture(METHOD(FORK)))->start);
	struct subject heir = {puppet.process, (pid_t)subject_ask(puppet, "daemonise"),
			       testing_scratch("heir")};
	assert_int_equal(subject_ask(heir, testing_format("start %s", heir.socket)), 0);
	talker_capture(talker_open(heir), METHOD(FORK));
	assert_int_equal(subject_ask(heir, "pid"), heir.pid);
}

/* The helper outlives the exec, with the old program's memory. */
TEST(an_image_that_the_program_asked_for_never_mixes_two_programs)
{
	struct subject puppet = start_listening();
	struct talker *talker = talker_open(puppet);
	subject_ask(puppet, "census_in_thread");
	Wire__SystemCall first_of_main = WIRE__SYSTEM_CALL__INIT;
	first_of_main.number = SYS_prctl;
	Wire__Moment moment = WIRE__MOMENT__INIT;
	moment.closing = &first_of_main;
	moment.patience_ns = UINT64_MAX;
	Wire__Plan plan = WIRE__PLAN__INIT;
	plan.moment = &moment;
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	capture.plan = &plan;
	capture.ticket = talker_await_event(talker, EVENT(CENSUS_WANTED))->ticket;
	talker_send(talker, FRAMES_REQUEST(CAPTURE, capture, &capture));
	AWAIT(subject_figure(puppet.pid, "status", "TracerPid:"));
	process_write_line(puppet.process, "exec");
	assert_null(talker_receive(talker));
	process_await_line(puppet.process, "ready");
}

TEST(roots_are_named_moved_and_removed)
{
	struct subject puppet = start_listening();
	const char *const commands[] = {"root 16 cache", "root 32 gone", "root 48 cache",
					"root 0 gone"};
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		assert_int_equal(subject_ask(puppet, commands[i]), 0);
	const Wire__CaptureStart *start = talker_capture(talker_open(puppet), METHOD(AUTO))->start;
	assert_int_equal(start->n_named_roots, 1);
	assert_string_equal(start->named_roots[0]->name, "cache");
	assert_int_equal(start->named_roots[0]->address, 48);

	assert_int_equal(subject_ask(puppet, "root 16"), EINVAL);
	assert_int_equal(subject_ask(puppet, testing_format("root 16 %0128d", 0)), ENAMETOOLONG);
	for (int i = 1; i <= HEAPCENSUS_MAX_ROOTS; i++)
		assert_int_equal(subject_ask(puppet, testing_format("root 16 %d", i)),
				 i < HEAPCENSUS_MAX_ROOTS ? 0 : ENOSPC);
}

static Wire__Capture answer_to(struct talker *talker, const char *label)
{
	const Wire__Event *wanted = talker_await_event(talker, EVENT(CENSUS_WANTED));
	assert_string_equal(wanted->label, label);
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	capture.ticket = wanted->ticket;
	return capture;
}

TEST(a_census_is_of_the_moment_of_the_call)
{
	struct subject puppet = start_listening();
	assert_int_equal(subject_ask(puppet, "census alone"), ENOTCONN);
	long address = subject_ask(puppet, "fill 24");
	struct talker *talker = talker_open(puppet);
	process_write_line(puppet.process, "census before\nrefill 1");
	struct picture *picture = talker_begin(talker, answer_to(talker, "before"));
	/* It goes on while the image is still being sent. */
	assert_int_equal(subject_answer(puppet), 0);
	subject_answer(puppet);
	talker_assert_filled(talker_read_on(talker, picture), address, 24 * MIB);
}

TEST(a_census_says_why_there_is_none)
{
	struct subject puppet = start_listening();
	struct talker *talker = talker_open(puppet);
	process_write_line(puppet.process, "census skipped");
	Wire__Capture capture = answer_to(talker, "skipped");
	capture.max_pause_ns = 1;
	talker_expect_refusal(talker, capture, CAUSE(SKIPPED), "--max-pause");
	assert_int_equal(subject_answer(puppet), EAGAIN);
	process_write_line(puppet.process, "census left");
	answer_to(talker, "left");
	talker_close(talker);
	assert_int_equal(subject_answer(puppet), ENOTCONN);
}

TEST(a_census_arrives_though_the_program_ends_at_once)
{
	struct subject puppet = start_listening();
	long address = subject_ask(puppet, "fill 24");
	struct talker *talker = talker_open(puppet);
	process_write_line(puppet.process, "census_and_vanish last");
	struct picture *picture = talker_begin(talker, answer_to(talker, "last"));
	process_expect(puppet.process, 0);
	/* Its successor gets the socket meanwhile. */
	struct subject successor = start_linked();
	assert_int_equal(start_at(&successor, puppet.socket), 0);
	talker_assert_filled(talker_read_on(talker, picture), address, 24 * MIB);
}

TEST(marks_reach_every_daemon_and_long_ones_are_cut_between_characters)
{
	struct subject puppet = start_listening();
	subject_ask(puppet, "mark unheard");
	struct talker *talkers[] = {talker_open(puppet), talker_open(puppet)};
	subject_ask(puppet, testing_format("mark %0126dé", 0));
	for (int i = 0; i < 2; i++)
		assert_string_equal(talker_await_event(talkers[i], EVENT(MARK))->label,
				    testing_format("%0126d", 0));
}

TEST(marks_never_wait_and_those_that_are_dropped_are_counted)
{
	struct subject puppet = start_listening();
	subject_ask(puppet, "fill 24");
	struct talker *talker = talker_open(puppet);
	struct picture *picture = talker_begin(talker, talker_usual_capture(METHOD(FORK)));
	subject_ask(puppet, "marks 1500");
	talker_read_on(talker, picture);
	for (int i = 0; i < 1024; i++)
		assert_string_equal(talker_await_event(talker, EVENT(MARK))->label, "one of many");
	assert_contains(talker_await_event(talker, EVENT(MARK))->label, "476 marks");
}
