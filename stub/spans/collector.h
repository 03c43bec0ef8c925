/* Empties the buffers into batches of the records of proto/trace.h. For one thread: the stub's. */
#pragma once

#include "proto/trace.h"
#include "stub/common.h"

enum {
	COLLECTOR_BATCH_SIZE = 32 << 10
};

struct collector_sink {
	/* Asked before a batch is begun. If not, what is left stays in the buffers for next time.
	 */
	bool (*has_room)(void);
	void (*take)(const void *batch, size_t size);
	bool wants_open;   /* the time that has passed in spans that are still open */
	bool drops_events; /* and counts them, for a sink that has had enough */
};

/* False if the sink ran out of room. Totals go first, so they are the last to be held up. */
bool collector_run(const struct collector_sink *sink);

/* Has the next run describe the process and its sites again, for a new reader. */
void collector_restart(void);

/* Writes a record: a fixed part, then texts until NULL. Returns its size. */
size_t collector_encode(void *into, struct trace_record record, const void *fixed, size_t size,
			const char *const *texts);
