/*
 * Files that stand in for memory where that is short. They hold the target's secrets, so they have
 * no names, and vanish however the daemon ends. Each is mapped whole, and page_cache.h limits how
 * much of them is in memory at a time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Until this is called, nothing is spilled. `folder` is NULL for the cache folder. */
void spill_allow(const char *folder, void (*say)(const char *line));

/* Whether files can be made in the folder, and would leave memory. */
MUST_CHECK bool spill_check_folder(const char *folder, GError **error);

/* How much more the folder can take, going by a quick look that creates nothing. */
uint64_t spill_room_left(void);

/* Before that many bytes are spilled: an ERROR_SKIPPED that says why, unless they can be. */
MUST_CHECK bool spill_make_room(uint64_t bytes, GError **error);

/* Whether the page cache could hold all the files, with that many more bytes. */
bool spill_stays_cached(uint64_t bytes);

struct spill_file;

enum spill_layout {
	SPILL_SPARSE, /* it takes disk space only where it is written */
	SPILL_SOLID,  /* it has all of its space from the start */
};

/* It reads as zeros. */
MUST_CHECK struct spill_file *spill_file_create(size_t size, enum spill_layout layout,
						GError **error);
void spill_file_destroy(struct spill_file *file);

uint8_t *spill_file_bytes(const struct spill_file *file);

/* Makes a solid file longer. Its bytes move. */
MUST_CHECK bool spill_file_grow(struct spill_file *file, size_t size, GError **error);

/* Faster than writing to its bytes, and does not read the old ones from the disk first. */
MUST_CHECK bool spill_file_write(struct spill_file *file, uint64_t offset, const void *bytes,
				 size_t size, GError **error);

/* For whole pages. Gives their space back. */
void spill_file_zero(struct spill_file *file, uint64_t offset, size_t size);

/* Maps the file at that address instead, in place of what is there. */
MUST_CHECK bool spill_file_move(struct spill_file *file, void *address, GError **error);

/* For a failure that the caller has no way to pass on: says it, and ends the daemon. */
G_GNUC_NORETURN void spill_give_up(const GError *error);
