/* What the parts of the jemalloc reader share. */
#pragma once

#include "heap/jemalloc/layout.h"
#include "heap/reader.h"
#include "heap/slab.h"

/* One copy of the allocator. */
struct jemalloc {
	struct reading *reading;
	const struct image *image;
	const struct module *module;
	const GArray *metadata; /* ranges: the base blocks of all copies */
	const GArray *anchors;  /* the addresses of the module's words that point into those */
	const struct tree_shape *shape;
	struct range root;
	const struct version *version;
	unsigned class_count;
	uint64_t class_sizes[CLASS_COUNT_QUANTUM_8];
	GArray *cached; /* as in slab.h: free objects that their extents say are in use */
	GArray *stacks; /* ranges: the objects in which caches keep those */
};

struct extent {
	target_addr edata;
	struct range range;
	target_addr address; /* of its first object */
	unsigned size_class; /* class_count if it is free */
	bool is_slab;
	unsigned free_count;
};

/* Sets the version and the classes from a base block's bits. False if they are of no known kind. */
bool classes_learn(struct jemalloc *jemalloc, uint64_t bits);

/* The edata that a leaf's entry points to, or 0. */
static inline target_addr tree_edata(uint64_t entry)
{
	return align_down(entry % (UINT64_C(1) << TREE_ENTRY_ADDRESS_BITS), EDATA_ALIGNMENT);
}

/* Where the tree has a page's entry; 0 if it has no leaf for it. */
target_addr tree_entry(const struct jemalloc *jemalloc, target_addr address);

/* The extent that a leaf's entry refers to. False if that is no extent. */
bool tree_read_extent(const struct jemalloc *jemalloc, uint64_t entry, struct extent *extent);

/* The extent that holds the address, if that is in a slab or in an extent's first or last page. */
bool tree_find_extent(const struct jemalloc *jemalloc, target_addr address, struct extent *extent);

/* Whether the word at `anchor` is in the root of a tree. If so, sets the root and the shape. */
bool tree_find_root(struct jemalloc *jemalloc, target_addr anchor);

/* The ranges of the target for which the tree may have entries, in order. */
GArray *tree_coverage(const struct jemalloc *jemalloc);

/* Fills `cached` and `stacks`. */
void tcaches_read(struct jemalloc *jemalloc);

void extents_walk(struct jemalloc *jemalloc);

void jemalloc_plan(const GPtrArray *modules, struct plan *plan);
