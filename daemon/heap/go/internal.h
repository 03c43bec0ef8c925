/* What the parts of the Go reader share. go.c says how they work together. */
#pragma once

#include "base/big_array.h"
#include "heap/go/types.h"
#include "heap/reader.h"

/* An integer or a pointer in one of the runtime's structs. */
struct go_member {
	uint32_t offset, size;
};

/* The structs that differ between releases, as this program has them. */
struct go_structs {
	struct {
		struct go_type *type;
		struct go_member start, pages, first_free, count, allocated, marked, generation,
			class, state, size, specials, large_type;
	} span;
	struct {
		struct go_type *type;
		struct go_member low, high, panic, defer, thread, saved_sp, saved_pc, self, context,
			call_sp, call_pc, status, creator, start;
	} goroutine;
	struct {
		struct go_type *type;
		struct go_member system, signal, next, vdso_sp, vdso_pc;
	} thread;
	struct {
		struct go_type *type;
		struct go_member function, next;
	} defer;
	struct {
		struct go_type *type;
		struct go_member next, offset, kind;
	} special;
	struct {
		struct go_type *type; /* NULL if the program makes no channel */
		struct go_member count, capacity, element_size, element;
	} channel;
};

static inline uint64_t go_load(const uint8_t *record, struct go_member member)
{
	uint64_t value = 0;
	if (member.size == sizeof(value))
		return load_u64(record + member.offset);
	for (unsigned i = 0; i < member.size; i++)
		value |= (uint64_t)record[member.offset + i] << 8 * i;
	return value;
}

/* A run of pages, cut into slots of one size. All of it is captured. */
struct go_span {
	struct range range;
	uint64_t size;
	uint32_t count;
	uint32_t reciprocal;   /* of the size, times 2^32; 0 for one large object */
	uint16_t smaller_size; /* of the class before its own */
	bool has_pointers, has_headers, is_manual;
	const uint8_t *bits; /* a bit for each word, if the span has them at its end */
	const uint8_t *record;
};

struct go_arena {
	const uint8_t *bitmap;
	uint32_t *spans; /* for each page, its span's index + 1 if that holds objects, else 0 */
};

struct go_goroutine {
	struct range stack;
	bool is_system; /* one of a thread's own two, of which only the stack is known */
	target_addr address;
	const uint8_t *record;
	const char *function; /* that the go statement named */
	target_addr sp, pc;   /* 0 if they are not known */
	bool waits;           /* it neither runs nor is about to */
	bool is_at_rest;      /* at a call, and nothing is moving its stack */
	uint64_t *registers;  /* GO_REGISTER_WORDS of them, if a thread is running it */
};

enum {
	GO_REGISTER_WORDS = CPU_REGISTER_COUNT + 32, /* with XMM0 to XMM15 */
};

/* The roots that have one name. */
struct go_holder {
	char *name;
	enum go_standing {
		GO_GLOBAL,
		GO_LOCAL,
		/* These hold only what nothing above them does. */
		GO_UNMAPPED, /* a word of a frame for which the compiler has no map */
		GO_FINALIZER,
		GO_STANDINGS
	} standing;
	const struct go_slot *slot; /* or NULL */
	/* Else these tell a guess where to look: a global's address, or code that has the local. */
	target_addr variable, code;
	bool is_unsure; /* the types that it gives yield to others, as a guess's do */
	GArray *values; /* struct go_value */
};

struct go_value {
	target_addr pointer;
	target_addr type_word; /* what may be the first word of its interface, or 0 */
};

struct go {
	struct reading *reading;
	const struct image *image;
	char *version;
	unsigned minor;
	GArray *modules; /* struct go_module */
	const struct go_module *runtime;
	struct go_types *types;
	struct go_structs structs;

	/* The addresses of the runtime's variables mheap_.allspans, allgs and allm. */
	target_addr all_spans, all_goroutines, all_threads;
	target_addr arena_table;
	enum {
		GO_BITS_TWO_IN_ARENAS, /* 1.19 */
		GO_BITS_ONE_IN_ARENAS, /* 1.20 and 1.21 */
		GO_BITS_IN_SPANS,      /* or for a larger object, in the type that it starts with */
	} bits;
	uint64_t arena_bitmap_size;
	bool has_inline_marks;
	GArray *tables; /* ranges: the chunks that the runtime's own records lie in */

