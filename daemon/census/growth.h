/*
 * Finds the keys that grow steadily over a run. It judges by each key's floor, the memory that was
 * never given back, so a sawtooth is no suspect; and by the latest stretch, so a cache that has
 * filled is none. Its memory does not grow with the run's length.
 */
#pragma once

#include "census/census.h"

enum {
	GROWTH_MIN_SAMPLES = 5
};

struct trend {
	const char *key;
	double bytes_per_hour, objects_per_hour;
	uint64_t since_ns; /* when the steady growth began */
	uint64_t growth;   /* the bytes that this rate has added since then */
	uint64_t total, count;
};

struct growth;

/* A key must have grown by `least_bytes` to count. */
struct growth *growth_create(uint64_t least_bytes);
void growth_destroy(struct growth *growth);
DEFINE_CLEANUP(growth)

void growth_add(struct growth *growth, const struct census *census, uint64_t elapsed_ns);

/*
 * As struct trend, the fastest first; NULL while there are too few samples to tell. The keys are
 * valid until the next sample is added.
 */
GArray *growth_find_trends(const struct growth *growth);

/* By how much a key's floor in the last quarter of the run is above that in the quarter before. */
int64_t growth_recent_rise(const struct growth *growth, const char *key);
