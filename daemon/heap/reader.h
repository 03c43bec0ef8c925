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
	const struct heap_reader *reader;
	unsigned row;                        /* of the reader, as in its objects' flags */
	bool is_found;                       /* `read` returned true */
	uint64_t free_bytes, overhead_bytes; /* its part of the heap's */
	void *state; /* the reader's own, for the hooks that follow `read` */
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
	/*
	 * `slot` is where the pointer lies, or 0 for one that is only implied. For one that lies
	 * outside the object, it is a made-up address shortly past the end, which `field` knows.
	 */
	void (*add)(struct pointer_sink *sink, target_addr slot, target_addr pointer);
	/* A word of which the runtime does not know whether it is a pointer, or still in use. */
	void (*add_word)(struct pointer_sink *sink, target_addr slot, uint64_t word);
};

struct root_sink {
	/* The name is copied. Roots of one name should come together. */
	void (*add)(struct root_sink *sink, const char *name, target_addr pointer);
	/* The same for a word that may be left over. Any variable that holds the object comes
	 * first. */
	void (*add_weak)(struct root_sink *sink, const char *name, target_addr pointer);
	/* The same for a function's local. Any global that holds the object comes first. */
	void (*add_local)(struct root_sink *sink, const char *name, target_addr pointer);
};

/*
 * The name of a field that leads only to the object's own storage, such as a dict's table. A path
 * that goes on from there leaves the step out, so it reads `Shop.orders["open"][]`.
 */
#define FIELD_STORAGE "[storage]"

/*
 * Where a runtime writes one object for `heapcensus show`. Texts may hold any bytes but NUL: the
 * caller escapes control characters, and cuts what is much too long.
 */
struct display {
	/* Gets the object as its language would write it: {'id': 7}, or Just (Job 7 1.0). */
	GString *text;
	unsigned max_depth; /* of values within values; write "..." for any that lie deeper */
	size_t max_length;  /* of a text; once it is reached, write "..." and close what is open */
	/*
	 * For an object that has fields by name, or elements worth following. `value` is written
	 * like `text`, and both it and the name are copied. `pointer` is the address that the field
	 * holds, or 0; the caller adds it, with the key of the object there, so `value` may be
	 * NULL. Returns false once there are enough fields.
	 */
	bool (*add_field)(struct display *display, const char *name, const char *value,
			  target_addr pointer);
};

/* How to read an object's contents for a preview. Contents in two encodings are never equal. */
enum contents_encoding {
	CONTENTS_BYTES, /* text in UTF-8, or any other data */
	CONTENTS_LATIN1,
	CONTENTS_UTF16,
	CONTENTS_UTF32,
};

/* The characters of a string or the bytes of a buffer, without its header and its unused end. */
struct contents {
	struct range range; /* within the object */
	enum contents_encoding encoding;
};

/* The sizes that a program may have asked its allocator for, to get one object. */
struct requests {
	struct range usual;
	struct range
		possible; /* those, and smaller ones that it sometimes answers with that size */
};

/* The `count` sizes up to and including `size`. */
static inline struct range requests_up_to(uint64_t size, uint64_t count)
{
	return (struct range){size > count ? size - count + 1 : 1, size + 1};
}

/* For an allocator with size classes. jemalloc has four to a doubling; others have more. */
static inline struct requests requests_by_class(uint64_t size)
{
	enum {
		QUANTUM = 16,
		STEPS = 4
	};
	uint64_t doubling = UINT64_C(1) << g_bit_storage(MAX(size, 2) - 1) >> 1;
	uint64_t step = MAX(doubling / STEPS, QUANTUM);
	return (struct requests){requests_up_to(size, step),
				 requests_up_to(size, MAX(step, size / STEPS))};
}

struct heap_reader {
	const char *name;

	/* Adds to the next capture's plan, if the modules look like this reader's. Optional. */
	void (*plan)(const GPtrArray *modules, struct plan *plan);

	/* Says in the plan when to stop a live target. Optional. */
	void (*plan_moment)(const GPtrArray *modules, const struct peeker *peeker,
			    struct plan *plan);

	/* False if the image has no such heap. Damage goes in the notes. */
	bool (*read)(struct reading *reading);

	/* For any worker. Optional: without it, requests_by_class() applies. */
	struct requests (*requests)(const struct heap *heap, object_id id);
	/*
	 * For an allocator that aligns by handing out an address inside a larger block: whether a
	 * request for that size may have been answered with the address at that offset. For any
	 * worker.
	 */
	bool (*may_start_at)(const struct heap *heap, object_id id, uint64_t offset, uint64_t size);
	/* It takes the place of the C library's malloc, so a module that defines one is explained.
	 */
	bool replaces_malloc;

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
	 * For `show`, on the thread that drives the analysis. It writes the text, adds fields, or
	 * both. With false, and nothing written, the object is shown like a native one.
	 */
	bool (*show)(const struct reading *reading, object_id id, struct display *display);

	/*
	 * For --duplicates, from any worker and for each object that `key` has named. True for a
	 * string or a buffer: two of one key whose contents are equal are copies of each other.
	 * Without the hook the runtime's objects have no contents. Those with NO_KEY are always
	 * compared like native ones.
	 */
	bool (*contents)(const struct reading *reading, object_id id, struct contents *contents);

	/*
	 * For --by source. The first makes the state for one census. The second, for any worker,
	 * gives the object's key followed by its place in the source.
	 */
	void *(*origins_create)(const struct reading *reading, struct keys *keys);
	key_id (*origin_key)(void *origins, object_id id, key_id type);
	void (*origins_destroy)(void *origins);
	/*
	 * A collected heap: only exact pointers and the runtime's own roots keep its objects alive,
	 * and what they do not reach is free space.
	 */
	bool is_collected;

	/* The 2-level key lists all of an object's pointers, however many. */
	bool lists_all_pointers;

	void (*destroy)(void *state);
};

/* Goes through the readings that have found a heap. */
#define FOR_EACH_READING(each, heap)                                                               \
	for (struct reading * (each) = (heap)->readings; (each) < (heap)->readings + MAX_READERS;  \
	     (each)++)                                                                             \
		if ((each)->is_found)

/* The reading that owns an object, and its reader. */
static inline const struct reading *heap_reading_of(const struct heap *heap, object_id id)
{
	return &heap->readings[heap->flags[id] & OBJECT_READER_MASK];
}

static inline const struct heap_reader *heap_reader_of(const struct heap *heap, object_id id)
{
	return heap_reading_of(heap, id)->reader;
}

static inline struct requests heap_requests(const struct heap *heap, object_id id)
{
	const struct heap_reader *reader = heap_reader_of(heap, id);
	return reader->requests ? reader->requests(heap, id)
				: requests_by_class(heap_size(heap, id));
}

static inline bool heap_may_start_at(const struct heap *heap, object_id id, uint64_t offset,
				     uint64_t size)
{
	const struct heap_reader *reader = heap_reader_of(heap, id);
	return reader->may_start_at && reader->may_start_at(heap, id, offset, size);
}
