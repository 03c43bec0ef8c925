#include "source/events.h"

#include <string.h>

#include "proto/rendezvous.h"

enum {
	MAX_QUEUED_EVENTS = 1 << 16,
	MAX_LABEL = 1024,
	MAX_SPAN_BYTES = 1 << 30,
};

void events_add(struct events *events, struct source_event event)
{
	if (event.kind == SOURCE_ENDED && events->has_ended)
		return;
	events->has_ended = events->has_ended || event.kind == SOURCE_ENDED;
	g_queue_push_tail(&events->queue, g_memdup2(&event, sizeof(event)));
}

static void keep_spans(struct events *events, ProtobufCBinaryData records)
{
	events->spans = events->spans ?: g_byte_array_new();
	if (events->spans->len < MAX_SPAN_BYTES)
		g_byte_array_append(events->spans, records.data, records.len);
}

void events_listen(struct events *events, const Wire__Event *told)
{
	if (told->kind == WIRE__EVENT__KIND__SPANS && told->spans.len)
		keep_spans(events, told->spans);
	struct source_event event = {.monotonic_ns = told->monotonic_ns, .ticket = told->ticket};
	if (told->kind == WIRE__EVENT__KIND__MARK)
		event.kind = SOURCE_MARK;
	else if (told->kind == WIRE__EVENT__KIND__CENSUS_WANTED)
		event.kind = SOURCE_CENSUS_WANTED;
	else if (told->kind == WIRE__EVENT__KIND__EXEC)
		event.kind = SOURCE_EXEC;
	else if (told->kind == WIRE__EVENT__KIND__ENDED)
		event.kind = SOURCE_ENDED;
	else
		return;
	if (event.kind != SOURCE_ENDED && events->queue.length >= MAX_QUEUED_EVENTS)
		return;
	if (told->ending)
		event.ending = (struct source_ending){.exited = told->ending->exited,
						      .out_of_memory = told->ending->out_of_memory,
						      .exit_code = told->ending->exit_code,
						      .signal = told->ending->signal};
	if (event.kind != SOURCE_ENDED)
		event.label = g_strndup(told->label, MIN(strlen(told->label), MAX_LABEL));
	if (event.kind == SOURCE_CENSUS_WANTED && strcmp(told->label, RENDEZVOUS_EXIT_LABEL) == 0)
		events->exit_ticket = told->ticket;
	events_add(events, event);
}

bool events_take(struct events *events, struct source_event *event)
{
	g_autofree struct source_event *queued = g_queue_pop_head(&events->queue);
	if (queued)
		*event = *queued;
	return queued;
}

void events_release(struct events *events)
{
	for (struct source_event event; events_take(events, &event);)
		g_free(event.label);
	g_clear_pointer(&events->spans, g_byte_array_unref);
}
