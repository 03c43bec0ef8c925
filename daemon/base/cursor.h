/*
 * Reads foreign bytes in order, little-endian. A read past the end gives zero and sets `failed`,
 * which stays set, so a parser checks once, after a run of reads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

/* NULL bytes give a cursor that has failed. */
struct cursor cursor_over(const void *bytes, size_t size);

/* The next `size` bytes, or NULL. */
const uint8_t *cursor_take(struct cursor *cursor, size_t size);
uint8_t cursor_u8(struct cursor *cursor);
uint16_t cursor_u16(struct cursor *cursor);
uint32_t cursor_u32(struct cursor *cursor);
uint64_t cursor_u64(struct cursor *cursor);

/* The next NUL-ended string, or NULL. */
const char *cursor_string(struct cursor *cursor);
