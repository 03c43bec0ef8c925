/* A stub's replies, written by hand, and a live source that reads them. */
#pragma once

#include "source/frames.h"
#include "source/source.h"
#include "tests/support/testing.h"

/* The one mapping of stream_add_start(), and the one module of stream_add_modules(). */
enum {
	STREAM_MAPPING = 0x10000000,
	STREAM_MAPPING_SIZE = 16 * TARGET_PAGE,
	STREAM_MODULE = 0x400000,
};

/* The magic and a Hello. It lives until the test ends. */
GByteArray *stream_begin(uint32_t major);

void stream_add_modules(GByteArray *stream, const char *build_id);
void stream_add_file(GByteArray *stream, const void *bytes, size_t size);
void stream_add_start(GByteArray *stream);
/* One page, filled with that byte. */
void stream_add_page(GByteArray *stream, target_addr address, uint8_t fill,
		     Wire__Encoding encoding);
/* Pages with no payload, of which those with their bit set are said to be unchanged. */
void stream_add_unchanged(GByteArray *stream, struct range pages, uint8_t bits);
void stream_add_end(GByteArray *stream, uint64_t bytes);
void stream_add_mark(GByteArray *stream, const char *label);
void stream_add_failure(GByteArray *stream, Wire__Failure__Cause cause, const char *message);

/* Requests go nowhere, and the link closes after the bytes, which must outlive the source. */
struct source *stream_open(const uint8_t *bytes, size_t size, GError **error);
