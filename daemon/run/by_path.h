/*
 * Follows one process's objects by key and path, to tell on which path a key grows. A path is known
 * by its fields alone (path_text_fields()), which change least from sample to sample.
 */
#pragma once

#include "census/run.h"

struct by_path;

struct by_path *by_path_create(uint64_t least_growth);
void by_path_destroy(struct by_path *by_path);

void by_path_add(struct by_path *by_path, const struct tally *tally, uint64_t elapsed_ns);

/* As growth_find_trends(), for each key and path; a trend's key is the objects', without a mark of
 * doubt. */
GArray *by_path_trends(const struct by_path *by_path);

/*
 * Finds and remembers each suspect's path: the one that grows steadily, or else has grown most
 * since the last count. The tally is the one that was added last.
 */
void by_path_find_holders(struct by_path *by_path, const struct tally *tally,
			  const GArray *suspects);

/* Whether a suspect has several paths, and it takes another count to tell which of them grows. */
bool by_path_needs_look(const struct by_path *by_path, const GArray *suspects);

/* Gives the suspects what is remembered of their keys. */
void by_path_name_holders(const struct by_path *by_path, GArray *suspects);
