/*
 * Faults pages in on a thread of its own. Fresh pages cost more than copying into them does, and
 * while a first image arrives the other processors have nothing to do.
 */
#pragma once

#include <glib.h>

struct prefault;

/*
 * Takes an array of struct iovec, each a whole number of huge pages. It works from the last page
 * backwards, so that it meets a writer who starts at the first only once.
 */
struct prefault *prefault_start(GArray *pieces);

/* Stops it wherever it is. The pages may be unmapped after this. */
void prefault_stop(struct prefault *prefault);
