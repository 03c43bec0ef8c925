/* The bytes that a layout is laid over: an object, or a variable. Every read here is checked. */
#pragma once

#include "base/bits.h"
#include "graph/graph.h"
#include "names/layout.h"

/* How good the reason for a type is. */
enum rank {
	RANK_NONE,
	RANK_GUESS,
	RANK_INSIDE, /* a pointer led to a member, which one type has at that offset */
	RANK_LOOSE,  /* a pointer that may be stale: on a stack, in a union, past an array's end */
	RANK_POINTER,
	RANK_HINT,
	RANK_VTABLE,
	RANK_RUNTIME,
};

/* The elements in use: `count` from `first` on, in a ring of `wrap` unless that is 0. */
struct extent {
	uint32_t first, count, wrap;
};

struct subject {
	struct spread_lane *lane;
	const struct heap *heap;
	object_id id;        /* NO_OBJECT for a variable */
	target_addr address; /* 0 for a variable that is not in memory as a whole */
	const uint8_t *bytes;
	uint64_t size;
	uint16_t words; /* as in struct edges; EDGE_WORDS_OTHER for a variable */
	const edge *edges;
	enum rank ceiling; /* for what it claims */
	struct extent extent;
	GArray *borrowed; /* if set, gets a struct borrowed for each pointer to outside the heap */
};

struct borrowed {
	target_addr address;
	const struct shape *shape;
};

static inline struct subject subject_of(const struct graph *graph, object_id id)
{
	const struct heap *heap = graph->heap;
	return (struct subject){.heap = heap,
				.id = id,
				.address = heap_address(heap, id),
				.bytes = heap_bytes(heap, id),
				.size = heap_size(heap, id),
				.words = graph->edges.words[id],
				.edges = edges_of(&graph->edges, id).at};
}

static inline bool subject_holds(const struct subject *subject, uint64_t at, uint64_t size)
{
	return at <= subject->size && size <= subject->size - at;
}

/* 0 if it lies outside. */
static inline uint64_t subject_word(const struct subject *subject, uint64_t at)
{
	return subject_holds(subject, at, TARGET_WORD) ? load_u64(subject->bytes + at) : 0;
}

/* A pointer without what programs keep in its high bits. */
static inline target_addr subject_untag(uint64_t pointer)
{
	return pointer % (2 * TARGET_ADDRESS_END);
}

/* Where the word at that offset leads; NO_OBJECT if not into an object. */
static inline edge subject_edge(const struct subject *subject, uint64_t at)
{
	if (subject->words & EDGE_WORDS_OTHER) {
		uint64_t pointer = subject_word(subject, at);
		return object_index_find(&subject->heap->index, subject_untag(pointer));
	}
	if (at >= (uint64_t)EDGE_WORDS * TARGET_WORD || at % TARGET_WORD)
		return NO_OBJECT;
	unsigned bit = 1u << at / TARGET_WORD;
	return subject->words & bit ? subject->edges[bits_count(subject->words & (bit - 1))]
				    : NO_OBJECT;
}

uint64_t subject_number(const struct subject *subject, uint64_t from, struct number number);

/*
 * In the functions that follow, `shift` is added to the slots' offsets: it is where the layout
 * begins, plus the distance to an array's element.
 */

/* The slots of the case that applies; NULL if none does. */
const struct slots *subject_choose(const struct subject *subject, const struct slot *choice,
				   uint64_t shift);

/* How many of an array's elements are there and in use. */
uint64_t subject_array_length(const struct subject *subject, const struct slot *array,
			      uint64_t shift);

/* The shift for a virtual base's slots. */
bool subject_virtual_base(const struct subject *subject, const struct slot *base, uint64_t shift,
			  uint64_t *inner_shift);

/* The slot at that offset; NULL if nothing there can hold a pointer. */
const struct slot *subject_locate(const struct subject *subject, struct slots slots, uint64_t shift,
				  uint64_t offset);

/* The same for a whole object of a shape. */
const struct slot *subject_locate_in(const struct subject *subject, const struct shape *shape,
				     const struct layout *layout, uint64_t offset);

/* Whether that element of an object that is an array is in use. */
bool subject_uses_element(const struct subject *subject, const struct shape *shape, uint64_t stride,
			  uint64_t index);

/* Where a hashbrown table's control bytes begin. Its buckets lie below them, the first on top. */
static inline uint64_t subject_table_controls(uint64_t buckets, uint64_t stride)
{
	enum {
		GROUP_WIDTH = 16
	};
	return align_up(buckets * stride, GROUP_WIDTH);
}

/* Where that element lies. */
static inline uint64_t subject_element(const struct subject *subject, const struct shape *shape,
				       uint64_t stride, uint64_t index)
{
	if (shape->form == SHAPE_TABLE)
		return subject_table_controls(subject->extent.count, stride) - (index + 1) * stride;
	return shape->offset + index * stride;
}
