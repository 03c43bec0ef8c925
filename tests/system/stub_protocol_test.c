/* Refusals, bad requests, and which files a stub gives out. */
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "tests/support/talker.h"

#define KIND(name) WIRE__GET_FILE__KIND__##name

static void run(const char *script)
{
	const char *line = testing_format("cd '%s' && %s", testing_scratch(""), script);
	process_expect(process_start(ARGS("sh", "-ec", line), NULL), 0);
}

static void expect_failure(const Wire__Reply *reply, Wire__Failure__Cause cause, const char *words)
{
	assert_true(reply && reply->body_case == WIRE__REPLY__BODY_FAILURE);
	assert_contains(reply->failure->message, words);
	assert_int_equal(reply->failure->cause, cause);
}

static void expect_refused(const char *const *command, Wire__Failure__Cause cause,
			   const char *words)
{
	struct talker *talker = talker_spawn(command);
	expect_failure(talker_hear_greeting(talker), cause, words);
	assert_string_equal(process_expect(talker->stub, 1)->err->str, "");
}

#define STUB_FOR(pid) ARGS(testing_built("heapcensus-stub"), testing_format("%d", pid))

TEST(what_is_no_live_process_is_refused)
{
	expect_refused(STUB_FOR(INT32_MAX), CAUSE(TARGET_GONE), "no such process");
	struct subject puppet = puppet_start(OUTSIDE, "threads 1");
	const Wire__CaptureStart *start = talker_capture(talker_open(puppet), METHOD(COPY))->start;
	expect_refused(STUB_FOR((int)start->threads[1]->tid), CAUSE(OTHER), "it is a thread");
	process_finish(puppet.process);
	expect_refused(STUB_FOR(puppet.pid), CAUSE(TARGET_GONE), "zombie");
}

TEST(wrong_usage_is_refused)
{
	const char *const words[] = {"0", "-1", "12x", "", "--launched", "99999999999"};
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		struct process *stub =
			process_start(ARGS(testing_built("heapcensus-stub"), words[i]), NULL);
		assert_contains(process_expect(stub, 2)->err->str, "--help");
	}
}

TEST_BOTH_STUBS(a_debugger_is_named)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	assert_int_equal(ptrace(PTRACE_SEIZE, puppet.pid, 0, 0), 0);
	const char *words = testing_format("(pid %d) is tracing it", getpid());
	talker_expect_refusal(talker, talker_usual_capture(METHOD(AUTO)), CAUSE(NOT_PERMITTED),
			      words);
	expect_refused(STUB_FOR(puppet.pid), CAUSE(NOT_PERMITTED), words);
	assert_int_equal(subject_ask(puppet, "pid"), puppet.pid);
}

TEST(missing_rights_are_named)
{
	subject_need_root();
	run(testing_format("chmod 755 .; cp '%s' .", testing_built("heapcensus-stub")));
	struct subject puppet = puppet_start(OUTSIDE, NULL);
	const char *const *as_nobody =
		ARGS(testing_built("tests/targets/puppet"), "become_user 65534", "--",
		     testing_scratch("heapcensus-stub"), puppet.process->pid_text);
	expect_refused(as_nobody, CAUSE(NOT_PERMITTED), "another user (uid 0)");
	subject_ask(puppet, "become_user 65534");
	expect_refused(as_nobody, CAUSE(NOT_PERMITTED), "CAP_SYS_PTRACE");
	subject_ask(puppet, "dumpable 1");
	assert_int_equal(
		talker_capture(talker_open_command(as_nobody), METHOD(FORK))->start->method,
		METHOD(FORK));
	subject_finish(puppet);
}

static void expect_hang_up(struct subject puppet, GByteArray *bytes, Wire__Failure__Cause cause,
			   const char *words)
{
	struct talker *talker =
		puppet.socket ? talker_connect(puppet.socket) : talker_spawn(STUB_FOR(puppet.pid));
	talker_hear_greeting(talker);
	talker_write(talker, bytes->data, bytes->len);
	expect_failure(talker_receive(talker), cause, words);
	assert_null(talker_receive(talker));
	g_byte_array_set_size(bytes, 0);
}

static void add_frame(GByteArray *bytes, uint32_t message_size, uint32_t payload_size,
		      const char *contents)
{
	uint8_t header[FRAME_HEADER_SIZE];
	frame_header_encode((struct frame_header){message_size, payload_size}, header);
	g_byte_array_append(bytes, header, sizeof(header));
	g_byte_array_append(bytes, (const uint8_t *)contents, strlen(contents));
}

TEST_BOTH_STUBS(bad_bytes_are_refused_at_once)
{
	struct subject puppet = puppet_start(kind, NULL);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_byte_array_append(bytes, (const uint8_t *)"GET / HT", 8);
	expect_hang_up(puppet, bytes, CAUSE(BAD_REQUEST), "this is a heapcensus stub");
	talker_add_greeting(bytes, PROTOCOL_MAJOR + 1);
	expect_hang_up(puppet, bytes, CAUSE(VERSION), "use the same release");
	const struct {
		uint32_t message_size, payload_size;
		const char *contents, *words;
	} frames[] = {{FRAME_MAX_REQUEST + 1, 0, "", "past the limit"},
		      {0, FRAME_MAX_PAYLOAD + 1, "", "past the limit"},
		      {2, 0, "\xff\xff", "malformed"}};
	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
		talker_add_greeting(bytes, PROTOCOL_MAJOR);
		add_frame(bytes, frames[i].message_size, frames[i].payload_size,
			  frames[i].contents);
		expect_hang_up(puppet, bytes, CAUSE(BAD_REQUEST), frames[i].words);
	}
	subject_finish(puppet);
}

