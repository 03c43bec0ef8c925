#include "contents/native_text.h"

#include <string.h>

#include "contents/quote.h"
#include "contents/scalar.h"
#include "types/shape.h"

enum {
	/* Anything shorter may be a number or an address, and what follows it another field. */
	LEAST_UNTYPED_TEXT = 8,
	MAX_CHECKED = 1 << 20,
};

static bool is_array_of_char(const struct analysis *analysis, object_id id)
{
	struct instance instance;
	struct catalog *catalog;
	const struct shape *shape = names_type_of(analysis->names, id, &instance, &catalog);
	return shape && scalar_is_char(shape->type);
}

/* This runs for millions of objects, so any byte of a longer UTF-8 sequence passes for text. */
static bool may_be_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((bytes[i] < ' ' && !g_ascii_isspace(bytes[i])) || bytes[i] > 0xf4)
			return false;
	return true;
}

static bool ends_text(const uint8_t *bytes, uint64_t end)
{
	const uint8_t *last = bytes + end - LEAST_UNTYPED_TEXT;
	if (end < LEAST_UNTYPED_TEXT || !may_be_text(last, LEAST_UNTYPED_TEXT))
		return false;
	/* It may start within a character. */
	while (last < bytes + end && (*last & 0xc0) == 0x80)
		last++;
	size_t size = bytes + end - last;
	return size > LEAST_UNTYPED_TEXT / 2 &&
	       (!(load_u64(bytes + end - LEAST_UNTYPED_TEXT) & UINT64_C(0x8080808080808080)) ||
		quote_text_length(last, size) == size);
}

uint64_t native_text_used_size(const struct analysis *analysis, object_id id)
{
	const uint8_t *bytes = heap_bytes(analysis->heap, id);
	uint64_t size = heap_size(analysis->heap, id);
	uint64_t least = CLAMP(heap_requests(analysis->heap, id).possible.start, 1, size) - 1;
	const uint8_t *first = memchr(bytes + least, 0, size - least);
	if (!first)
		return size;
	uint64_t end = first - bytes;
	if (end && end < LEAST_UNTYPED_TEXT && is_array_of_char(analysis, id) &&
	    quote_text_length(bytes, end) == end)
		return end;
	/* A header before the text may have a zero byte too. */
	for (; end + 1 < size; end++)
		if (!bytes[end] && end && bytes[end - 1] && ends_text(bytes, end))
			return end;
	return !bytes[end] && ends_text(bytes, end) ? end : size;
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
