/*
 * What a file of rules is written with. A rule finds a container's members by name, and builds its
 * stand-in from the parts here. To add a library, write a table of rules and list it in rules.c.
 */
#pragma once

#include "types/container.h"
#include "types/members.h"

/* Whether it belongs to a standard library. */
bool rules_is_library(const struct type *type);

/* Whether it is what an Rc or an Arc points to. */
bool rules_is_counted_box(const struct type *type);

struct rule {
	const char *stem; /* the simplified name, up to the template arguments */
	/* NULL where the type is not as the rule expects, as in another version of the library. */
	struct type *(*apply)(struct catalog *catalog, struct type *type);
};

/* Each ends with an empty row. */
extern const struct rule rules_libstdcxx[], rules_libcxx[], rules_rust[], rules_abseil[],
	rules_boost[], rules_protobuf[], rules_qt[];

/* These are rules for the pointers to a type: each is given that type, and returns a pointer. */
extern const struct rule rules_glib[], rules_tokio[];

/* Slices and trait objects have no stem. */
struct type *rules_rust_wide_pointer(struct catalog *catalog, struct type *type);

/* A stand-in for `whole` with one thing in it, or several. */
struct type *rules_holding(struct catalog *catalog, const struct type *whole, uint64_t offset,
			   struct type *held);

struct type *rules_holding_all(struct catalog *catalog, const struct type *whole,
			       const struct member *members, unsigned count);

/* `held` where a field has the value, or with `is_negated` where it has another; else nothing. */
struct type *rules_only_if(struct catalog *catalog, const struct type *whole,
			   struct condition condition, struct type *held);

/* Finds members by their paths, which end with NULL. */
bool rules_find(struct catalog *catalog, struct type *type, struct member *found,
		...) G_GNUC_NULL_TERMINATED;

/* A pointer at `members[0]` for which the other members are the lead's fields, in a stand-in. */
struct type *rules_container(struct catalog *catalog, const struct type *whole, struct type *target,
			     struct lead lead, const struct member *members, unsigned count);

/* `one` where the condition holds, and `other` where it does not. */
struct type *rules_either(struct catalog *catalog, const struct type *whole,
			  struct condition condition, struct type *one, struct type *other);

/* A struct for a part of a container, such as its "node". It has no members yet. */
struct type *rules_part(struct catalog *catalog, const struct type *container, const char *role);

/* A pointer to one such part. */
struct type *rules_to_part(struct catalog *catalog, struct type *part);

/* The key of a part: the container's name, and the role. */
const char *rules_key(struct catalog *catalog, const struct type *container, const char *role);

/*
 * Gives a made-up struct its members and its size, as a compiler would lay them out. It returns the
 * struct, or NULL if a member's type is missing or only declared.
 */
#define RULES_LAY_OUT(catalog, type, ...)                                                          \
	rules_lay_out(catalog, type, (struct member[]){__VA_ARGS__},                               \
		      sizeof((struct member[]){__VA_ARGS__}) / sizeof(struct member))
struct type *rules_lay_out(struct catalog *catalog, struct type *type, struct member *members,
			   unsigned count);

/* For members that own nothing: integers of that size, and a pointer of no known type. */
struct member rules_integers(struct catalog *catalog, unsigned count, unsigned size);
struct type *rules_void_pointer(struct catalog *catalog);

/* Words of which nothing is known, so that any may be a pointer. With 0, to the object's end. */
struct type *rules_unknown_words(struct catalog *catalog, uint64_t count);

/* What a map or a set holds, by its template arguments: a pair of the first two, or the first. */
struct type *rules_element(struct catalog *catalog, struct type *container);

struct node_plan {
	const char *links[2]; /* the names of the pointers to follow; the second may be NULL */
	uint64_t link_offsets[2];
	uint64_t header_size;
	bool may_be_sentinel;
};

/* A pointer to a node of that container, with its links and then one element. */
struct type *rules_node_pointer(struct catalog *catalog, const struct type *container,
				struct type *element, const struct node_plan *plan);
