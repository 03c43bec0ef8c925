/* Marks on their way from the program's threads to the stub's. It takes no lock. */
#pragma once

#include "stub/common.h"
#include "stub/heapcensus.h"

struct mark {
	uint64_t monotonic_ns;
	char label[HEAPCENSUS_MAX_LABEL + 1];
};

/* Cuts the text between two UTF-8 characters if it is too long. NULL is empty. */
void marks_copy_label(char label[HEAPCENSUS_MAX_LABEL + 1], const char *text);

void marks_post(const char *label);

/* For the stub's thread. If some did not fit in the queue, a last one says how many. */
MUST_CHECK bool marks_take(struct mark *mark);

/* While no thread posts. */
void marks_clear(void);
