/*
 * The interface of a heap reader: one allocator or runtime. To add one, define a struct heap_reader
 * and give it a row in readers.c.
 */
#pragma once

#include "base/keys.h"
#include "base/notes.h"
#include "base/pool.h"
#include "heap/heap.h"
#include "image/plan.h"

/* What a reader works with, and where it puts what it finds. */
struct reading {
	const struct image *image;
	struct pool *pool;
	struct notes *notes;
	struct heap *heap; /* its objects are not there until `adopt` */
	unsigned reader;   /* this reader's row */
	void *state;       /* the reader's own, for the hooks that follow `read` */
};

/*
 * These take the worker that calls them: 0 outside of pool_run().
 *
 * Objects may come in any order, though ascending runs are much the fastest. Each must be aligned
 * to a word, be captured, and overlap no other; one that is not makes the heap partial.
 */
void reading_add_object(struct reading *reading, unsigned worker, target_addr address,
			uint64_t size);

/* A node of the graph that no census counts, such as a static closure. It may be in a file. */
void reading_add_node(struct reading *reading, unsigned worker, target_addr address, uint64_t size);

/*
 * These count the resident part of the range. Free space is returnable if the allocator could give
 * it back to the system, as no live object lies in the same page or block; the rest is pinned.
 */
void reading_add_free(struct reading *reading, unsigned worker, struct range range);
void reading_add_returnable(struct reading *reading, unsigned worker, struct range range);
void reading_add_overhead(struct reading *reading, unsigned worker, struct range range);

/* Overhead that the reader has added up itself, such as a header per object. */
void reading_add_overhead_bytes(struct reading *reading, unsigned worker, uint64_t resident_bytes);

/*
 * Says that the reader accounts for all of this range, as objects, free space or overhead. It then
 * holds no roots, and is neither unexplained nor other memory.
 */
void reading_claim(struct reading *reading, unsigned worker, struct range range);

/* Says only that this range holds no roots, such as an allocator's lists in its module's data. */
void reading_hide_roots(struct reading *reading, unsigned worker, struct range range);

/*
 * Notes that the image contradicts itself. `place` is the address by which the same contradiction
 * is known in another capture. `suspect` is the program's likely mistake, such as "a double free",
 * or NULL. It is told only if the program is to blame, which heap/damage.h decides.
 */
G_GNUC_PRINTF(4, 5)
void reading_note_damage(const struct reading *reading, target_addr place, const char *suspect,
			 const char *format, ...);

/*
 * Runs tasks that may turn out to be on a wrong track. They only add objects, free space and
 * overhead, all of which is taken back if `*is_wrong` is set afterwards.
 */
void reading_try(struct reading *reading, size_t count, pool_task *task, void *context,
		 const bool *is_wrong);

/* In `adopt`: makes another reader's object this reader's, for `pointers` and `key`. */
void reading_adopt(struct reading *reading, object_id id);

/* Where a runtime puts an object's pointers, in field order. */
struct pointer_sink {
	/* `slot` is where the pointer lies, or 0 for one that is only implied. */
	void (*add)(struct pointer_sink *sink, target_addr slot, target_addr pointer);
};

struct root_sink {
	/* The name is copied. Roots of one name should come together. */
	void (*add)(struct root_sink *sink, const char *name, target_addr pointer);
};

struct heap_reader {
	const char *name;

	/* Adds to the next capture's plan, if the modules look like this reader's. Optional. */
	void (*plan)(const GPtrArray *modules, struct plan *plan);

	/* Says in the plan when to stop a live target. Optional. */
	void (*plan_moment)(const GPtrArray *modules, const struct peeker *peeker,
			    struct plan *plan);

	/* False if the image has no such heap. Damage goes in the notes. */
	bool (*read)(struct reading *reading);

	/* The rest is optional, and for runtimes, which know more than where their objects are. */

	/* Runs once all readers' objects have their ids. */
	void (*adopt)(struct reading *reading);

	void (*roots)(const struct reading *reading, struct root_sink *sink);

	/* For any worker. With false, and nothing added, the object is scanned conservatively. */
	bool (*pointers)(const struct reading *reading, object_id id, struct pointer_sink *sink);

	/* For any worker. With NO_KEY the object is named like a native one. */
	key_id (*key)(const struct reading *reading, unsigned worker, object_id id,
		      struct keys *keys);

	/* Appends the name of the field at `slot`, such as ".next" or "[]", for a holder's path. */
	void (*field)(const struct reading *reading, object_id id, target_addr slot, GString *text);

	/*
	 * A collected heap: only exact pointers and the runtime's own roots keep its objects alive,
	 * and what they do not reach is free space.
	 */
	bool is_collected;

	/* The 2-level key lists all of an object's pointers, however many. */
	bool lists_all_pointers;

	void (*destroy)(void *state);
};

/* All readers, in the order in which they read. */
extern const struct heap_reader *const heap_readers[];
extern const unsigned heap_reader_count;

/* The reader that owns an object, and its reading. */
const struct reading *heap_reading_of(const struct heap *heap, object_id id);

static inline const struct heap_reader *heap_reader_of(const struct heap *heap, object_id id)
{
	return heap_readers[heap->flags[id] & OBJECT_READER_MASK];
}

/* The reading of that row; NULL if its reader found no heap. */
const struct reading *heap_reading(const struct heap *heap, unsigned reader);

/* The same for that reader; with NULL, the first that has found a heap. */
const struct reading *heap_reading_by(const struct heap *heap, const struct heap_reader *reader);
