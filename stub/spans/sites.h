/*
 * The sites that have been reached, and their switches. Everything is copied, so a library that has
 * sites may be unloaded. Any thread may call these at any time.
 */
#pragma once

#include <stdatomic.h>

#include "stub/common.h"
#include "stub/heapcensus.h"

enum {
	SITES_MAX = 2048,
	SITE_TEXT_SIZE = HEAPCENSUS_MAX_LABEL + 1,
};

struct site {
	atomic_uchar is_on; /* first, as heapcensus_site.state points here */
	atomic_bool is_ready;
	bool is_task, has_stack, has_census;
	uint32_t number, every;
	uint64_t min_ns;
	char category[SITE_TEXT_SIZE], name[SITE_TEXT_SIZE];
	char unit[SITE_TEXT_SIZE], metadata[SITE_TEXT_SIZE];
};

/* Enters the site unless an equal one is there. Past SITES_MAX, the result is never ready. */
const struct site *sites_find(const struct heapcensus_site *wanted, bool is_task);

/* The same, remembering the answer. */
static inline const struct site *sites_resolve(struct heapcensus_site *place, bool is_task)
{
	const unsigned char *state = __atomic_load_n(&place->state, __ATOMIC_ACQUIRE);
	if (__builtin_expect(!state, 0)) {
		state = (const unsigned char *)sites_find(place, is_task);
		__atomic_store_n(&place->state, state, __ATOMIC_RELEASE);
	}
	return (const struct site *)(const void *)state;
}

/* NULL if there is no such site yet. */
const struct site *sites_at(uint32_t number);
uint32_t sites_count(void);

/* Whether sites that no switch names are on. */
void sites_set_default(bool is_on);

/* As in HEAPCENSUS_SPANS: "off,db,-db/ping". False if there are too many switches. */
bool sites_switch_by_text(const char *text);
