#include "stub/session.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>

#include "config.h"
#include "stub/family.h"
#include "stub/files.h"
#include "stub/headroom.h"
#include "stub/modules.h"
#include "stub/proc.h"
#include "stub/refusal.h"
#include "stub/side.h"

enum {
	MAX_COMMAND_SIZE = 8192,
	MAX_ARGUMENTS = 256,
};

struct description {
	Wire__Process process;
	char name[PROC_NAME_SIZE], line[MAX_COMMAND_SIZE], *command[MAX_ARGUMENTS];
	struct utsname host;
};

static Wire__Process *describe(pid_t pid, struct description *into)
{
	Wire__Process *process = &into->process;
	wire__process__init(process);
	process->pid = (uint32_t)pid;
	process->name = proc_name(pid, into->name);
	process->command = into->command;
	ssize_t size = proc_read(proc_live_thread(pid), "cmdline", into->line, sizeof(into->line));
	for (char *word = into->line;
	     word < into->line + size && process->n_command < MAX_ARGUMENTS;
	     word += strlen(word) + 1)
		into->command[process->n_command++] = word;
	process->architecture = CPU_ARCHITECTURE;
	process->page_size = PAGE_BYTES;
	process->start_ticks = proc_stat_field(pid, PROC_STAT_START_TIME);
	if (uname(&into->host) == 0)
		process->host = into->host.nodename;
	return process;
}

void session_report_exec(struct session *session)
{
	struct description description;
	Wire__Event event = WIRE__EVENT__INIT;
	event.kind = WIRE__EVENT__KIND__EXEC;
	event.process = describe(session->pid, &description);
	channel_send_event(&session->channel, &event);
}

static void send_hello(struct session *session)
{
	struct description description;
	Wire__Hello hello = WIRE__HELLO__INIT;
	hello.major = PROTOCOL_MAJOR;
	hello.minor = PROTOCOL_MINOR;
	hello.release = PACKAGE_VERSION;
	hello.process = describe(session->pid, &description);
	hello.inside = side_is_inside;
	channel_send(&session->channel, CHANNEL_REPLY(HELLO, hello, &hello), 0);
	channel_flush(&session->channel);
}

static bool attend(void *context)
{
	(void)context;
	return side_attend();
}

void session_open(struct session *session, pid_t pid, int input, int output)
{
	session->pid = pid;
	session->greeted = false;
	channel_open(&session->channel, input, output);
	session->channel.while_waiting = attend;
	send_hello(session);
}

static bool accept_hello(struct session *session, const Wire__Request *request,
			 struct failure *failure)
{
	if (request->body_case != WIRE__REQUEST__BODY_HELLO)
		return failure_set(
			failure, FAILURE_BAD_REQUEST,
			"a request came before the greeting; talk to a stub with the heapcensus command");
	session->greeted = request->hello->major == PROTOCOL_MAJOR;
	return session->greeted ||
	       failure_set(
		       failure, FAILURE_VERSION,
		       "the stub (release %s) speaks protocol %d and the daemon %u; use the same release for both",
		       PACKAGE_VERSION, PROTOCOL_MAJOR, request->hello->major);
}

static bool send_modules(struct session *session, struct failure *failure)
{
	pid_t tid = proc_live_thread(session->pid);
	struct maps maps;
	Wire__ModuleList list;
	AUTO_CLOSE int memory = proc_open(tid, "mem", O_RDONLY);
	if (memory < 0 || !maps_read(tid, false, &maps) || !modules_list(tid, memory, &maps, &list))
		return refusal_explain(session->pid, tid, errno, failure);
	channel_send(&session->channel, CHANNEL_REPLY(MODULE_LIST, module_list, &list), 0);
	return true;
}

static bool send_status(struct session *session, struct failure *failure)
{
	pid_t tid = proc_live_thread(session->pid);
	if (!tid)
		return refusal_explain(session->pid, tid, ESRCH, failure);
	struct headroom_files limits;
	headroom_locate(&limits, "/proc", tid);
	struct headroom headroom = headroom_measure(&limits);
	Wire__Status status = WIRE__STATUS__INIT;
	status.rss = proc_sizes(tid).resident;
	status.monotonic_ns = clock_now();
	status.memory_limit = headroom.limit;
	status.headroom = headroom.bytes;
	struct family family = family_weigh(session->pid);
	status.own_bytes = family.own_bytes;
	status.descendants_bytes = family.descendants_bytes;
	channel_send(&session->channel, CHANNEL_REPLY(STATUS, status, &status), 0);
	return true;
}

static bool send_peeked(struct session *session, const Wire__Peek *peek, struct failure *failure)
{
	pid_t tid = proc_live_thread(session->pid);
	AUTO_CLOSE int memory = proc_open(tid, "mem", O_RDONLY);
	if (memory < 0)
		return refusal_explain(session->pid, tid, errno, failure);
	Wire__Peeked peeked = WIRE__PEEKED__INIT;
	uint8_t *bytes = peek->size <= FRAME_MAX_BLOCK ? scratch_alloc(peek->size) : NULL;
	if (bytes && proc_read_memory(memory, peek->address, bytes, peek->size))
		peeked.bytes = (ProtobufCBinaryData){peek->size, bytes};
	channel_send(&session->channel, CHANNEL_REPLY(PEEKED, peeked, &peeked), 0);
	return true;
}

static bool answer(struct session *session, const Wire__Request *request, struct failure *failure)
{
	switch (request->body_case) {
	case WIRE__REQUEST__BODY_LIST_MODULES:
		return send_modules(session, failure);
	case WIRE__REQUEST__BODY_CAPTURE:
		session->channel.is_far = request->capture->encoding != WIRE__ENCODING__RAW;
		return side_capture(&session->channel, session->pid, request->capture, failure);
	case WIRE__REQUEST__BODY_GET_FILE:
		session->channel.is_far = request->get_file->encoding != WIRE__ENCODING__RAW;
		return files_send(&session->channel, proc_live_thread(session->pid),
				  request->get_file, failure);
	case WIRE__REQUEST__BODY_GET_STATUS:
		if (request->get_status->wants_spans)
			side_send_spans(&session->channel);
		return send_status(session, failure);
	case WIRE__REQUEST__BODY_PEEK:
		return send_peeked(session, request->peek, failure);
	case WIRE__REQUEST__BODY_PROCEED:
		side_proceed(request->proceed->ticket);
		return true;
	default:
		/* Silence would leave a newer daemon waiting. */
		return failure_set(
			failure, FAILURE_BAD_REQUEST,
			"the stub (release %s) does not know that request; use a newer one",
			PACKAGE_VERSION);
	}
}

bool session_serve(struct session *session)
{
	struct channel *channel = &session->channel;
	struct failure failure;
	Wire__Request *request;
	enum channel_result result = channel_receive(channel, &request, &failure);
	bool goes_on = result == CHANNEL_NOTHING_YET;
	if (result == CHANNEL_REQUEST) {
		bool served = session->greeted ? answer(session, request, &failure)
					       : accept_hello(session, request, &failure);
		if (!served && failure.cause == FAILURE_TARGET_GONE)
			side_target_gone(&failure);
		goes_on = (served ? channel_flush(channel)
				  : channel_send_failure(channel, &failure)) &&
			  session->greeted;
	} else if (result == CHANNEL_REFUSED) {
		channel_send_failure(channel, &failure);
	}
	scratch_release();
	return goes_on;
}