	GArray *spans;      /* struct go_span, in address order */
	struct range range; /* of all arenas */
	struct go_arena *arenas;
	GArray *goroutines; /* struct go_goroutine, in the order of their stacks */
	GHashTable *living; /* the addresses of their records */
	GHashTable *calls;  /* stacks.c's */
	GPtrArray *holders;

	bool has_neighbours;      /* another reader has found objects */
	struct big_array states;  /* uint32_t per object: see go_state() */
	struct big_array extents; /* uint32_t per object: how far strings and byte slices reach */
	uint32_t stack_state;
};

/* A slot of a span. */
struct go_object {
	const struct go_span *span;
	target_addr address;
	struct range data; /* without the header */
};

static inline bool go_object_at(const struct go *go, target_addr address, struct go_object *object)
{
	if (!range_has(go->range, address))
		return false;
	const uint32_t *spans = go->arenas[(address - go->range.start) >> GO_ARENA_SHIFT].spans;
	uint32_t number = spans ? spans[(address >> GO_PAGE_SHIFT) % GO_ARENA_PAGES] : 0;
	if (!number)
		return false;
	const struct go_span *span = &g_array_index(go->spans, struct go_span, number - 1);
	uint32_t slot = (address - span->range.start) * span->reciprocal >> 32;
	target_addr start = span->range.start + slot * span->size;
	*object = (struct go_object){
		span, start, {start + (span->has_headers ? GO_HEADER : 0), start + span->size}};
	return slot < span->count && address < object->data.end;
}

/* Whether the allocator puts so many bytes in a slot like that object's. */
static inline bool go_object_is_class_of(const struct go_object *object, uint64_t size)
{
	const struct go_span *span = object->span;
	if (size > range_size(object->data))
		return false;
	if (!span->reciprocal)
		return size + GO_PAGE > span->size;
	if (span->size == GO_TINY_BLOCK && !span->has_pointers)
		return true;
	return size + (span->has_headers ? GO_HEADER : 0) > span->smaller_size;
}

/* NO_OBJECT if the slot is free. */
static inline object_id go_object_id(const struct go *go, const struct go_object *object)
{
	return heap_find_start(go->reading->heap, object->address);
}

/* For a word within an object or a stack. */
static inline uint64_t go_word(const struct go *go, target_addr address)
{
	return load_u64(image_bytes(go->image, address));
}

/* What an object is taken for. */
struct go_shape {
	struct go_type *type; /* complete, or NULL */
	bool is_array;
};

/* An object's state: 0 until the walk reaches it, and then these and a type's index. */
enum {
	GO_STATE_REACHED = 1,
	GO_STATE_ARRAY = 2,
	GO_STATE_SURE = 4, /* no guess led to it */
	GO_STATE_UNCHECKED = 8,
	GO_STATE_TYPE_SHIFT = 4,
};

static inline uint32_t *go_state(const struct go *go, object_id id)
{
	return (uint32_t *)go->states.data + id;
}

static inline struct go_shape go_shape_in(const struct go *go, uint32_t state)
{
	return (struct go_shape){go->types->all[state >> GO_STATE_TYPE_SHIFT],
				 state & GO_STATE_ARRAY};
}

/* What the slot's type says that it leads to. go_fit_target() serves for all kinds of slot. */
static inline struct go_shape go_slot_target(const struct go *go, const struct go_slot *slot)
{
	struct go_type *target = slot->target && !slot->target->is_common ? slot->target : NULL;
	return (struct go_shape){go_types_complete(go->types, target), !go_slot_leads_to_one(slot)};
}

/* runtime.c. The first returns what the runtime lacks, or NULL. */
const char *go_runtime_find(struct go *go);
void go_runtime_find_lists(struct go *go);
void go_runtime_report_tables(struct go *go);
/* The record of that struct at that address, or NULL. */
#define GO_RECORD(go, name, address) image_view((go)->image, address, (go)->structs.name.type->size)
/* Visits the runtime's globals that are not zero, and any others in the same sections. */
typedef void go_global_visitor(struct go *go, target_addr address, uint64_t value, void *context);
void go_runtime_visit_globals(struct go *go, go_global_visitor *visit, void *context);

