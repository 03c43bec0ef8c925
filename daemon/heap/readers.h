/*
 * Reads a heap with every reader in turn. Each reports the objects that it finds; these are then
 * merged into one table in address order and indexed, and last a runtime may take over objects that
 * lie in malloc's heap.
 */
#pragma once

#include "heap/reader.h"

struct heap *heap_create(struct pool *pool);
void heap_destroy(struct heap *heap);

/* What all readers need of a capture of a target with these modules. */
struct plan *heap_plan(const GPtrArray *modules);
void heap_plan_moment(const GPtrArray *modules, const struct peeker *peeker, struct plan *plan);

/* Fails only past the limits. A heap that is damaged or unknown gets a note. */
MUST_CHECK bool heap_read(struct heap *heap, const struct image *image, struct notes *notes,
			  GError **error);

/* Gives back the memory that only reading needs. */
void heap_trim(struct heap *heap);
