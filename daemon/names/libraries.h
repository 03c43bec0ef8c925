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
 * heap. This adds those whose globals hold much that has neither a type nor an owner. If it does,
 * naming starts again.
 */
bool libraries_admit(struct libraries *libraries, struct typing *typing);

/* Says which debug files would help. Without `is_native`, a runtime has named most of the heap. */
void libraries_advise(const struct libraries *libraries, struct typing *typing, bool is_native,
		      struct notes *notes);
