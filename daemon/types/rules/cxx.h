/*
 * What the rules for C++ libraries have in common. Each library's rule passes the names
 * of its own members, and gets the container's stand-in (see rules.h).
 */
#pragma once

#include "types/rules/stand_in.h"

/* `paths` name the pointers to the first element, past the last, and past the capacity. */
struct type *rules_cxx_vector(struct catalog *catalog, struct type *type,
			      const char *const paths[3]);

struct type *rules_cxx_unique_ptr(struct catalog *catalog, struct type *type);

/* The pointer to the counts, and if `owns` the pointer to the object. */
struct type *rules_cxx_shared_ptr(struct catalog *catalog, struct type *type, const char *object,
				  const char *counts, bool owns);

struct type *rules_cxx_optional(struct catalog *catalog, struct type *type, const char *engaged);

/* A std::variant whose alternatives all lie at `data`. */
struct type *rules_cxx_variant(struct catalog *catalog, struct type *type, const char *data,
			       const char *index);

/* Both pointers lead to nodes: one to the first, and one to an array with some of them. */
struct type *rules_cxx_hash_table(struct catalog *catalog, struct type *type,
				  struct type *node_pointer, const struct member members[3]);

/* `paths` name the pointer to the map, and then the fields that `follow` reads. */
struct type *rules_cxx_deque(struct catalog *catalog, struct type *type, const char *const paths[5],
			     type_follower *follow);

/* Claims a deque's map and blocks. The blocks and the elements count from the map's start. */
void rules_cxx_follow_deque(const struct container *deque, uint64_t block_length,
			    struct range blocks, struct range used);

/* The follower of a deque with two iterators, each a place in the map and a place in a block. */
void rules_cxx_follow_sgi_deque(const struct container *deque);

/*
 * Follows what a function or an any holds. The lead's first field is a function that only one type
 * has, and `ask` gives that type's shape from its address: SHAPE_PART if it lies in place.
 */
void rules_cxx_follow_erased(const struct container *erased, catalog_question *ask);

struct type *rules_cxx_any(struct catalog *catalog, struct type *type, const char *storage,
			   const char *manager);
