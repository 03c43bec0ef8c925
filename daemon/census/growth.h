/*
 * Finds the keys that grow steadily over a run. It judges by the memory that was never given back,
 * so a sawtooth is no suspect, and by the latest stretch, so a cache that has filled is none. Its
 * memory does not grow with the run's length.
 */
#pragma once

#include "census/census.h"

enum {
	GROWTH_MIN_SAMPLES = 5
};

struct suspect {
	const char *key;
	double bytes_per_hour, objects_per_hour;
	uint64_t since_ns, growth; /* when the steady growth began, and the bytes since then */
	uint64_t total, count;
	const char *holder; /* the path on which it grows, once a run has looked; else NULL */
};

struct growth;

struct growth *growth_create(void);
void growth_destroy(struct growth *growth);
DEFINE_CLEANUP(growth)

void growth_add(struct growth *growth, const struct census *census, uint64_t elapsed_ns);

/*
 * The fastest first; NULL while there are too few samples to tell. The keys are valid until the
 * next sample is added.
 */
GArray *growth_find_suspects(const struct growth *growth);
