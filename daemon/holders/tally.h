/* Counts objects by their pattern, their name and their doubt. */
#pragma once

#include "holders/pattern_map.h"

struct amount {
	uint64_t total, count;
};

static inline void amount_add(struct amount *sum, struct amount amount)
{
	sum->total += amount.total;
	sum->count += amount.count;
}

struct tally_row {
	pattern_id pattern;
	uint32_t name; /* its row in the names' table */
	bool is_doubtful;
	struct amount amount;
	uint64_t shared; /* how many of them another root holds too */
};

struct tally {
	struct pattern_map *map;
	const uint8_t *selected;
	GArray *rows; /* struct tally_row; several may be alike */
};

/* `selected` has a byte per object, not 0 for those to count; or it is NULL, for all. */
struct tally *tally_create(struct pattern_map *map, const uint8_t *selected);
void tally_destroy(struct tally *tally);
DEFINE_CLEANUP(tally)

/*
 * The rows of a key, or all for NULL. Unless that is the whole heap, patterns that were cut to make
 * room for the rest of the heap are found again, which needs the image's bytes.
 */
GArray *tally_rows_of(const struct tally *tally, const char *key);
