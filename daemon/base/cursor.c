#include "base/cursor.h"

#include <string.h>

struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){bytes, bytes ? size : 0, !bytes};
}

const uint8_t *cursor_take(struct cursor *cursor, size_t size)
{
	cursor->failed |= size > cursor->left;
	if (cursor->failed)
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return cursor->at - size;
}

static uint64_t take_number(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t number = 0;
	for (size_t i = 0; bytes && i < size; i++)
		number |= (uint64_t)bytes[i] << 8 * i;
	return number;
}

uint8_t cursor_u8(struct cursor *cursor)
{
	return take_number(cursor, sizeof(uint8_t));
}

uint16_t cursor_u16(struct cursor *cursor)
{
	return take_number(cursor, sizeof(uint16_t));
}

uint32_t cursor_u32(struct cursor *cursor)
{
	return take_number(cursor, sizeof(uint32_t));
}

uint64_t cursor_u64(struct cursor *cursor)
{
	return take_number(cursor, sizeof(uint64_t));
}

const char *cursor_string(struct cursor *cursor)
{
	if (cursor->failed)
		return NULL;
	return (const char *)cursor_take(cursor,
					 strnlen((const char *)cursor->at, cursor->left) + 1);
}
