/*
 * Gives each object its key. Evidence is taken from the surest to the weakest, so that each step
 * has only the rest to name: a runtime's own word, typed pointers from globals and then from
 * stacks, vtables, and guesses for what is lost. What is left is named by its size, to which
 * holders/owners.h later adds what holds it.
 */
#pragma once

#include "names/places.h"

struct names_options {
	const char *hints_path; /* may be NULL; "none" turns off those that are shipped */
};

/* Keeps what it learns of the modules from sample to sample. Fails on a bad hints file. */
MUST_CHECK struct names *names_create(struct pool *pool, const struct names_options *options,
				      GError **error);
void names_destroy(struct names *names);

/* Names every object. `keys` is new for each sample. */
MUST_CHECK bool names_assign(struct names *names, const struct graph *graph, struct keys *keys,
			     GError **error);

/*
 * If it has found pools, their items can take their place. Once the owners have their keys, cut the
 * heap, build the graph again, and name the pieces.
 */
bool names_have_pools(const struct names *names);
void names_cut_pools(struct names *names, struct heap *heap, const struct keys *keys);
void names_assign_pieces(struct names *names, struct keys *keys);

/*
 * These take the modules whose globals hold much that has no type. The first starts to use the
 * debug information of the system's libraries among them; if that is news, assign the names again.
 * The second says which debug files would help.
 */
bool names_admit_libraries(struct names *names, const GPtrArray *holding_much);
void names_advise(const struct names *names, GPtrArray *holding_much, struct notes *notes);

/* Gives back the memory that only assigning needs. */
void names_trim(struct names *names);

const char *names_evidence_text(enum evidence evidence);
