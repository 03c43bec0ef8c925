#include "heap/ghc/ghc.h"
#include "heap/glibc/glibc.h"
#include "heap/jemalloc/jemalloc.h"
#include "heap/python/python.h"
#include "heap/reader.h"
#include "heap/tcmalloc/tcmalloc.h"

const struct heap_reader *const heap_readers[] = {
	&jemalloc_reader,
	&tcmalloc_reader,
	/* It searches the memory that those before it leave. */
	&glibc_reader,
	/* It looks for pointers into the heaps before it. */
	&ghc_reader,
	&python_reader,
};

const unsigned heap_reader_count = G_N_ELEMENTS(heap_readers);
G_STATIC_ASSERT(G_N_ELEMENTS(heap_readers) <= OBJECT_READER_MASK + 1);
