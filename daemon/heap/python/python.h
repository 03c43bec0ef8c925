/* The reader of CPython's heap: its pools, and its objects in malloc's heap. */
#pragma once

#include "heap/reader.h"

extern const struct heap_reader python_reader;

/* The reading's state begins with these, which sys._debugmallocstats() counts too. */
struct python_totals {
	uint64_t arenas, block_bytes;
};
