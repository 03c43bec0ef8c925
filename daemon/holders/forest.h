/*
 * Each object's one best path from a root, as a spanning forest. Owner keys, paths, the views by
 * holder and by root, and the suspects all read it.
 *
 * Typed pointers beat conservative ones. Within each, a global beats a stack, and a pointer that
 * the votes (votes.h) leave alone beats one that strays into the middle of a structure. Words that
 * are probably left over come last, and those in the buffers of the system's libraries last of all.
 * Among equals, the shortest path wins. What no root reaches hangs from the heads of the lost
 * structures.
 */
#pragma once

#include "holders/root_names.h"
#include "holders/votes.h"

/* The pointer by which an object hangs in the forest. Of two on one level, the lower value wins. */
union forest_link {
	uint64_t value;
	struct {
		uint64_t place : 26; /* plus one: the offset in the parent, or the root_name's index
				      */
		uint64_t parent : 31; /* plus one, so 0 for a root */
		uint64_t is_suspect : 1;
		uint64_t standing : 2;
		uint64_t trust : 2;
		uint64_t is_on_odd_level : 1;
		uint64_t is_settled : 1;
	};
};

enum doubt {
	/* The pointer to it is probably left over, or a conservative one from another root is as
	 * good. */
	DOUBT_HERE = 1 << 0,
	DOUBT_ABOVE = 1 << 1,  /* that is so of an earlier step */
	DOUBT_SHARED = 1 << 2, /* a typed pointer from another root leads to it too */
};

/* What an object takes over from its parent. */
struct descent {
	uint32_t root : 25; /* the root_name's index */
	uint32_t trust : 2; /* the worst on the path */
	uint32_t doubt : 3;
	uint32_t is_sideways : 1; /* the path enters a structure by what is hardly its own way in */
	uint32_t has_typed : 1;   /* the object has a type, or one before it on the path has */
};

struct forest {
	const struct graph *graph;
	const struct names *names;
	const struct keys *keys;
	struct pool *pool;
	struct votes *votes;
	struct root_names *roots;
	const union forest_link *links; /* per object */
	struct descent *descents;       /* per object of the forest */
	const object_id *order;         /* all objects of the forest, each after its parent */
	size_t count;
	bool has_lost;
	struct forest_store *store;
};

struct forest *forest_create(struct pool *pool);
void forest_destroy(struct forest *forest);

/*
 * Walks from the roots. If no typed object points to an untyped one, `skips_typed` finds the same
 * paths for the untyped ones, and none for the others.
 */
void forest_build(struct forest *forest, const struct graph *graph, const struct names *names,
		  const struct keys *keys, bool skips_typed);

/* Goes on from the heads of the lost structures. */
void forest_add_lost(struct forest *forest);

/* `ids` are in the forest's order. */
typedef void forest_visitor(void *context, unsigned worker, const object_id *ids, size_t count);

/*
 * Visits each object after its parent, wide levels on all workers. `pause` may be NULL. It is
 * called now and then while no worker runs, at places that do not depend on their number.
 */
void forest_descend(const struct forest *forest, forest_visitor *visit, void (*pause)(void *),
		    void *context);

static inline bool forest_has(const struct forest *forest, object_id id)
{
	return forest->links[id].value;
}

/* NO_OBJECT if the path starts here. */
static inline object_id forest_parent(const struct forest *forest, object_id id)
{
	return (forest->links[id].parent - 1) & NO_OBJECT;
}

/* Where the parent has the pointer: an offset, OFFSET_FAR or OFFSET_IMPLIED. */
static inline uint32_t forest_offset(const struct forest *forest, object_id id)
{
	return forest->links[id].place - 1;
}

static inline const struct root_name *forest_root(const struct forest *forest, object_id id)
{
	return root_names_at(forest->roots, forest->descents[id].root);
}

static inline bool forest_is_doubtful(const struct forest *forest, object_id id)
{
	return forest->descents[id].doubt & (DOUBT_HERE | DOUBT_ABOVE);
}

/* For a pointer from an object of the forest, and for any worker. */
struct judgement forest_judge(const struct forest *forest, const struct pointer *pointer);

/* Appends the words for the parent's field: ".next", "[]" or "+24". For any worker. */
void forest_append_field(const struct forest *forest, object_id id, GString *text);

/* What ends a key or a path that is in doubt. */
#define FOREST_DOUBTFUL " (doubtful)"

/* The length of a key without that. */
size_t forest_plain_length(const char *key);
