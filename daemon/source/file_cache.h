/*
 * The files that stubs have sent, under $XDG_CACHE_HOME/heapcensus/, by build-id. Stripping a file
 * does not change its build-id, so an entry counts only if the stub confirms its size.
 */
#pragma once

#include "image/module.h"

/* The entry's descriptor and size, or -1. */
int file_cache_open(const struct module *module, enum module_part part, uint64_t *size);

/* A file with no name yet: in the cache's folder if that can be written, else in memory. */
int file_cache_begin(void);

/* Gives a finished file its name, so that a transfer that was cut leaves no entry. Entries that
 * have not been used for a month go. */
void file_cache_enter(int fd, const struct module *module, enum module_part part);
