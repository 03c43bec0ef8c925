/* Where in the source a closure was made, from an info-table map, symbols or DWARF's lines. */
#pragma once

#include "heap/reader.h"

/* The hooks of these names in struct heap_reader. */
void *origins_create(const struct reading *reading, struct keys *keys);
void origins_destroy(void *state);
key_id origins_key(void *state, object_id id, key_id type);
