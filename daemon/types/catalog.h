/*
 * All that is known of the types of one set of modules. It is filled on demand and kept from sample
 * to sample, until the modules change.
 *
 * It is not thread-safe, so workers go through catalog_ask(), which runs a function, the
 * "question", under a lock and memoises its answer. Everything else that takes a catalog runs
 * inside a question, or on the thread that drives the analysis while no worker runs.
 */
#pragma once

#include <pthread.h>

#include "base/key_cache.h"
#include "base/pool.h"
#include "image/image.h"
#include "types/dwarf_index.h"

/* A module that has debug information. */
struct catalog_module {
	struct debug_info *info;
	struct range range;
	uint64_t bias;
	GHashTable *by_name; /* see dwarf_types.c */
};

/* A cache of answers. `questions` maps a question and its arguments to an index + 1. */
struct catalog_memory {
	_Alignas(CACHE_LINE) struct key_cache questions;
	GPtrArray *answers;
};

struct catalog {
	const struct image *image;        /* the latest sample's */
	GPtrArray *modules;               /* struct catalog_module, the program first */
	GHashTable *indexes;              /* by debug_info; these outlive the catalog */
	const struct hint *hints;         /* the root of their tree; NULL if there are none */
	const struct hint *shipped_hints; /* the same, of those that come with heapcensus */
	const char *shipped_for;          /* the program that those are for */
	GHashTable *hinted_types;         /* see hints/apply.c */
	bool hints_are_sound, has_chosen_shipped;

	GHashTable *types_by_entry, *types_by_identity;
	GHashTable *layouts_of_locals; /* by entry */
	GHashTable *shapes_by_value;
	const struct shape **shapes;
	uint32_t shape_count;

	GPtrArray *blocks;
	GStringChunk *texts;
	pthread_mutex_t lock;
	struct catalog_memory *shared, *of_worker;
	unsigned workers;
};

enum {
	CATALOG_MAX_SHAPES = 1 << 22
};

struct catalog *catalog_create(const struct pool *pool, GHashTable *indexes);
void catalog_destroy(struct catalog *catalog);

void catalog_add_module(struct catalog *catalog, const struct module *module,
			struct debug_info *info);
struct catalog_module *catalog_module_at(const struct catalog *catalog, target_addr address);

/* Reads the module's DWARF, the first time. */
const struct dwarf_index *catalog_index(struct catalog *catalog,
					const struct catalog_module *module);

/* These last as long as the catalog. A new block is zeroed. */
void *catalog_allocate(struct catalog *catalog, size_t size);
void *catalog_copy(struct catalog *catalog, const void *data, size_t size);
G_GNUC_PRINTF(2, 3) const char *catalog_text(struct catalog *catalog, const char *format, ...);

/* Its answer must not depend on what was asked before, nor on the heap. */
typedef const void *catalog_question(struct catalog *catalog, const void *about, uint64_t detail);

/* Works an answer out once, under the lock. After that each worker has it in its own memory. */
const void *catalog_ask(struct catalog *catalog, unsigned worker, catalog_question *question,
			const void *about, uint64_t detail);
