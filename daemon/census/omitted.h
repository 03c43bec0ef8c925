/*
 * Tells whether the memory that a core file leaves out matters. gdb leaves no trace of a mapping
 * under MADV_DONTDUMP, and the kernel writes it like one that was never touched. What gives it away
 * is the pointer that the program keeps to it. If there is one, and objects seem lost, then that
 * memory may be what holds them, and the census is partial.
 */
#pragma once

#include "graph/graph.h"

void omitted_note(const struct graph *graph, struct notes *notes);
