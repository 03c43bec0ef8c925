/*
 * Makes a module's ELF file anew from the target's memory, for when the real one cannot be had: an
 * upgrade has replaced it, and only root may open the old one. The loader maps the segments, the
 * build-id and the exported symbols, which is all that the heap readers need. It maps no other
 * symbols and no debug information.
 */
#pragma once

#include "image/module.h"

typedef bool loaded_file_peeker(void *context, target_addr address, void *into, size_t size);

/* Returns a descriptor, or -1. */
int loaded_file_rebuild(const struct module *module, loaded_file_peeker *peek, void *context);

/* Whether the module's file was made so, be it now or when a snapshot was saved. */
bool loaded_file_is_rebuilt(const struct module *module);
