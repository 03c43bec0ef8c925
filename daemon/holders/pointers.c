#include "holders/pointers.h"

#include "heap/cut.h"

static void deliver_queue(struct pointers *pointers)
{
	pointers->deliver(pointers->context, pointers->queue, pointers->count);
	pointers->count = 0;
}

static inline void keep_last(struct pointers *pointers)
{
	if (++pointers->count == POINTERS_QUEUE)
		deliver_queue(pointers);
}

static void add_scanned(struct scan *scan, const struct found_pointer *found, size_t count)
{
	struct pointers *pointers = scan->context;
	const struct names *names = pointers->names;
	const struct heap *heap = scan->heap;
	for (; count--; found++) {
		uint64_t offset = found->slot - heap_address(heap, found->owner);
		struct pointer pointer = {found->owner, found->to,
					  found->slot ? MIN(offset, OFFSET_FAR) : OFFSET_IMPLIED,
					  .is_exact = found->kind == POINTER_EXACT};
		if (!found->slot && heap_is_piece(heap, pointer.from)) {
			/* A pool holds its pieces only where nothing better does. */
			pointer.trust = TRUST_CONSERVATIVE;
			pointer.is_exact = false;
		} else if (!pointer.is_exact && names_of(names, pointer.from)->has_layout) {
			struct field_facts field = names_field_at(names, pointer.from, offset);
			pointer.field = field.offset;
			pointer.trust = field.is_pointer ? TRUST_TYPED : TRUST_UNLIKELY;
		} else if (!pointer.is_exact) {
			pointer.field = pointer.offset;
			pointer.trust = TRUST_CONSERVATIVE;
			pointer.is_in_block = trust_is_block(names, heap, pointer.from);
		}
		pointers->queue[pointers->count] = pointer;
		keep_last(pointers);
	}
}

void pointers_start(struct pointers *pointers, const struct graph *graph, const struct names *names,
		    void (*deliver)(void *, const struct pointer *, size_t), void *context)
{
	pointers->graph = graph;
	pointers->names = names;
	pointers->deliver = deliver;
	pointers->context = context;
	pointers->count = 0;
	scan_start(&pointers->scan, graph->heap, add_scanned, pointers);
}

void pointers_add_of(struct pointers *pointers, object_id id)
{
	const struct edges *edges = &pointers->graph->edges;
	unsigned words = edges->words[id];
	if (!words)
		return;
	if (words & EDGE_WORDS_OTHER)
		return scan_objects(&pointers->scan, id, id + 1);
	const struct name *name = names_of(pointers->names, id);
	bool is_block = trust_is_block(pointers->names, pointers->graph->heap, id);
	for (const edge *to = edges_of(edges, id).at; words; words &= words - 1) {
		uint32_t offset = __builtin_ctz(words) * TARGET_WORD;
		enum trust trust = !name->has_layout                      ? TRUST_CONSERVATIVE
				   : name->pointer_words & words & -words ? TRUST_TYPED
									  : TRUST_UNLIKELY;
		/* Field by field: a struct that is built first is read back too slowly. */
		struct pointer *pointer = &pointers->queue[pointers->count];
		pointer->from = id;
		pointer->to = *to++;
		pointer->offset = offset;
		pointer->field = name->is_all_pointers ? 0 : offset;
		pointer->trust = trust;
		pointer->is_exact = false;
		pointer->is_in_block = is_block;
		keep_last(pointers);
	}
}

void pointers_flush(struct pointers *pointers)
{
	scan_flush(&pointers->scan);
	deliver_queue(pointers);
}
