#include "contents/native_text.h"

#include <string.h>

#include "contents/quote.h"
#include "contents/scalar.h"
#include "types/shape.h"

enum {
	/* Anything shorter may be a number or an address, and what follows it another field. */
	LEAST_UNTYPED_TEXT = 8,
	MAX_CONTINUATION_BYTES = 3,
	MAX_CHECKED = 1 << 20,
};

static bool is_array_of_char(const struct analysis *analysis, object_id id)
{
	struct instance instance;
	struct catalog *catalog;
	const struct shape *shape = names_type_of(analysis->names, id, &instance, &catalog);
	return shape && scalar_is_char(shape->type);
}

/* How many bytes its type says are in use. A NUL among those ends one field, not the object. */
static uint64_t typed_size(const struct analysis *analysis, object_id id)
{
	const struct name *name = names_of(analysis->names, id);
	if (!name->has_layout || name->shape->type->size <= 1)
		return 0;
	return shape_is_array(name->shape) ? heap_size(analysis->heap, id)
					   : name->shape->offset + name->shape->type->size;
}

/* Whether the word's bytes are all from ' ' to '~' or DEL, which is most text, and quick to tell.
 */
static bool is_plain_text(uint64_t word)
{
	static const uint64_t ones = UINT64_MAX / 0xff;
	return !((word | (word - ' ' * ones)) & 0x80 * ones);
}

static bool ends_text(const uint8_t *bytes, uint64_t end)
{
	G_STATIC_ASSERT(LEAST_UNTYPED_TEXT == sizeof(uint64_t));
	if (end < LEAST_UNTYPED_TEXT || !bytes[end - 1])
		return false;
	const uint8_t *last = bytes + end - LEAST_UNTYPED_TEXT;
	if (is_plain_text(load_u64(last)))
		return true;
	/* It may start within a character. */
	for (int i = 0; i < MAX_CONTINUATION_BYTES && (*last & 0xc0) == 0x80; i++)
		last++;
	size_t size = bytes + end - last;
	return quote_text_length(last, size) == size;
}

uint64_t native_text_used_size(const struct analysis *analysis, object_id id)
{
	const uint8_t *bytes = heap_bytes(analysis->heap, id);
	uint64_t size = heap_size(analysis->heap, id);
	uint64_t end = CLAMP(heap_requests(analysis->heap, id).possible.start, 1, size) - 1;
	end = MAX(end, typed_size(analysis, id));
	/* A header before the text may have a zero byte too, so each one is tried. */
	for (bool is_first = true; end < size; end++) {
		if (bytes[end])
			continue;
		if (ends_text(bytes, end) ||
		    (is_first && end && end < LEAST_UNTYPED_TEXT &&
		     is_array_of_char(analysis, id) && quote_text_length(bytes, end) == end))
			return end;
		is_first = false;
	}
	return size;
}

uint64_t native_text_length(const struct analysis *analysis, object_id id)
{
	const uint8_t *bytes = heap_bytes(analysis->heap, id);
	uint64_t used = native_text_used_size(analysis, id), checked = MIN(used, MAX_CHECKED);
	/* A C string is one, whatever its characters. */
	if (used < heap_size(analysis->heap, id) && is_array_of_char(analysis, id))
		return memchr(bytes, 0, checked) ? 0 : used;
	return quote_text_length(bytes, MIN(used, checked + TARGET_WORD)) >= checked ? used : 0;
}
