/*
 * A core file as a source. It builds the image's mappings from the core's segments and its list of
 * mapped files (core_dump.h), copies the pages that are not zero, and notes what the core left out.
 */
#pragma once

#include "source/source.h"

/* By the file's first bytes. */
bool core_reader_recognises(const uint8_t *start, size_t size);

/* Takes the descriptor over. */
MUST_CHECK struct source *core_reader_open(int fd, const char *path,
					   const struct source_options *options, GError **error);
