#include "source/requests.h"

#include "config.h"
#include "source/frames.h"

/* Room for the message and its parts. */
struct wire_moment {
	Wire__Moment message;
	struct wire_moment_call {
		Wire__SystemCall message;
		Wire__Range arguments[MOMENT_ARGUMENTS], *list[MOMENT_ARGUMENTS];
	} opening, closing;
	Wire__Moment__Guard guards[MOMENT_GUARDS], *guard_list[MOMENT_GUARDS];
};

static Wire__SystemCall *encode_call(const struct moment_call *call, struct wire_moment_call *room)
{
	for (size_t i = 0; i < MOMENT_ARGUMENTS; i++) {
		wire__range__init(room->list[i] = &room->arguments[i]);
		room->arguments[i].start = call->arguments[i].start;
		room->arguments[i].end = call->arguments[i].end;
	}
	wire__system_call__init(&room->message);
	room->message.number = call->number;
	room->message.n_arguments = MOMENT_ARGUMENTS;
	room->message.arguments = room->list;
	return &room->message;
}

/* NULL if any moment will do. */
static Wire__Moment *encode_moment(const struct moment *moment, struct wire_moment *room)
{
	if (!moment->patience_ns)
		return NULL;
	for (size_t i = 0; i < MOMENT_GUARDS; i++) {
		wire__moment__guard__init(room->guard_list[i] = &room->guards[i]);
		room->guards[i].address = moment->guards[i].address;
		room->guards[i].value = moment->guards[i].value;
	}
	Wire__Moment *message = &room->message;
	wire__moment__init(message);
	message->opening = encode_call(&moment->opening, &room->opening);
	message->closing = encode_call(&moment->closing, &room->closing);
	message->sleep_will_do = moment->sleep_will_do;
	message->patience_ns = moment->patience_ns;
	message->busy_word = moment->busy_word;
	message->cleared_word = moment->cleared_word;
	message->n_guards = moment->cleared_word ? MOMENT_GUARDS : 0;
	message->guards = room->guard_list;
	message->heap_address = moment->heap_address;
	message->memory_needed = moment->memory_needed;
	return message;
}

static bool send_request(struct link *link, const Wire__Request *request, GError **error)
{
	size_t size = wire__request__get_packed_size(request);
	if (size > FRAME_MAX_REQUEST)
		return error_set(error, ERROR_FAILED,
				 "a request of %zu bytes is past the protocol's limit of %d", size,
				 FRAME_MAX_REQUEST);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	if (request->body_case == WIRE__REQUEST__BODY_HELLO)
		g_byte_array_append(bytes, (const uint8_t *)FRAME_MAGIC, FRAME_MAGIC_SIZE);
	frames_append(bytes, &request->base, 0);
	return link_write(link, bytes->data, bytes->len, error);
}

bool requests_hello(struct link *link, GError **error)
{
	Wire__Hello hello = WIRE__HELLO__INIT;
	hello.major = PROTOCOL_MAJOR;
	hello.minor = PROTOCOL_MINOR;
	hello.release = (char *)PACKAGE_VERSION;
	return send_request(link, &FRAMES_REQUEST(HELLO, hello, &hello), error);
}

bool requests_modules(struct link *link, GError **error)
{
	Wire__ListModules list = WIRE__LIST_MODULES__INIT;
	return send_request(link, &FRAMES_REQUEST(LIST_MODULES, list_modules, &list), error);
}

bool requests_status(struct link *link, GError **error)
{
	Wire__GetStatus status = WIRE__GET_STATUS__INIT;
	return send_request(link, &FRAMES_REQUEST(GET_STATUS, get_status, &status), error);
}

bool requests_status_and_spans(struct link *link, GError **error)
{
	Wire__GetStatus status = WIRE__GET_STATUS__INIT;
	status.wants_spans = true;
	return send_request(link, &FRAMES_REQUEST(GET_STATUS, get_status, &status), error);
}

bool requests_peek(struct link *link, target_addr address, uint32_t size, GError **error)
{
	Wire__Peek peek = WIRE__PEEK__INIT;
	peek.address = address;
	peek.size = size;
	return send_request(link, &FRAMES_REQUEST(PEEK, peek, &peek), error);
}

static GPtrArray *encode_ranges(const GArray *ranges)
{
	GPtrArray *messages = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < ranges->len; i++) {
		Wire__Range range = WIRE__RANGE__INIT;
		range.start = ranges_at(ranges, i).start;
		range.end = ranges_at(ranges, i).end;
		g_ptr_array_add(messages, g_memdup2(&range, sizeof(range)));
	}
	return messages;
}

bool requests_capture(struct link *link, Wire__Capture capture, const struct plan *plan,
		      const struct source_options *options, GError **error)
{
	static const Wire__Method methods[] = {[PAUSE_AUTO] = WIRE__METHOD__AUTO,
					       [PAUSE_FORK] = WIRE__METHOD__FORK,
					       [PAUSE_COPY] = WIRE__METHOD__COPY};
	g_autoptr(GPtrArray) unsafe_code = encode_ranges(plan->unsafe_code);
	g_autoptr(GPtrArray) library_code = encode_ranges(plan->library_code);
	Wire__Plan wire_plan = WIRE__PLAN__INIT;
	wire_plan.n_unsafe_code = unsafe_code->len;
	wire_plan.unsafe_code = (Wire__Range **)unsafe_code->pdata;
	wire_plan.n_library_code = library_code->len;
	wire_plan.library_code = (Wire__Range **)library_code->pdata;
	struct wire_moment moment;
	wire_plan.moment = encode_moment(&plan->moment, &moment);

	capture.plan = &wire_plan;
	capture.method = methods[options->pause];
	capture.max_pause_ns = options->max_pause_ns;
	capture.max_bytes = plan->max_bytes;
	return send_request(link, &FRAMES_REQUEST(CAPTURE, capture, &capture), error);
}

bool requests_proceed(struct link *link, uint64_t ticket, GError **error)
{
	Wire__Proceed proceed = WIRE__PROCEED__INIT;
	proceed.ticket = ticket;
	return send_request(link, &FRAMES_REQUEST(PROCEED, proceed, &proceed), error);
}

bool requests_file(struct link *link, Wire__GetFile *file, GError **error)
{
	return send_request(link, &FRAMES_REQUEST(GET_FILE, get_file, file), error);
}

Wire__GetFile__Kind requests_kind_of(enum module_part part)
{
	static const Wire__GetFile__Kind kinds[] = {
		[MODULE_ITSELF] = WIRE__GET_FILE__KIND__MODULE,
		[MODULE_DEBUG] = WIRE__GET_FILE__KIND__DEBUG,
		[MODULE_SUPPLEMENT] = WIRE__GET_FILE__KIND__SUPPLEMENT,
		[MODULE_PACKAGE] = WIRE__GET_FILE__KIND__PACKAGE,
	};
	return kinds[part];
}
