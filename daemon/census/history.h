/*
 * What a run remembers of one view from sample to sample: the first census and the latest two. Its
 * memory does not grow with the run's length.
 */
#pragma once

#include "census/census.h"

enum {
	HISTORY_DEFAULT_TOP = 200,
	HISTORY_GROWERS = 50
};

#define HISTORY_OTHER_KEY "(other)"

struct history;

/* `top` is how many of the largest keys a sample's rows hold; 0 for all. */
struct history *history_create(unsigned top);
void history_destroy(struct history *history);
DEFINE_CLEANUP(history)

/* Takes over the next sample's whole census. */
void history_add(struct history *history, struct census *census);

/* Has the next sample count as the first, as it is of another process. */
void history_restart(struct history *history);

/* These are NULL before the first sample, and valid until the next. */
const struct census *history_latest(const struct history *history);

/*
 * The latest sample's rows of history.csv: the largest keys, those that grew most since the first
 * sample, and last, if any are left, the rest as HISTORY_OTHER_KEY.
 */
const struct census *history_rows(const struct history *history);

/* How a key's total changed since the first sample, and since the one before the latest. */
int64_t history_change_since_first(const struct history *history, const struct census_row *latest);
int64_t history_change_since_previous(const struct history *history,
				      const struct census_row *latest);
