/*
 * Copies a capture's pages out of the kernel on several threads, as one reader would be the slowest
 * part of the transfer. The pages' references are spliced on into pipes of our own, and when all of
 * those are full, the workers empty them. Were they to copy all the time, the stub would wait for a
 * processor at each of its steps.
 */
#pragma once

#include "source/link/link.h"

struct copiers;

/* For that many bytes in all. With 0 workers, one for each processor. */
struct copiers *copiers_create(struct link *link, uint64_t bytes, unsigned workers);
void copiers_destroy(struct copiers *copiers);
DEFINE_CLEANUP(copiers)

/* Like link_read(), but the bytes are there only after copiers_flush(). */
MUST_CHECK bool copiers_read(struct copiers *copiers, void *into, size_t size, GError **error);
MUST_CHECK bool copiers_flush(struct copiers *copiers, GError **error);
