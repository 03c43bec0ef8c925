/*
 * The files that stubs have sent, under $XDG_CACHE_HOME/heapcensus/, by build-id or else by path.
 * Stripping does not change a build-id, so the stub confirms an entry by its size; and one that has
 * only a path, by its content too.
 */
#pragma once

#include "image/module.h"

/* The entry's descriptor, or -1. The checksum is a CRC-32, or 0 if the module has a build-id. */
int file_cache_open(const struct module *module, enum module_part part, uint64_t *size,
		    uint32_t *checksum);

/* A file with no name yet: in the cache's folder if that has room to spare, else in memory. */
int file_cache_begin(uint64_t size);

/* Names a finished file, and removes entries that have not been used for a month. */
void file_cache_enter(int fd, const struct module *module, enum module_part part);
