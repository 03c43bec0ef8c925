/* Reads the records of proto/trace.h, from a stub or a file, and trusts none of them. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "proto/trace.h"

struct span_site {
	char *category, *name, *unit, *metadata;
	uint32_t every;
	bool is_task;
};

/* One record, with what earlier ones have said. It holds until the next. */
struct trace_item {
	enum trace_kind kind;
	const void *bytes;
	size_t size;

	uint32_t pid, tid;
	char *process_name, *thread_name;
	uint64_t origin_ns;

	const struct span_site *site;   /* of an interval or totals */
	struct trace_interval interval; /* a note has only the id, and a mark only the begin */
	struct trace_totals totals;
	struct trace_losses losses;
	const char *key, *text; /* of a note; a mark has only the text */
};

typedef void trace_visitor(void *context, const struct trace_item *item);

struct trace_reader;

struct trace_reader *trace_reader_create(trace_visitor *visit, void *context);
void trace_reader_destroy(struct trace_reader *reader);
DEFINE_CLEANUP(trace_reader)

/* Visits records until one is cut short or damaged. Returns the size of those visited. */
size_t trace_reader_feed(struct trace_reader *reader, const uint8_t *bytes, size_t size);

/* The same for a whole file, which is refused if it is no trace. `unread` is what was left over. */
MUST_CHECK bool trace_reader_read_file(struct trace_reader *reader, const char *path,
				       size_t *unread, GError **error);

void trace_losses_add(struct trace_losses *sum, const struct trace_losses *more);
