/* Finds text among the target's bytes, and writes any bytes as a string literal of C. */
#pragma once

#include "heap/reader.h"

/* How many of the first bytes are text: valid UTF-8 with no controls but tabs and line ends. */
size_t quote_text_length(const uint8_t *bytes, size_t size);

/* Appends them in double quotes, with escapes. Past `limit` characters, "..." follows the quote. */
void quote_append(GString *out, const uint8_t *bytes, size_t size, size_t limit);
void quote_append_encoded(GString *out, const uint8_t *bytes, size_t size,
			  enum contents_encoding encoding, size_t limit);

/*
 * For a buffer of bytes that may hold anything. If it is text, which a NUL may end, this appends
 * that text in quotes; otherwise the first bytes in hex. Unless its type is char, a short text
 * counts only if zeros follow it.
 */
void quote_append_buffer(GString *out, const uint8_t *bytes, size_t size, bool is_of_char,
			 size_t limit);

/* The start of any bytes, NULs included: in quotes if most of it is text, else in hex. */
void quote_append_sample(GString *out, const uint8_t *bytes, size_t size, size_t limit);
