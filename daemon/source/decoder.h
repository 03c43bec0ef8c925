/*
 * The one decoder of a stub's replies, whether they come from a stub or from a snapshot. It checks
 * all that later stages take for granted: order, alignment, and the limits below.
 */
#pragma once

#include "source/replies.h"
#include "source/source.h"

enum {
	DECODER_MAX_THREADS = 1 << 17,
	DECODER_MAX_MAPPINGS = 1 << 20,
	DECODER_MAX_MODULES = 1 << 14,
	DECODER_MAX_ROOTS = 1 << 16,
	DECODER_MAX_ADVICE = 64,
	DECODER_MAX_BUILD_ID = 64,
};

#define DECODER_MAX_FILE (UINT64_C(16) << 30)

/* Refuses another major version, and a target that we cannot read. */
MUST_CHECK bool decoder_check_hello(const Wire__Hello *hello, GError **error);

/* Replaces what the description holds. */
void decoder_take_process(const Wire__Hello *hello, struct source_process *process);
/* The same for only what an exec changes. */
void decoder_take_program(const Wire__Process *told, struct source_process *process);

MUST_CHECK bool decoder_take_modules(Wire__Module *const *listed, size_t count, GPtrArray *modules,
				     GError **error);

/* Clears the image, fills in all but its pages and its modules' files, and lays it out. */
MUST_CHECK bool decoder_take_start(const Wire__CaptureStart *start, struct image *image,
				   GError **error);

/* Reads the Blocks straight into the image, and the CaptureEnd. */
MUST_CHECK bool decoder_read_blocks(struct replies *replies, uint64_t expected_bytes,
				    const struct source_options *options, struct image *image,
				    GError **error);

/*
 * Writes out the file whose first part is the last reply. A failure to write does not break the
 * stream: the rest is read, and `write_errno` tells of it.
 */
MUST_CHECK bool decoder_read_file(struct replies *replies, const Wire__FilePart *first, int fd,
				  int *write_errno, GError **error);
