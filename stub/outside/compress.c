/* The part of side.h that makes an image smaller for a network. */
#include <zstd.h>

#include "proto/changes.h"
#include "stub/side.h"

enum {
	FASTEST_USUAL_LEVEL = 1
};

static struct changes changes;

bool side_begin_changes(uint64_t held_id)
{
	return changes_begin(&changes, held_id);
}

size_t side_sift_changes(Wire__Block *block, const uint8_t *pages, uint8_t *payload)
{
	return changes_sift(&changes, block, pages, payload);
}

uint64_t side_end_changes(void)
{
	return changes_end(&changes);
}

Wire__Encoding side_encode(Wire__Encoding wish, const void **bytes, size_t *size)
{
	static uint8_t packed[FRAME_MAX_BLOCK];
	static ZSTD_CCtx *context;
	if (wish != WIRE__ENCODING__ZSTD || (!context && !(context = ZSTD_createCCtx())))
		return WIRE__ENCODING__RAW;
	size_t packed_size = ZSTD_compressCCtx(context, packed, sizeof(packed), *bytes, *size,
					       FASTEST_USUAL_LEVEL);
	if (ZSTD_isError(packed_size) || packed_size >= *size)
		return WIRE__ENCODING__RAW;
	*bytes = packed;
	*size = packed_size;
	return WIRE__ENCODING__ZSTD;
}
