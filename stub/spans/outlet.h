/* Where spans go: to one daemon, to the trace file, or both. Sites are on while either is there. */
#pragma once

#include "stub/channel.h"

/* For the program's threads: waits, for a bounded time, until all has gone. 0 or an errno. */
int outlet_flush(void);

/* The rest is for the stub's thread. This sends what there is, unless another daemon came first. */
void outlet_subscribe(struct channel *channel);
void outlet_forget(const struct channel *channel);

/* How long the thread may sleep before outlet_attend(), as poll() takes it. */
int outlet_timeout_ms(void);
/* Sends what there is, if it is time, or if a sample is about to be taken. */
void outlet_attend(bool is_urgent);

void outlet_add_mark(uint64_t monotonic_ns, const char *label);
void outlet_close(void);
