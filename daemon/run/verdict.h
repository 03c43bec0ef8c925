/*
 * A run's closing sentences: how its memory changed, which parts account for that, what grows
 * steadily and what to do about it. An all-clear needs the resident size to agree.
 */
#pragma once

#include "census/sample.h"
#include "run/suspects.h"

struct verdict;

struct verdict *verdict_create(void);
void verdict_destroy(struct verdict *verdict);

/* For a sample that was not skipped. `status` is from just before it. */
void verdict_add_sample(struct verdict *verdict, const struct sample *sample,
			const struct source_status *status);

/* Nothing is known of the time since the last census, unless another follows. */
void verdict_skip_sample(struct verdict *verdict, const struct sample *sample);

/* Each sentence on a line; NULL before the first sample. Free it with g_free(). */
char *verdict_write(const struct verdict *verdict, const struct run *run, struct judged judged);
