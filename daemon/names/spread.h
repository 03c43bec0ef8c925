/*
 * Spreads types over the heap, level by level. A pointer claims its target for a shape; on its
 * visit the object is judged against the claim, and then makes claims of its own. Claims that
 * disagree are set aside, and settled between levels as a set, so the result does not depend on who
 * came first.
 */
#pragma once

#include "base/frontier.h"
#include "names/subject.h"

enum status {
	STATUS_CLAIMED,
	STATUS_JUDGED, /* and waiting for its visit */
	STATUS_SETTLED,
	STATUS_OWNED, /* see owners.c */
};

/* An object's state is one word, and 0 while nothing is known. */
enum {
	STATE_STATUS_SHIFT = 3,
	STATE_REVISION_SHIFT = 5,
	STATE_SHAPE_SHIFT = 7,
	STATE_MAX_REVISION = 3,
	STATE_MAX_SHAPE = UINT32_MAX >> STATE_SHAPE_SHIFT,
};

/* With RANK_RUNTIME, `shape` is a key. Settled with no shape means that claims are in dispute. */
static inline uint32_t state_make(uint32_t shape, enum status status, enum rank rank,
				  unsigned revision)
{
	return shape << STATE_SHAPE_SHIFT | revision << STATE_REVISION_SHIFT |
	       status << STATE_STATUS_SHIFT | rank;
}

static inline enum rank state_rank(uint32_t state)
{
	return state % (1 << STATE_STATUS_SHIFT);
}

static inline enum status state_status(uint32_t state)
{
	return state >> STATE_STATUS_SHIFT & STATUS_OWNED;
}

static inline unsigned state_revision(uint32_t state)
{
	return state >> STATE_REVISION_SHIFT & STATE_MAX_REVISION;
}

static inline uint32_t state_shape(uint32_t state)
{
	return state >> STATE_SHAPE_SHIFT;
}

struct claim {
	object_id id;
	uint32_t state;
	uint32_t extent; /* see claims_unpack_extent() */
};

enum {
	SPREAD_REGION_SHIFT = 14,
	SPREAD_QUEUE = 32,
	SPREAD_CHANNELS = 4
};

/* One worker's end of a channel; see claims.h. */
struct spread_channel {
	uint32_t state, count;
	uint32_t ids[254];
};

struct spread_lane {
	_Alignas(CACHE_LINE) struct spread *spread;
	struct catalog *catalog;
	unsigned worker;
	unsigned queued;
	bool uses_channels;
	struct spread_channel channels[SPREAD_CHANNELS];
	struct claim queue[SPREAD_QUEUE]; /* their states are on the way into the cache */
	GArray *set_aside;                /* struct claim */
	GArray *large;                    /* object_id: arrays that all workers will share */
};

struct spread {
	struct pool *pool;
	struct frontier *frontier, *channels[SPREAD_CHANNELS];
	uint32_t channel_states[SPREAD_CHANNELS];
	bool has_channels;
	struct spread_lane *lanes;
	struct catalog *catalog;
	const struct graph *graph;
	uint32_t *states, *extents;
	uint64_t *unnamed; /* a bit per object, as of spread_each_unnamed() */
	bool *has_unnamed; /* the same per 1 << SPREAD_REGION_SHIFT, which stays in the cache */
	bool is_listed;    /* that is up to date */
	bool is_guessing;  /* claims are then guesses, and only for what no root reaches */

	GArray *rings; /* struct extent: those that one number cannot hold */
	pthread_mutex_t rings_lock;
	struct big_array state_memory, extent_memory, unnamed_memory;
};

struct spread *spread_create(struct pool *pool);
void spread_destroy(struct spread *spread);

/* The caller then gives each object its first state. */
void spread_reset(struct spread *spread, struct catalog *catalog, const struct graph *graph);

/* Gives back the memory that only spreading needs. The states stay. */
void spread_trim(struct spread *spread);

/* Follows the claims made so far to their end. */
void spread_run(struct spread *spread);

/* Whether objects of this shape keep an extent. */
static inline bool spread_has_extent(const struct shape *shape)
{
	return (shape->form == SHAPE_SPAN || shape->form == SHAPE_TABLE) &&
	       shape->type->kind != TYPE_SCALAR;
}

/* The object, with its extent if the shape has one. */
struct subject spread_subject(struct spread *spread, object_id id, const struct shape *shape);

/* The shape that gives an object in this state a type's name, or NULL. */
static inline const struct shape *spread_typed_shape(const struct spread *spread, uint32_t state)
{
	if (state_status(state) != STATUS_SETTLED || state_rank(state) == RANK_RUNTIME)
		return NULL;
	const struct shape *shape = spread->catalog->shapes[state_shape(state)];
	return shape && shape_is_typed(shape) ? shape : NULL;
}

static inline bool spread_is_unnamed(const struct spread *spread, object_id id)
{
	return spread->unnamed[id / 64] >> id % 64 & 1;
}

typedef void spread_visitor(void *context, struct spread_lane *lane, object_id id);

/* Calls `visit` on the workers for each object that is listed, and flushes their claims. */
void spread_each_unnamed(struct spread *spread, spread_visitor *visit, void *context);
