#include "heap/glibc/glibc.h"
#include "heap/jemalloc/jemalloc.h"
#include "heap/reader.h"

const struct heap_reader *const heap_readers[] = {
	&jemalloc_reader, &glibc_reader, /* which searches what those before it leave */
};

const unsigned heap_reader_count = G_N_ELEMENTS(heap_readers);
G_STATIC_ASSERT(G_N_ELEMENTS(heap_readers) <= OBJECT_READER_MASK + 1);
