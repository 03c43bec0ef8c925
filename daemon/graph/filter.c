#include "graph/filter.h"

#include <glib.h>

struct filter filter_for(struct range span)
{
	enum {
		LOWEST_TOP_BYTE = 0x10,
		SHIFT = 8 * FILTER_TOP_BYTE
	};
	return (struct filter){
		.span = span,
		.top_byte_min = MAX(span.start >> SHIFT, LOWEST_TOP_BYTE),
		.top_byte_max = span.end >> SHIFT,
		.sift = filter_has_vectors() ? filter_sift_vectors : filter_sift_plain,
	};
}

static uint64_t filter_line(const struct filter *filter, const uint8_t *bytes)
{
	uint64_t candidates = 0;
	for (unsigned at = 0; at < FILTER_LINE; at++) {
		uint64_t value = load_u64(bytes + at), top = value >> 8 * FILTER_TOP_BYTE;
		bool passes = at % TARGET_WORD
				      ? top >= filter->top_byte_min && top <= filter->top_byte_max
				      : range_has(filter->span, value & POINTER_MASK);
		candidates |= (uint64_t)passes << at;
	}
	return candidates;
}

size_t filter_sift_plain(const struct filter *filter, struct line *lines, size_t count)
{
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		lines[i].candidates &= filter_line(filter, lines[i].bytes);
		if (lines[i].candidates)
			lines[kept++] = lines[i];
	}
	return kept;
}
