/*
 * What the parts of the GHC reader share. The reader follows the runtime's roots as its collector
 * would, so it needs only that no thread was running Haskell code or collecting. What it does not
 * reach is free space.
 *
 * In GHC's words, a closure is a heap object, and its first word points to an info table, which
 * gives its layout. A CAF is a top-level value that is computed on first use. An SRT lists the
 * static closures that a piece of code refers to.
 */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "heap/ghc/generations.h"
#include "heap/reader.h"

/* The key, by source, of the closures with the table `user` that apply or hold a function. */
struct user_key {
	struct user_key *next;
	const struct info *user;
	key_id key;
};

/* An info table, decoded. */
struct info {
	target_addr address;
	struct info *next; /* in its bucket */
	uint64_t size;     /* of a closure, or of its fixed part; 0 if the heap can hold none */
	uint32_t pointers;
	uint8_t type;        /* enum closure_type */
	uint8_t first_field; /* not 0 if it is plain: `pointers` pointers from here, then data */
	bool is_box;         /* I# or C# */
	bool holds_address;  /* its data is known to be a C pointer */
	int8_t least_static; /* of a box */
	target_addr srt;     /* the static closure that lists what its code refers to, or 0 */
	const char *constructor;

	/* These are set once asked for. */
	const struct code_name *code_name;
	key_id key, origin_key;
	struct user_key *user_keys; /* of a function */
};

/* The top of a stack that a thread was running on, which the stack itself does not know. */
struct running_stack {
	target_addr stack, top;
};

struct ghc_root {
	const char *name; /* NULL for a CAF, which `pointer` is */
	target_addr pointer;
};

enum {
	INFO_BUCKETS = 1 << 15,
	SWEEP_AHEAD = 2048,

	/* A mark is a byte for 16 bytes of heap: a closure's size in words, or one of these. */
	MARK_LARGE = 126,
	MARK_UNCOUNTED = 127,
	MARK_SIZE_MASK = 127,
	MARK_ODD = 128, /* the closure starts at the second word */
	MARK_SHIFT = 4,
};

enum megablock_flags {
	MEGABLOCK_HAS_MARKS = 1,
	MEGABLOCK_HAS_INDIRECTIONS = 2, /* that a live pointer leads through */
};

struct ghc {
	struct reading *reading;
	const struct image *image;
	struct runtime runtime;
	struct generations generations;

	struct range span;    /* the megablocks */
	const uint8_t *whole; /* their bytes, if all were captured */
	uint8_t *marks;
	uint64_t *frame_starts; /* a bit for each word; see fields.c */
	uint8_t *megablocks;    /* enum megablock_flags */
	GArray *crossing;       /* ranges: closures that reach into another megablock */
	GHashTable *statics;    /* the addresses of the static closures that were reached */

	GArray *running; /* struct running_stack */
	GArray *roots;   /* struct ghc_root */
	GStringChunk *root_names;
	struct code_names *code_names;

	pthread_mutex_t lock; /* for all that workers add to */
	bool is_flawed;
	target_addr first_flaw;
	struct info *infos[INFO_BUCKETS];
};

static inline target_addr ghc_untag(uint64_t pointer)
{
	return pointer & ~(uint64_t)POINTER_TAG;
}

/* The heap's bytes, or NULL. */
static inline const uint8_t *ghc_heap_bytes(const struct ghc *ghc, target_addr address,
					    uint64_t size)
{
	if (G_UNLIKELY(!range_holds(ghc->span, address, size)))
		return NULL;
	if (G_LIKELY(ghc->whole))
		return ghc->whole + (address - ghc->span.start);
	return image_captured(ghc->image, address, size) ? image_bytes(ghc->image, address) : NULL;
}

static inline uint8_t *ghc_mark_of(const struct ghc *ghc, target_addr address)
{
	return &ghc->marks[(address - ghc->span.start) >> MARK_SHIFT];
}

static inline uint8_t *ghc_megablock_of(const struct ghc *ghc, target_addr address)
{
	return &ghc->megablocks[(address - ghc->span.start) >> MEGABLOCK_SHIFT];
}

static inline uint8_t ghc_mark_parity(target_addr address)
{
	return address & TARGET_WORD ? MARK_ODD : 0;
}

/* For an address within the span. */
static inline bool ghc_is_marked(const struct ghc *ghc, target_addr address)
{
	return __atomic_load_n(ghc_mark_of(ghc, address), __ATOMIC_RELAXED);
}

/* Records a place where the heap is not as it should be. */
static inline void ghc_flaw(struct ghc *ghc, target_addr address)
{
	pthread_mutex_lock(&ghc->lock);
	ghc->first_flaw = ghc->is_flawed ? MIN(ghc->first_flaw, address) : address;
	ghc->is_flawed = true;
	pthread_mutex_unlock(&ghc->lock);
}

/* blocks.c */

struct block_group {
	struct range used;
	uint16_t flags;
};