/* spans.c */
void go_spans_read(struct go *go);
void go_spans_report(struct go *go);
void go_spans_release(struct go *go);

/* pointers.c. The mask is of the object's first GO_MASK_WORDS words. */
struct go_type *go_pointers_header(const struct go *go, const struct go_object *object);
uint64_t go_pointers_mask(const struct go *go, const struct go_object *object);
void go_pointers_visit(const struct go *go, const struct go_object *object,
		       struct pointer_sink *sink);
bool go_pointers_of(const struct reading *reading, object_id id, struct pointer_sink *sink);

/* goroutines.c */
void go_goroutines_find(struct go *go);

/* stacks.c */
void go_stacks_find_roots(struct go *go);
/* Calls that with an address within each frame's call, innermost first, while it returns true. */
void go_stacks_visit_calls(struct go *go, const struct go_goroutine *goroutine,
			   bool (*visit)(void *context, const struct go_function *function,
					 target_addr code),
			   void *context);

/* variables.c */
struct go_variable {
	struct range range; /* of a local's piece, offsets from GO_FRAME_BASE */
	const char *name;
	struct go_type *type;
	uint64_t offset; /* of the piece, in the type */
};
#define GO_FRAME_BASE (UINT64_C(1) << 40)
/* These append struct go_variable, if the module has DWARF. */
void go_variables_global(struct go *go, const struct go_module *module, GArray *variables);
void go_variables_local(struct go *go, const struct go_function *function, target_addr code,
			GArray *variables);

/* roots.c */
G_GNUC_PRINTF(3, 4)
struct go_holder *go_roots_add_holder(struct go *go, enum go_standing standing, const char *format,
				      ...);
void go_roots_add(struct go_holder *holder, target_addr pointer, target_addr type_word);
void go_roots_report(const struct reading *reading, struct root_sink *sink);
void go_roots_destroy_holder(void *data);

/* globals.c */
void go_globals_find_roots(struct go *go, const struct go_module *module);

/* finalizers.c */
void go_finalizers_find_roots(struct go *go);
/* Sets the bit of each of the span's slots that has a finalizer. */
void go_finalizers_mark(const struct go *go, const struct go_span *span, uint64_t *slots);

/* fit.c: whether a pointer to that shape can be one to that object. */
bool go_fit(const struct go *go, const struct go_object *object, target_addr pointer,
	    struct go_shape shape);
bool go_fit_mask(const struct go_object *object, uint64_t mask, struct go_shape shape);
/* What the object says of itself: by its header, or as a channel or a closure. */
struct go_shape go_fit_recognise(const struct go *go, const struct go_object *object);
/* What a slot's pointer leads to. `type_word` is the word before it, for an interface. */
struct go_shape go_fit_target(const struct go *go, const struct go_slot *slot, target_addr pointer,
			      target_addr type_word);

/* guess.c */
struct go_guesser *go_guess_create(const struct go *go);
void go_guess_destroy(struct go_guesser *guesser);
/* Any worker may call the first. The shape has no type unless exactly one is plausible. */
struct go_shape go_guess(struct go_guesser *guesser, const struct go_object *object);
struct go_shape go_guess_held(struct go_guesser *guesser, const struct go_object *object,
			      const struct go_holder *holder);
bool go_guess_is_plausible(const struct go *go, const struct go_object *object,
			   struct go_shape shape);

/* typing.c: gives each object that the roots reach its state, and drops the needless roots. */
void go_typing_run(struct go *go);

/* origins.c */
void *go_origins_create(const struct reading *reading, struct keys *keys);
key_id go_origins_key(void *state, object_id id, key_id type);
void go_origins_destroy(void *state);

/* show.c */
bool go_show(const struct reading *reading, object_id id, struct display *display);
bool go_show_contents(const struct reading *reading, object_id id, struct contents *contents);