TEST_BOTH_STUBS(an_unknown_request_is_answered_and_the_link_goes_on)
{
	struct talker *talker = talker_open(puppet_start(kind, NULL));
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	add_frame(bytes, 3, 4, "\xf8\x07\x01more");
	talker_write(talker, bytes->data, bytes->len);
	expect_failure(talker_receive(talker), CAUSE(BAD_REQUEST), "does not know that request");
	talker_capture(talker, METHOD(AUTO));
}

TEST(half_a_request_holds_up_no_other_daemon)
{
	struct subject puppet = puppet_start(INSIDE, NULL);
	talker_write(talker_open(puppet), "\x10\0\0", 3);
	talker_capture(talker_open(puppet), METHOD(AUTO));
}

struct served {
	struct talker *talker;
	uint64_t program;
};

/* Runs ./program of the scratch folder. */
static struct served serve_program(enum stub_kind kind)
{
	struct subject puppet = puppet_start(kind, "--", testing_scratch("program"));
	struct served served = {talker_open(puppet), 0};
	Wire__ListModules request = WIRE__LIST_MODULES__INIT;
	talker_send(served.talker, FRAMES_REQUEST(LIST_MODULES, list_modules, &request));
	const Wire__ModuleList *list = talker_receive(served.talker)->module_list;
	assert_true(list->modules[0]->is_program);
	assert_string_equal(list->modules[0]->path, testing_scratch("program"));
	served.program = list->modules[0]->start;
	return served;
}

/* `name` is the file in the scratch folder that must come, or NULL for a refusal. */
static void expect_file(struct served served, Wire__GetFile__Kind kind, const char *name)
{
	Wire__GetFile request = WIRE__GET_FILE__INIT;
	request.module_start = served.program;
	request.kind = kind;
	talker_send(served.talker, FRAMES_REQUEST(GET_FILE, get_file, &request));
	if (!name) {
		expect_failure(talker_receive(served.talker), CAUSE(NO_SUCH_FILE), "");
		return;
	}
	g_autofree char *expected = NULL;
	size_t size;
	assert_true(g_file_get_contents(testing_scratch(name), &expected, &size, NULL));
	for (size_t at = 0; at < size; at += served.talker->payload->len) {
		const Wire__Reply *reply = talker_receive(served.talker);
		assert_int_equal(reply->body_case, WIRE__REPLY__BODY_FILE_PART);
		assert_int_equal(reply->file_part->file_size, size);
		assert_memory_equal(served.talker->payload->data, expected + at,
				    served.talker->payload->len);
	}
}

static void make_program(const char *objcopy_options)
{
	testing_need_program("objcopy");
	run(testing_format(
		"objcopy %s '%s' whole; objcopy --only-keep-debug whole real.debug;"
		"cp real.debug linked; objcopy -g --add-gnu-debuglink=linked whole program",
		objcopy_options, testing_built("tests/targets/puppet")));
}

TEST_BOTH_STUBS(a_program_that_was_replaced_on_disk_is_sent_as_it_runs)
{
	make_program("");
	struct served served = serve_program(kind);
	run("cp program before; rm program; cp /bin/true program");
	expect_file(served, KIND(MODULE), "before");
	expect_file(served, KIND(DEBUG), "real.debug");
	talker_capture(served.talker, METHOD(FORK));
	served.program += 4096;
	expect_file(served, KIND(MODULE), NULL);
}

static void check_debug_link(enum stub_kind kind, const char *objcopy_options)
{
	make_program(objcopy_options);
	struct served served = serve_program(kind);
	expect_file(served, KIND(DEBUG), "real.debug");
	const char *const impostors[] = {"echo secret >secret; ln -s secret linked",
					 "cp /bin/true linked",
					 "mkfifo linked",
					 "mkdir linked",
					 "ln -s /dev/zero linked",
					 "head -c 70 real.debug >linked"};
	for (size_t i = 0; i < G_N_ELEMENTS(impostors); i++) {
		run(testing_format("rm -r linked; %s", impostors[i]));
		expect_file(served, KIND(DEBUG), NULL);
	}
	run("mkdir .debug; ln -s ../real.debug .debug/linked");
	expect_file(served, KIND(DEBUG), "real.debug");
}

TEST_BOTH_STUBS(a_debug_link_gives_only_the_file_with_the_modules_build_id)
{
	check_debug_link(kind, "");
}

TEST(without_a_build_id_the_links_checksum_decides)
{
	check_debug_link(OUTSIDE, "-R .note.gnu.build-id");
}

TEST(supplements_and_packages_must_prove_themselves_too)
{
	run(testing_format(
		"printf 'other\\0abcd' >altlink; echo secret >other; cp other program.dwp;"
		"printf '\\4\\0\\0\\0\\4\\0\\0\\0\\3\\0\\0\\0GNU\\0abcd' >note"));
	make_program("--add-section .gnu_debugaltlink=altlink");
	struct served served = serve_program(OUTSIDE);
	for (int i = 0; i < 2; i++) {
		expect_file(served, KIND(SUPPLEMENT), NULL);
		expect_file(served, KIND(PACKAGE), NULL);
		run("cp whole other; cp whole program.dwp");
	}
	run("objcopy --update-section .note.gnu.build-id=note whole other 2>/dev/null;"
	    "objcopy --add-section .debug_cu_index=note whole program.dwp");
	expect_file(served, KIND(SUPPLEMENT), "other");
	expect_file(served, KIND(PACKAGE), "program.dwp");
}
