/* The reader of glibc's malloc. It needs no symbols: all is found by its shape. */
#pragma once

#include "heap/reader.h"

extern const struct heap_reader glibc_reader;

/* Whether one of its objects has a mapping to itself. */
bool glibc_is_mapped(const struct heap *heap, object_id id);

/* The reading's state begins with these. They count untouched pages too, as mallinfo2() does. */
struct glibc_totals {
	uint64_t objects;       /* the bytes that the program may use */
	uint64_t headers;       /* and all else that is neither an object nor free */
	uint64_t thread_cached; /* whole chunks */
};
