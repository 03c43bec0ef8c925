/*
 * A snapshot as a source. The file holds a stub's stream (snapshot_format.h), so it is read through
 * a link that decompresses it, by the same decoder as a live capture.
 */
#pragma once

#include "source/source.h"

/* By the file's first bytes, of which there may be too few. */
bool snapshot_reader_recognises(const uint8_t *start, size_t size);

/* Takes the descriptor over. */
MUST_CHECK struct source *snapshot_reader_open(int fd, const char *path,
					       const struct source_options *options,
					       GError **error);