/* Sets the span. */
bool blocks_find(struct ghc *ghc);
/* Whether the image has a heap where the runtime usually puts it. */
bool blocks_are_in_usual_place(const struct image *image);
/* The struct block_group that are in use. */
GArray *blocks_list(const struct ghc *ghc);
/* The block of a compact region that holds the address, or an empty range. */
struct range blocks_compact_at(const struct ghc *ghc, target_addr address);

static inline target_addr blocks_descriptor(target_addr address)
{
	return align_down(address, MEGABLOCK_SIZE) +
	       (address % MEGABLOCK_SIZE >> BLOCK_SHIFT) * DESCRIPTOR_SIZE;
}

/* info.c. Any worker may look a table up; NULL if there is none at that address. */

struct info *info_decode(const struct ghc *ghc, target_addr address);
const char *info_type_name(enum closure_type type);
void info_release_all(struct ghc *ghc);

static inline size_t info_bucket(target_addr address)
{
	return address / TARGET_WORD % INFO_BUCKETS;
}

static inline struct info *info_find(const struct ghc *ghc, target_addr address)
{
	struct info *info = __atomic_load_n(&ghc->infos[info_bucket(address)], __ATOMIC_ACQUIRE);
	while (info && info->address != address)
		info = info->next;
	return G_LIKELY(info) ? info : info_decode(ghc, address);
}

/* closure.c */

/* Of a closure anywhere; NULL if there is none. */
struct info *closure_info(const struct ghc *ghc, target_addr address);
bool closure_is(const struct ghc *ghc, target_addr address, enum closure_type type);
/* Of a closure in the heap; 0 unless all of it is there. */
uint64_t closure_size(const struct ghc *ghc, target_addr address, const struct info *info);
/* Where the collector would point in place of this pointer: past any indirections, untagged. */
target_addr closure_resolve(const struct ghc *ghc, uint64_t pointer);
/* The same, and past a CAF that has been computed too. */
target_addr closure_value(const struct ghc *ghc, uint64_t pointer);

/* pointers.c */

/*
 * The pointers of a closure that has a size, with an SRT as slot 0. Of a weak pointer, only the
 * one that is always strong. False if it is damaged.
 */
bool closure_pointers(const struct ghc *ghc, target_addr address, const struct info *info,
		      struct pointer_sink *sink);

/* frames.c. These too take captured memory, and return false if it is damaged. */

/* With no sink, it only checks them. */
bool frames_pointers(const struct ghc *ghc, struct range frames, struct pointer_sink *sink);
/* Where the frames of a STACK closure are. If it is damaged, they start past their end. */
struct range frames_of_stack(const struct ghc *ghc, struct range stack);
/* Takes the first frame off the range, and returns its table; NULL if there is no sound one. */
const struct info *frames_take(const struct ghc *ghc, struct range *frames);
/* The function at that slot, and that many arguments after it. */
bool frames_application(const struct ghc *ghc, target_addr slot, uint64_t count,
			struct pointer_sink *sink);

/* trace.c */

struct trace;
struct trace *trace_create(struct ghc *ghc);
void trace_destroy(struct trace *trace);
DEFINE_CLEANUP(trace)
/* Adds a root, which the next trace_run() follows. The name must outlive the reading. */
void trace_add_root(struct trace *trace, const char *name, uint64_t pointer);
/* Adds a list of weak pointers as roots. */
void trace_add_weaks(struct ghc *ghc, struct trace *trace, target_addr list);
void trace_run(struct trace *trace);
/* Follows weak pointers, and adds the roots that turned up on the way. */
void trace_finish(struct trace *trace);
/* A static closure always counts as reached. */
bool trace_has_reached(const struct ghc *ghc, uint64_t pointer);

/* tso.c */

/* Adds the threads, and the capabilities' new weak pointers. Returns how many threads live. */
size_t tso_add_roots(struct ghc *ghc, struct trace *trace);
/* Appends "Haskell thread LABEL[7] (blocked on an MVar)", or the same without the id. */
void tso_append_name(const struct ghc *ghc, target_addr thread, bool has_id, GString *text);

/* roots.c */

/* Traces all that is alive. False, with a note, if the runtime's roots cannot be found. */
bool roots_trace(struct ghc *ghc, const GArray *groups);
void roots_report(const struct reading *reading, struct root_sink *sink);

/* report.c */

/* Reports the marked closures, and accounts for the rest of the span. */
void report_objects(struct ghc *ghc);

/* The table of one of the reader's objects; NULL for a block of a compact region. */
static inline struct info *ghc_info_of(const struct reading *reading, object_id id)
{
	const struct ghc *ghc = reading->state;
	target_addr address = heap_address(reading->heap, id);
	uint64_t header;
	if (G_UNLIKELY(reading->heap->flags[id] & OBJECT_UNCOUNTED)) {
		header = image_word(ghc->image, address);
	} else {
		const uint8_t *bytes = image_bytes(ghc->image, address);
		/* Most callers go through the objects in order. */
		PREFETCH(bytes + SWEEP_AHEAD);
		header = load_u64(bytes);
	}
	return header == address ? NULL : info_find(ghc, header);
}

/* moment.c */

void moment_plan(const GPtrArray *modules, const struct peeker *peeker, struct plan *plan);
