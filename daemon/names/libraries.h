/* Chooses the modules whose debug information is used, and keeps the catalog in step with them. */
#pragma once

#include "names/typing.h"

struct libraries;

struct libraries *libraries_create(const struct pool *pool, const struct hint *hints);
void libraries_destroy(struct libraries *libraries);

/* The last one, if the modules are the same. */
struct catalog *libraries_catalog(struct libraries *libraries, const struct image *image);

/*
 * The system's run-time libraries have much debug information, and mostly a few buffers in the
 * heap, so they are passed over until this admits them. True if one of them has some.
 */
bool libraries_admit(struct libraries *libraries, const GPtrArray *holding_much);

/* Says which debug files would help. Without `is_native`, a runtime has named most of the heap. */
void libraries_advise(const struct libraries *libraries, const struct image *image,
		      GPtrArray *holding_much, bool is_native, struct notes *notes);
