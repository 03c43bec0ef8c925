#include "graph/filter.h"

#include <glib.h>
#include <immintrin.h>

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

#define AVX2 __attribute__((target("avx2")))

bool filter_has_vectors(void)
{
	return __builtin_cpu_supports("avx2");
}

AVX2 static inline __m256i load(const uint8_t *bytes)
{
	return _mm256_loadu_si256((const __m256i *)bytes);
}

/* The comparisons are signed, which does no harm: no address of a program has its top bit set. */
AVX2 static inline uint32_t filter_half(const struct filter *filter, const uint8_t *bytes)
{
	__m256i words = _mm256_and_si256(load(bytes), _mm256_set1_epi64x(POINTER_MASK));
	__m256i in_span = _mm256_andnot_si256(
		_mm256_cmpgt_epi64(_mm256_set1_epi64x(filter->span.start), words),
		_mm256_cmpgt_epi64(_mm256_set1_epi64x(filter->span.end), words));

	__m256i top = load(bytes + FILTER_TOP_BYTE);
	__m256i above = _mm256_or_si256(load(bytes + FILTER_TOP_BYTE + 1),
					load(bytes + FILTER_TOP_BYTE + 2));
	__m256i top_is_off =
		_mm256_or_si256(_mm256_cmpgt_epi8(_mm256_set1_epi8(filter->top_byte_min), top),
				_mm256_cmpgt_epi8(top, _mm256_set1_epi8(filter->top_byte_max)));
	__m256i unaligned =
		_mm256_cmpeq_epi8(_mm256_or_si256(top_is_off, above), _mm256_setzero_si256());

	return _mm256_movemask_epi8(
		_mm256_blendv_epi8(unaligned, in_span, _mm256_set1_epi64x(0xff)));
}

AVX2 size_t filter_sift_vectors(const struct filter *filter, struct line *lines, size_t count)
{
	const struct filter own = *filter;
	size_t kept = 0;
	/* With no branch, as nothing predicts which objects have pointers. */
	for (size_t i = 0; i < count; i++) {
		const uint8_t *bytes = lines[i].bytes;
		uint64_t candidates =
			lines[i].candidates &
			(filter_half(&own, bytes) | (uint64_t)filter_half(&own, bytes + 32) << 32);
		lines[kept] = lines[i];
		lines[kept].candidates = candidates;
		kept += candidates != 0;
	}
	return kept;
}
