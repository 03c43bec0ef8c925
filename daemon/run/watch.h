/*
 * One process over a run: its keys and its rows of memory that grow steadily, and their paths.
 *
 * Paths cost more than a census. So the objects are counted by path only as often as that takes a
 * twentieth of the time, which shows a leak beside a large population of the same type. The paths
 * for holders.json, with their retained sizes, are found more rarely still.
 */
#pragma once

#include "run/counting.h"

struct watch {
	uint32_t pid;
	char *name;
	uint64_t sample_count;
	uint64_t allocated;
	GArray *suspects, *memory_suspects; /* struct suspect */
	struct run_holders *holders;        /* NULL until they have been found */
	struct watch_store *store;
};

/* What a watch is told of the sample that is being taken. */
struct occasion {
	const struct sample *sample; /* its number, label and time */
	const struct selection_options *filters;
	const GQueue *wishes; /* the keys whose paths the page has asked for */
	bool has_new_wish;
};

struct watch *watch_create(uint32_t pid);
void watch_destroy(struct watch *watch);

/* It may give up the analysis's image, to make room. */
void watch_add(struct watch *watch, const struct counted *counted, const struct occasion *occasion);

/* Finds the holders of the sample that was added last. */
void watch_finish(struct watch *watch, struct analysis *analysis, const struct occasion *occasion);
