/* Writes characters and numbers as Haskell's `show` does. */
#pragma once

#include "heap/reader.h"

/* A character within quotes of that kind. `next` is the one that follows it, or 0. */
void literal_append_character(GString *text, uint64_t character, char quote, uint64_t next);

/* In double quotes. CONTENTS_BYTES is UTF-8 here. Once `text` is `max_length` long, it is cut. */
void literal_append_string(GString *text, const uint8_t *bytes, uint64_t size,
			   enum contents_encoding encoding, size_t max_length);

void literal_append_real(GString *text, double value, bool is_single);

/* An unboxed word, whose type the heap does not tell: an Int, a Double or an address. */
void literal_append_word(GString *text, const struct image *image, uint64_t word);
