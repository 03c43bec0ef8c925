/* Allocators and runtimes that no reader knows, and that an image can still show to be there. */
#pragma once

#include "image/image.h"

#define FOREIGN_MALLOC_ADVICE                                                                      \
	"to count them, run the program on glibc's malloc, jemalloc, tcmalloc or mimalloc"

struct foreign_heap {
	const char *name;
	const char *advice;
	const char
		*memory; /* the name of what it maps for itself; NULL if it takes all from malloc */
	bool is_malloc;

	/* Any one of these signs will do. Each may be NULL. */
	const char *file_prefix, *symbol;
};

/* The one whose memory has that name, or NULL. */
const struct foreign_heap *foreign_heaps_find_by_memory(const char *memory);

/* The likeliest one in a module, or in the whole process; else NULL. */
const struct foreign_heap *foreign_heaps_find_in(const struct module *module);
const struct foreign_heap *foreign_heaps_find(const struct image *image);
