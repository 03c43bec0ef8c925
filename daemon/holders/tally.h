/* How many of the selected objects each trail leads to. */
#pragma once

#include "holders/forest.h"

struct amount {
	uint64_t total, count;
};

static inline void amount_add(struct amount *sum, struct amount amount)
{
	sum->total += amount.total;
	sum->count += amount.count;
}

struct tally {
	const struct forest *forest;
	const uint8_t *selected;
	unsigned workers;
	struct tally_row **rows; /* by worker, then by trail */
};

/* `selected` has a byte per object, not 0 for those to count; or it is NULL, for all. */
struct tally *tally_create(const struct forest *forest, struct pool *pool, const uint8_t *selected);
void tally_destroy(struct tally *tally);
DEFINE_CLEANUP(tally)

struct amount tally_at(const struct tally *tally, trail_id trail, enum evidence evidence);
