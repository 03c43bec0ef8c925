/*
 * Finds strings and buffers with equal contents. Workers hash the objects in batches, and sort each
 * batch's hashes into partitions. Then each partition is grouped by itself, in a table that fits in
 * the cache. Equal hashes are only a lead: the bytes are always compared.
 *
 * A runtime says which of its objects have contents. A native object has if it is a string, or if
 * it holds no pointer and its type has none. Only objects of one key are copies of each other.
 */
#pragma once

#include "census/analysis.h"
#include "holders/paths.h"

/* Objects with equal contents. */
struct copies {
	object_id first;
	uint32_t count;
	uint64_t wasted; /* the bytes of all but the smallest */
};

struct duplicates {
	GArray *rows; /* struct copies: the most wasted first */
	/* Of all, those past the limit too. */
	uint64_t row_count, surplus_count, wasted;
	struct duplicates_store *store;
};

/*
 * `selected` has a byte per object, not 0 for those to compare; or it is NULL, for all. It keeps
 * `limit` rows, or all for 0. Fails, as an ERROR_SKIPPED, if memory is short.
 */
MUST_CHECK struct duplicates *duplicates_find(struct analysis *analysis, const uint8_t *selected,
					      unsigned limit, GError **error);
void duplicates_destroy(struct duplicates *duplicates);
DEFINE_CLEANUP(duplicates)

/* The start of the contents, in quotes or in hex. It is printable. Free it with g_free(). */
char *duplicates_preview(const struct duplicates *duplicates, const struct copies *copies);

/* The `limit` largest paths to these copies. Each call takes a pass over all objects. */
struct paths *duplicates_paths(struct duplicates *duplicates, const struct copies *copies,
			       unsigned limit);
