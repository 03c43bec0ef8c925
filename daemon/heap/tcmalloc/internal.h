/* What the parts of the tcmalloc reader share. */
#pragma once

#include "heap/reader.h"
#include "heap/slab.h"
#include "heap/tcmalloc/layout.h"

struct tcmalloc {
	struct reading *reading;
	const struct image *image;
	GArray *data; /* ranges: the touched words of its module's .bss */
	unsigned class_count;
	uint32_t class_sizes[MAX_CLASSES];
	target_addr central_lists, root;
	GArray *cached;   /* as in slab.h: free objects that their spans say are in use */
	GArray *metadata; /* ranges: its records outside the module */
};

typedef bool globals_test(struct tcmalloc *tcmalloc, target_addr address, void *context);

/* The first word of the module's data that passes the test, or 0. */
target_addr globals_search(struct tcmalloc *tcmalloc, globals_test *test, void *context);

/* False if the data has no table of size classes. */
bool globals_find_classes(struct tcmalloc *tcmalloc);

/* Finds the central lists and the page map. */
bool globals_find_heap(struct tcmalloc *tcmalloc);

static inline target_addr central_list_at(const struct tcmalloc *tcmalloc, unsigned size_class)
{
	return tcmalloc->central_lists + size_class * sizeof(struct central_list);
}

/* The span that the page map gives for that address, if it does hold the address. */
bool spans_find(const struct tcmalloc *tcmalloc, target_addr address, struct span *span);

void spans_walk(struct tcmalloc *tcmalloc);

/* Fills `cached` from the thread caches and the transfer caches. */
void free_lists_read(struct tcmalloc *tcmalloc);
