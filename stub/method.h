/* Whether to fork or to copy, and whether either fits in the pause and the memory. */
#pragma once

#include "stub/headroom.h"
#include "stub/side.h"

struct method {
	/* Set by the caller. */
	Wire__Method wish;
	uint64_t ceiling;
	struct fork_order order;

	bool forks;
	const char *obstacle; /* why not, if a fork would have been better */
	struct headroom_files limits;
	struct headroom headroom;
	uint64_t copy_bytes;
	uint64_t unforked_bytes; /* of the mappings that a child does not get */
	uint64_t shared_bytes;
	uint64_t forked_pages;
};

/* Before the pause. */
MUST_CHECK bool method_choose(struct method *method, struct failure *failure);

/* After a fork was refused in the pause, for that reason. */
MUST_CHECK bool method_fall_back(struct method *method, const char *obstacle,
				 struct failure *failure);

/* A fork cannot be cut short, so the next one is judged by those before it. */
void method_note_fork(const struct method *method, uint64_t duration);

/* Whether this mapping is copied in the pause, although there is a child. */
bool method_copies_beside_fork(const struct method *method, const struct area *area);
uint64_t method_bytes_to_copy(const struct method *method);

/* Returns false. */
bool method_fail_slow_copy(const struct method *method, struct failure *failure);

/* A line for the user about this choice, or NULL. It is the same from one capture to the next. */
char *method_advice(const struct method *method);

/* Whether the mapping is scratch memory of a stub inside the target. */
bool method_is_ours(const struct area *area);
