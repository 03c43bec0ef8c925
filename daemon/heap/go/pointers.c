/*
 * Which words of an object hold pointers, exactly as the collector sees it. That is kept in one of
 * four ways, by version and size, and each is read here into masks of 64 words.
 */
#include "heap/go/internal.h"

enum {
	PREFETCH_BYTES = 2048
};

/* How to read one object's masks. */
struct bitmap {
	const struct go *go;
	const struct go_object *object;
	uint64_t words; /* up to which it may have pointers */
	/* Of the type that an object with a header repeats. Without the mask, `type` serves. */
	uint64_t type_words, pointer_words;
	const uint8_t *mask;
	const struct go_type *type;
};

static inline uint64_t low_bits(uint64_t count)
{
	return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static target_addr header_of(const struct go *go, const struct go_object *object)
{
	const struct go_span *span = object->span;
	if (span->has_headers)
		return go_word(go, object->address);
	return go->bits == GO_BITS_IN_SPANS && span->has_pointers && !span->reciprocal
		       ? go_load(span->record, go->structs.span.large_type)
		       : 0;
}

struct go_type *go_pointers_header(const struct go *go, const struct go_object *object)
{
	target_addr header = header_of(go, object);
	return header ? go_types_complete(go->types, go_types_at(go->types, header)) : NULL;
}

/* An object that is just being allocated has no type yet, or what the slot held before. */
static void read_header(struct bitmap *bitmap)
{
	const struct image *image = bitmap->go->image;
	*bitmap =
		(struct bitmap){.go = bitmap->go, .object = bitmap->object, .words = bitmap->words};
	const uint8_t *bytes =
		image_view(image, header_of(bitmap->go, bitmap->object), DESCRIPTOR_END);
	if (bytes) {
		bitmap->type_words = load_u64(bytes + DESCRIPTOR_SIZE) / TARGET_WORD;
		bitmap->pointer_words =
			MIN(load_u64(bytes + DESCRIPTOR_POINTER_BYTES) / TARGET_WORD,
			    bitmap->type_words);
		target_addr mask = load_u64(bytes + DESCRIPTOR_MASK);
		if (bitmap->go->minor >= GO_WITH_MASKS_ON_DEMAND &&
		    bytes[DESCRIPTOR_FLAGS] & DESCRIPTOR_MASK_ON_DEMAND) {
			mask = image_word(image, mask);
			bitmap->type = go_pointers_header(bitmap->go, bitmap->object);
		}
		/* While it makes the mask, the runtime points to a byte of its own. */
		if (!bitmap->type || !modules_find(image->modules, mask))
			bitmap->mask = image_view(image, mask, (bitmap->pointer_words + 7) / 8);
	}
	if (!bitmap->pointer_words || !(bitmap->mask || bitmap->type))
		bitmap->words = 0;
	else
		bitmap->words -= bitmap->words % bitmap->type_words;
}

static uint64_t mask_from_type(const struct bitmap *bitmap, uint64_t first, unsigned count)
{
	uint64_t mask = 0, word = first % bitmap->type_words;
	for (unsigned i = 0; i < count; i++) {
		if (word < bitmap->pointer_words)
			mask |= (uint64_t)(bitmap->mask
						   ? bitmap->mask[word / 8] >> word % 8 & 1
						   : !!go_type_slot_at(bitmap->type,
								       word * TARGET_WORD, NULL))
				<< i;
		if (++word == bitmap->type_words)
			word = 0;
	}
	return mask;
}

static inline uint64_t mask_from_span(const struct go_object *object)
{
	uint64_t word = (object->address - object->span->range.start) / TARGET_WORD;
	uint64_t count = object->span->size / TARGET_WORD;
	const uint8_t *bits = object->span->bits + word / 64 * sizeof(uint64_t);
	uint64_t mask = load_u64(bits) >> word % 64;
	if (word % 64 + count > 64)
		mask |= load_u64(bits + sizeof(uint64_t)) << (64 - word % 64);
	return mask & low_bits(count);
}

static inline const uint8_t *arena_bitmap(const struct go *go, uint64_t word)
{
	return go->arenas[(word * TARGET_WORD - go->range.start) >> GO_ARENA_SHIFT].bitmap;
}

/* Packs the low halves of eight bytes together. */
static inline uint32_t low_nibbles(uint64_t bytes)
{
	bytes &= UINT64_C(0x0f0f0f0f0f0f0f0f);
	bytes = (bytes | bytes >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	bytes = (bytes | bytes >> 8) & UINT64_C(0x0000ffff0000ffff);
	return bytes | bytes >> 16;
}

/* A byte tells of four words: below, which are pointers, and above, whether any are to come. */
static inline uint64_t mask_from_two_bits(struct bitmap *bitmap, uint64_t first, unsigned count)
{
	uint64_t mask = 0, start = bitmap->object->address / TARGET_WORD + first;
	for (unsigned done = 0; done < count;) {
		uint64_t word = start + done, place = word % GO_ARENA_WORDS;
		uint64_t bytes = load_u64(arena_bitmap(bitmap->go, word) + place / 4);
		unsigned left = MIN(32 - place % 4, GO_ARENA_WORDS - place);
		uint64_t to_come = low_nibbles(bytes >> 4) >> place % 4;
		unsigned live = MIN((unsigned)__builtin_ctzll(~to_come), left);
		mask |= (low_nibbles(bytes) >> place % 4 & low_bits(live)) << done;
		if (live < left) {
			bitmap->words = MIN(bitmap->words, first + done + live);
			break;
		}
		done += left;
	}
	return mask & low_bits(count);
}

/* After the bits comes one for each 64 of them, set if the object has no pointers beyond those. */
static inline uint64_t mask_from_one_bit(struct bitmap *bitmap, uint64_t first, unsigned count)
{
	uint64_t mask = 0, start = bitmap->object->address / TARGET_WORD + first;
	for (unsigned done = 0; done < count;) {
		uint64_t word = start + done, index = word % GO_ARENA_WORDS / 64;
		const uint8_t *bits = arena_bitmap(bitmap->go, word);
		mask |= load_u64(bits + index * sizeof(uint64_t)) >> word % 64 << done;
		done += 64 - word % 64;
		if (done <= count && bits[GO_ARENA_WORDS / 8 + index / 8] >> index % 8 & 1) {
			bitmap->words = MIN(bitmap->words, first + done);
			break;
		}
	}
	return mask & low_bits(count);
}

static inline void open_bitmap(struct bitmap *bitmap, const struct go *go,
			       const struct go_object *object)
{
	bitmap->go = go;
	bitmap->object = object;
	bitmap->words = object->span->has_pointers ? range_size(object->data) / TARGET_WORD : 0;
	bitmap->type_words = 0;
	if (bitmap->words && go->bits == GO_BITS_IN_SPANS && !object->span->bits)
		read_header(bitmap);
}

/* They must be read in order, since one may tell that it is the last. */
static inline __attribute__((always_inline)) uint64_t read_mask(struct bitmap *bitmap,
								uint64_t first)
{
	unsigned count = MIN(bitmap->words - first, 64);
	if (bitmap->object->span->bits)
		return mask_from_span(bitmap->object);
	if (bitmap->go->bits == GO_BITS_TWO_IN_ARENAS)
		return mask_from_two_bits(bitmap, first, count);
	if (bitmap->go->bits == GO_BITS_ONE_IN_ARENAS)
		return mask_from_one_bit(bitmap, first, count);
	return bitmap->type_words ? mask_from_type(bitmap, first, count) : 0;
}

uint64_t go_pointers_mask(const struct go *go, const struct go_object *object)
{
	struct bitmap bitmap;
	open_bitmap(&bitmap, go, object);
	return bitmap.words ? read_mask(&bitmap, 0) : 0;
}

/*
 * A program may keep what C has allocated in a uintptr, or in a pointer to an incomplete C type,
 * which the collector passes over. Without these edges that memory would look leaked.
 */
static bool is_foreign_object(const struct go *go, uint64_t value)
{
	const struct heap *heap = go->reading->heap;
	if (!range_has(heap->index.span, value) || range_has(go->range, value))
		return false;
	return heap_find_start(heap, value) != NO_OBJECT;
}

static void visit_foreign(const struct go *go, struct range range, struct pointer_sink *sink)
{
	const uint8_t *bytes = image_bytes(go->image, range.start);
	for (uint64_t at = 0; at < range_size(range); at += TARGET_WORD)
		if (G_UNLIKELY(is_foreign_object(go, load_u64(bytes + at))))
			sink->add_word(sink, range.start + at, load_u64(bytes + at));
}

static inline __attribute__((always_inline)) void visit(const struct go *go,
							const struct go_object *object,
							struct pointer_sink *sink,
							bool with_foreign)
{
	struct bitmap bitmap;
	open_bitmap(&bitmap, go, object);
	const uint8_t *bytes = image_bytes(go->image, object->data.start);
	target_addr reached = object->data.start;
	for (uint64_t first = 0; first < bitmap.words; first += 64) {
		for (uint64_t mask = read_mask(&bitmap, first); mask; mask &= mask - 1) {
			uint64_t offset = (first + __builtin_ctzll(mask)) * TARGET_WORD;
			target_addr slot = object->data.start + offset;
			if (with_foreign && reached < slot)
				visit_foreign(go, (struct range){reached, slot}, sink);
			reached = slot + TARGET_WORD;
			if (load_u64(bytes + offset))
				sink->add(sink, slot, load_u64(bytes + offset));
		}
	}
	if (with_foreign && reached < object->data.end)
		visit_foreign(go, (struct range){reached, object->data.end}, sink);
}

void go_pointers_visit(const struct go *go, const struct go_object *object,
		       struct pointer_sink *sink)
{
	visit(go, object, sink, false);
}

/*
 * Most objects are one small value, whose type has been seen to have the same mask. That is quicker
 * to get at. Channels and closures are known by other signs.
 */
static inline bool visit_by_type(const struct go *go, object_id id, struct go_shape shape,
				 struct pointer_sink *sink)
{
	const struct go_type *type = shape.type;
	if (go->has_neighbours || !type || type->is_part ||
	    (shape.is_array && type->has_pointers) || type->size > GO_LARGEST_WITHOUT_HEADER)
		return false;
	target_addr address = heap_address(go->reading->heap, id);
	const uint8_t *bytes = image_bytes(go->image, address);
	if (type->mask)
		PREFETCH(bytes + PREFETCH_BYTES);
	for (uint64_t mask = type->mask; mask; mask &= mask - 1) {
		unsigned offset = __builtin_ctzll(mask) * TARGET_WORD;
		if (load_u64(bytes + offset))
			sink->add(sink, address + offset, load_u64(bytes + offset));
	}
	return true;
}

/* What a stack holds of Go's heap are roots, and not the stack's pointers. */
static __attribute__((noinline)) void visit_by_bitmap(const struct go *go, object_id id,
						      struct pointer_sink *sink)
{
	target_addr address = heap_address(go->reading->heap, id);
	struct go_object object;
	if (go_object_at(go, address, &object)) {
		if (object.span->has_pointers)
			PREFETCH(image_bytes(go->image, address) + PREFETCH_BYTES);
		if (go->has_neighbours)
			visit(go, &object, sink, true);
		else
			visit(go, &object, sink, false);
		return;
	}
	const struct go_goroutine *goroutine = ranges_find_element(go->goroutines, address);
	if (go->has_neighbours && goroutine)
		visit_foreign(go, (struct range){goroutine->sp ?: address, goroutine->stack.end},
			      sink);
}

struct filter {
	struct pointer_sink sink; /* first, so that it leads to the filter */
	const struct go *go;
	struct pointer_sink *to;
};

/* A goroutine holds its own record and stack. The runtime's lists and queues only mention them. */
static void add_unless_goroutine(struct pointer_sink *sink, target_addr slot, target_addr pointer)
{
	const struct filter *filter = (struct filter *)sink;
	if (!g_hash_table_contains(filter->go->living, GSIZE_TO_POINTER(pointer)) &&
	    !ranges_find_element(filter->go->goroutines, pointer))
		filter->to->add(filter->to, slot, pointer);
}

static void pass_word(struct pointer_sink *sink, target_addr slot, uint64_t word)
{
	struct pointer_sink *to = ((struct filter *)sink)->to;
	to->add_word(to, slot, word);
}

bool go_pointers_of(const struct reading *reading, object_id id, struct pointer_sink *sink)
{
	const struct go *go = reading->state;
	struct go_shape shape = go_shape_in(go, *go_state(go, id));
	if (G_UNLIKELY(shape.type && shape.type->is_runtimes))
		visit_by_bitmap(go, id,
				&(struct filter){{add_unless_goroutine, pass_word}, go, sink}.sink);
	else if (!visit_by_type(go, id, shape, sink))
		visit_by_bitmap(go, id, sink);
	return true;
}
