/*
 * What is known of each object's type while a sample is being named, and the workers' state for
 * that.
 *
 * To save memory an object has one 32-bit word. While types propagate it is a claim_state, below.
 * Then name_table.c overwrites it with an index into the table of names.
 */
#pragma once

#include "base/frontier.h"
#include "names/name.h"
#include "names/node.h"
#include "types/layout.h"

enum status {
	STATUS_CLAIMED,
	STATUS_JUDGED, /* and waiting for its visit */
	STATUS_SETTLED,
};

/*
 * From the top bit down: the shape's id, how often a dispute has revised it, the status and the
 * evidence. It is 0 while nothing is known.
 */
typedef uint32_t claim_state;

enum {
	STATE_STATUS_SHIFT = 3,
	STATE_REVISION_SHIFT = 5,
	STATE_SHAPE_SHIFT = 7,
	STATE_MAX_REVISION = 3,
	STATE_MAX_SHAPE = UINT32_MAX >> STATE_SHAPE_SHIFT,
};

/* With BY_RUNTIME, `shape` is a key. Settled with no shape means that claims are in dispute. */
static inline claim_state state_make(uint32_t shape, enum status status,
				     enum claim_evidence evidence, unsigned revision)
{
	return shape << STATE_SHAPE_SHIFT | revision << STATE_REVISION_SHIFT |
	       status << STATE_STATUS_SHIFT | evidence;
}

static inline enum claim_evidence state_evidence(uint32_t state)
{
	return state % (1 << STATE_STATUS_SHIFT);
}

static inline enum status state_status(uint32_t state)
{
	return state % (1 << STATE_REVISION_SHIFT) >> STATE_STATUS_SHIFT;
}

static inline unsigned state_revision(uint32_t state)
{
	return state >> STATE_REVISION_SHIFT & STATE_MAX_REVISION;
}

static inline uint32_t state_shape(uint32_t state)
{
	return state >> STATE_SHAPE_SHIFT;
}

/* A typed pointer that may lead to an item in a pool; see pools/sightings.h. */
struct sighting {
	target_addr address;
	uint64_t size; /* 0 if the type or the text there tells */
	const struct shape *shape;
	target_addr slot; /* where the pointer lies, if that is known */
	struct elements used;
	object_id block; /* NO_OBJECT in a mapping */
	uint8_t evidence;
	bool is_open; /* data of unknown length may follow it */
};

struct claim {
	object_id id;
	uint32_t state;
	uint32_t used; /* see typing_unpack_elements() */
};

enum {
	TYPING_QUEUE = 32,
	TYPING_CHANNELS = 4
};

/* One worker's end of a channel; see claims.h. */
struct typing_channel {
	uint32_t state, count;
	uint32_t ids[254];
};

struct typing_worker {
	_Alignas(CACHE_LINE) struct typing *typing;
	struct catalog *catalog;
	unsigned worker;
	unsigned queued;
	bool uses_channels;
	struct typing_channel channels[TYPING_CHANNELS];
	struct claim queue[TYPING_QUEUE]; /* their states are on the way into the cache */
	GArray *set_aside;                /* struct claim */
	GArray *large;                    /* object_id: arrays that all workers will share */
	GArray *sightings;                /* see pools/sightings.h */
};

struct typing {
	struct pool *pool;
	struct frontier *frontier, *channels[TYPING_CHANNELS];
	uint32_t channel_states[TYPING_CHANNELS];
	bool has_channels;
	struct typing_worker *per_worker;
	struct catalog *catalog;
	const struct graph *graph;
	uint32_t *states, *used;
	uint64_t *unnamed; /* a bit per object, as of typing_each_unnamed() */
	bool *has_unnamed; /* the same per 1 << NAMES_REGION_SHIFT, which stays in the cache */
	bool is_listed;    /* that is up to date */
	bool is_guessing;  /* claims are then guesses, and only for what no root reaches */
	bool finds_pools, has_slices;
	GArray *mappings;        /* ranges: the program's own, which may have items */
	GHashTable *known_pools; /* the `blocks` of a first round's pools, or NULL */

	GArray *rings; /* struct elements: those that one number cannot hold */
	pthread_mutex_t rings_lock;
	struct big_array state_memory, used_memory, unnamed_memory;
};

struct typing *typing_create(struct pool *pool);
void typing_destroy(struct typing *typing);

/* The caller then gives each object its first state. */
void typing_reset(struct typing *typing, struct catalog *catalog, const struct graph *graph);

/* Makes room for the heap's objects, whose number has changed. The states are then undefined. */
void typing_resize(struct typing *typing);

/* Gives back the memory that only propagation needs. The states stay. */
void typing_trim(struct typing *typing);

/* A struct elements as one word, which is how claims and objects keep it. */
uint32_t typing_pack_elements(struct typing *typing, struct elements used);
struct elements typing_unpack_elements(struct typing *typing, uint32_t packed);

/* Whether objects of this shape record which of their elements are in use. */
static inline bool typing_has_elements(const struct shape *shape)
{
	return (shape->form == SHAPE_SPAN || shape->form == SHAPE_TABLE) &&
	       shape->type->kind != TYPE_SCALAR;
}

/* The object as a node, with its elements in use if the shape records them. */
struct node typing_node(struct typing *typing, object_id id, const struct shape *shape);

/* The shape that gives an object in this state a type's name, or NULL. */
static inline const struct shape *typing_typed_shape(const struct typing *typing, uint32_t state)
{
	if (state_status(state) != STATUS_SETTLED || state_evidence(state) == BY_RUNTIME)
		return NULL;
	const struct shape *shape = typing->catalog->shapes[state_shape(state)];
	return shape && shape_is_typed(shape) ? shape : NULL;
}

static inline bool typing_is_unnamed(const struct typing *typing, object_id id)
{
	return typing->unnamed[id / 64] >> id % 64 & 1;
}

typedef void typing_visitor(void *context, struct typing_worker *local, object_id id);

enum unnamed {
	UNNAMED_ALL,
	UNNAMED_REACHED,
	UNNAMED_LOST,
};

/* Calls `visit` on the workers for each such object that has no type yet. */
void typing_each_unnamed(struct typing *typing, enum unnamed which, typing_visitor *visit,
			 void *context);
