/*
 * Tells the pointers that make up a structure from stray words that point into it.
 *
 * Pointers are of one kind if they lead from the same field of the same type or size to the same
 * place in the same type or size. Each object has one vote, which is split among the pointers to
 * it. So the links of a list, a tree or a table get many votes, while leftover words, whose kinds
 * vary, get few, as do many pointers to one shared object. A pointer is outvoted if a kind with
 * clearly more votes leads to its target too, unless the target points back.
 */
#pragma once

#include "holders/pointers.h"

/* Best first. */
enum standing {
	STANDING_PLAIN,
	/* Another pointer there is a little better, or belongs to a structure that may start there.
	 */
	STANDING_SECOND,
	STANDING_OUTVOTED, /* it leads into the middle of a structure */
};

struct judgement {
	enum standing standing;
	uint8_t strength; /* of the pointer's kind: more for better trust, then for more votes */
	bool has_many_votes;
	bool is_stray;  /* its kind, or its field, mostly holds leftovers */
	bool is_common; /* its kind has several pointers, and they are not mostly strays */
};

enum {
	VOTES_REGION = 64
};

struct votes {
	const struct graph *graph;
	const struct names *names;
	bool skips_typed;
	const uint8_t *sharers; /* per object: how many pointers from objects lead to it */
	const uint8_t *best; /* per object: the greatest strength of one of them, if that matters */
	/* Per VOTES_REGION objects: whether several pointers lead to one. Small enough to be
	 * cached. */
	const uint8_t *has_contested;
	bool has_losses; /* some pointer is outvoted */
	struct votes_store *store;
};

struct votes *votes_create(struct pool *pool);
void votes_destroy(struct votes *votes);

/* With `skips_typed`, no typed object may point to an untyped one, and typed ones are left out. */
void votes_count(struct votes *votes, const struct graph *graph, const struct names *names,
		 bool skips_typed);

/* For any worker. */
struct judgement votes_judge(const struct votes *votes, const struct pointer *pointer);
struct judgement votes_judge_root(const struct votes *votes, edge to, enum trust trust,
				  bool is_suspect);

/* Whether it lies in a word that mostly holds leftovers, even if nothing else leads to its target.
 */
bool votes_find_dead(const struct votes *votes, const struct pointer *pointer);

/* Whether one of the best pointers to the object is a link from another of its like. */
bool votes_is_linked(const struct votes *votes, object_id id);

/* The first object from `id` to before `end`, in one batch, that may point to a contested one. */
object_id votes_next_contender(const struct votes *votes, object_id id, object_id end);

static inline bool votes_may_be_split(const struct votes *votes, object_id id)
{
	return votes->has_contested[id / VOTES_REGION];
}

/* If not, every pointer to that object has a plain standing. */
static inline bool votes_are_split(const struct votes *votes, object_id id)
{
	return votes_may_be_split(votes, id) && votes->best[id];
}

/* Whether a batch of EDGES_BATCH objects may have one that is not left out. */
static inline bool votes_cover_batch(const struct votes *votes, size_t batch)
{
	return !votes->skips_typed ||
	       votes->names->has_untyped[batch >> (NAMES_REGION_SHIFT - EDGES_BATCH_SHIFT)];
}

static inline bool votes_cover(const struct votes *votes, object_id id)
{
	return !votes->skips_typed || names_is_untyped(votes->names, id);
}
