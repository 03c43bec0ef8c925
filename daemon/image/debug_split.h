/*
 * With -gsplit-dwarf a module holds only a skeleton of each unit, and the rest is in a .dwo file or
 * a package. This finds each by its id, and has libdw join it to its skeleton.
 */
#pragma once

#include <elfutils/libdw.h>

#include "image/debug_sections.h"

struct debug_split_places {
	char **given; /* by --debug-dir */
	char *module; /* its path, beside which its package may be */
	char *main;   /* the path of the file with the skeletons */
	int package;  /* from the target's side, or -1 */
};

bool debug_split_has_skeletons(Elf *elf);

/* Makes the room in the strings that debug_split_join() needs. */
void debug_split_prepare(GHashTable *sections);

/* `dwarf` must be of prepared sections, and in memory that may be written. */
void debug_split_join(Dwarf *dwarf, const struct debug_split_places *places);
