#include "source/wire_moment.h"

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

Wire__Moment *wire_moment_encode(const struct moment *moment, struct wire_moment *room)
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
