/* The map that -finfo-table-map puts in a program: where in the source each info table is from. */
#pragma once

#include "heap/ghc/internal.h"

/* The strings are the image's, and may be empty. */
struct provenance {
	const char *module, *label, *type, *file, *span;
};

struct provenance_map;

struct provenance_map *provenance_find(const struct ghc *ghc);
void provenance_destroy(struct provenance_map *map);

bool provenance_is_empty(const struct provenance_map *map);
bool provenance_look_up(const struct provenance_map *map, target_addr info,
			struct provenance *provenance);
