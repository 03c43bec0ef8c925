/* The open spans of a thread, which the turns of tasks share. */
#pragma once

#include "stub/spans/thread_buffers.h"

/* Set in the handle of a task, and in no span's. */
#define SPANS_TASK_BIT (UINT64_C(1) << 63)

/* Whether this call of a site that is on should be recorded. */
bool spans_is_due(const struct site *site);

/* Takes the site's census, if it has any. `when` begins the label. */
void spans_take_census(const struct site *site, const char *when);

/* Opens a frame whose `begin_ns` is left to the caller. NULL if they are nested too deep. */
struct thread_buffer_frame *spans_push(struct thread_buffer *buffer, const struct site *site,
				       uint64_t id);

/* The open frame with this id, or NULL. */
struct thread_buffer_frame *spans_find(struct thread_buffer *buffer, uint64_t id);

/* Closes the frame, and charges the one around it. Frames left open within it are errors. */
void spans_pop(struct thread_buffer *buffer, const struct thread_buffer_frame *frame,
	       uint64_t charge_ns);

/* Ends the spans that this thread is inside, as it calls exit(). */
void spans_end_all(void);

/* From tasks.c. False if there is no such task. */
bool tasks_count(heapcensus_task handle, uint64_t amount);
