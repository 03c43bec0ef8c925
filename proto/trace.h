/*
 * Spans as they lie in a trace file and travel in an Event: a series of little-endian records,
 * after a trace_header in a file. A reader skips kinds that it does not know and bytes past the
 * fields that it knows, so adding either needs no new version. Texts end with NUL, and may be any
 * bytes. Times are nanoseconds of CLOCK_MONOTONIC on the program's host.
 */
#pragma once

#include <stdint.h>

#define TRACE_MAGIC "heapspan"

enum {
	TRACE_VERSION = 1,
	TRACE_ALIGNMENT = 8,
	/* Past this, a file gets only totals, so that a forgotten trace does not fill the disk. */
	TRACE_MAX_EVENT_BYTES = 256 << 20,
};

struct trace_header {
	char magic[8];
	uint32_t version, reserved;
};

enum trace_kind {
	TRACE_PROCESS = 1, /* subject: the pid. Then its name. Earlier sites are void */
	TRACE_SITE = 2,    /* subject: its number. trace_site, category, name, unit, metadata */
	TRACE_THREAD = 3,  /* subject: the tid, or 0. Then its name. What follows happened there */
	TRACE_SPAN = 4,    /* subject: the site. trace_interval */
	TRACE_TURN = 5,    /* the same, for a task from a run to the next pause */
	TRACE_TASK = 6,    /* the same, for a task from its creation to its finish */
	TRACE_NOTE = 7,    /* 64 bits: the id of a span or task. Then a key and a value */
	TRACE_TOTALS = 8,  /* subject: the site. trace_totals, since the thread's last ones */
	TRACE_LOSSES = 9,  /* trace_losses, since the last ones */
	TRACE_MARK = 10,   /* 64 bits: the time. Then a label */
	TRACE_ORIGIN = 11, /* 64 bits: from here on, the time at which the run began */
	TRACE_END = 12,    /* the program finished the file */
	TRACE_OPEN = 13,   /* as TRACE_SPAN, for what has passed of a span that has not ended */
};

struct trace_record {
	uint16_t kind;
	uint16_t size; /* with this header and the padding to TRACE_ALIGNMENT */
	uint32_t subject;
};

struct trace_site {
	uint32_t every, is_task;
};

struct trace_interval {
	uint64_t id, begin_ns, duration_ns, amount;
};

/* The count, the extremes and the amount are of calls that ended. The times include open spans. */
struct trace_totals {
	uint64_t count, self_ns, total_ns, wall_ns, min_ns, max_ns, amount;
	uint64_t is_estimate;
};

struct trace_losses {
	uint64_t dropped; /* events that found no room; they are in the totals */
	uint64_t untimed; /* calls past a limit, which are in no total */
	uint64_t errors;  /* such as an end with no begin */
};
