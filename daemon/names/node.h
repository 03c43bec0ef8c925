/*
 * A node of the graph as typing sees it: the bytes of an object or a variable, with the edges that
 * leave it.
 */
#pragma once

#include "graph/graph.h"
#include "types/instance.h"

G_STATIC_ASSERT((int)LAYOUT_WORDS == (int)EDGE_WORDS);

/* Why an object is taken for a type, weakest first. Users see it as enum evidence. */
enum claim_evidence {
	BY_NOTHING,
	BY_GUESS,
	BY_MEMBER,        /* a pointer led to a member, which one type has at that offset */
	BY_LOOSE_POINTER, /* a pointer that may be stale: on a stack, in a union, past an array's
			     end */
	BY_POINTER,
	BY_HINT,
	BY_VTABLE,
	BY_RUNTIME,
};

struct node {
	struct instance instance;
	struct typing_worker *local;
	const struct heap *heap;
	object_id id;   /* NO_OBJECT for a variable or an item */
	uint16_t words; /* as in struct edges; EDGE_WORDS_OTHER for a variable */
	const edge *edges;
	enum claim_evidence ceiling; /* the strongest that its pointers' claims may have */
	bool is_item;                /* it lies in what may be a pool */
	GArray *borrowed; /* if set, gets a struct borrowed for each pointer to outside the heap */
	GArray *proposed; /* if set, gets a struct proposal in place of each claim */
};

struct borrowed {
	target_addr address;
	const struct shape *shape;
};

struct proposal {
	object_id id;
	struct elements used;
	const struct shape *shape;
};

static inline struct node node_of(const struct graph *graph, object_id id)
{
	const struct heap *heap = graph->heap;
	return (struct node){.instance = {heap->image, heap_address(heap, id), heap_bytes(heap, id),
					  heap_size(heap, id)},
			     .heap = heap,
			     .id = id,
			     .words = graph->edges.words[id],
			     .edges = edges_of(&graph->edges, id).at};
}

/* Where the word at that offset leads; NO_OBJECT if not into an object. */
static inline edge node_edge(const struct node *node, uint64_t at)
{
	if (node->words & EDGE_WORDS_OTHER) {
		uint64_t pointer = instance_word(&node->instance, at);
		return object_index_find(&node->heap->index, instance_untag(pointer));
	}
	if (at >= (uint64_t)EDGE_WORDS * TARGET_WORD || at % TARGET_WORD)
		return NO_OBJECT;
	unsigned bit = 1u << at / TARGET_WORD;
	return node->words & bit ? node->edges[bits_count(node->words & (bit - 1))] : NO_OBJECT;
}
