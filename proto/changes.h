/*
 * Finds the pages that a daemon has already, so that they need not cross a network again. The
 * sender keeps a 128-bit hash of each page of the last whole image that it sent on a link, which
 * is 0.4% of the image, and compares each page of the next one with the hash at its address.
 *
 * This allocates, so the outside stub and the relay use it, and the stub inside a target does not.
 */
#pragma once

#include <stddef.h>

#include "proto/frame.h"

enum {
	CHANGES_PAGE = 4096,
	CHANGES_SECRET_SIZE = 192,
};

/* One for each link. It starts zeroed. */
struct changes {
	uint64_t image_id; /* of the last image, if all of that was sent; else 0 */
	uint64_t next_id;
	struct hashed_block *earlier; /* of the last image: those that this one has not passed */
	struct hashed_block *first, *last;   /* of this image */
	uint8_t secret[CHANGES_SECRET_SIZE]; /* so that no data can be made to collide */
	uint8_t unchanged[FRAME_MAX_BLOCK / CHANGES_PAGE / 8];
};

void changes_release(struct changes *changes);

/*
 * Begins an image, for a daemon that holds the one with that id. False if there are no random
 * numbers to be had; then the image must be sent without the functions below.
 */
__attribute__((warn_unused_result)) bool changes_begin(struct changes *changes, uint64_t held_id);

/*
 * Sets the block's `unchanged`, which is valid until the next call. Copies the other pages to
 * `payload`, which may be `pages` itself, and returns their size. The block must be whole pages,
 * and at most FRAME_MAX_BLOCK.
 */
size_t changes_sift(struct changes *changes, Wire__Block *block, const uint8_t *pages,
		    uint8_t *payload);

/* After the last block. Returns the image's id. */
uint64_t changes_end(struct changes *changes);
