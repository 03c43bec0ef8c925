/* The part of side.h that needs zstd. */
#include <zstd.h>

#include "stub/side.h"

enum {
	FASTEST_USUAL_LEVEL = 1
};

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
