/*
 * A package (.dwp) holds a module's split units, with an index of each one's part of each section
 * (DWARF 5, 7.3.5; GNU's version 2 for DWARF 4). libdw reads one only from 0.191, and only beside
 * the module's file, so we cut each unit out as the .dwo file that it was.
 */
#pragma once

#include "image/debug_sections.h"

struct debug_package;

/* Takes the descriptor over. NULL if the file is no package, or is damaged. */
struct debug_package *debug_package_open(int fd);
void debug_package_destroy(struct debug_package *package);

/* The sections of the unit with that id, or NULL. They last no longer than the package. */
GHashTable *debug_package_unit(const struct debug_package *package, uint64_t id);
