/*
 * Saves an image as a snapshot, of mode 0600. The file gets its name only once it is whole and on
 * the disk, and until then a file of that name stays as it was. The image and its modules' files
 * are encoded as a stub would send them, and compressed (snapshot_format.h).
 */
#pragma once

#include "source/source.h"

struct snapshot_writer;

/* Fails now, before the target is touched, if the file cannot be made. "-" is standard output. */
MUST_CHECK struct snapshot_writer *snapshot_writer_create(const char *path, GError **error);
void snapshot_writer_destroy(struct snapshot_writer *writer);
DEFINE_CLEANUP(snapshot_writer)

/* Once only, with the source's last capture. It asks the source for the modules' debug files. */
MUST_CHECK bool snapshot_writer_save(struct snapshot_writer *writer, struct source *source,
				     const struct image *image, GError **error);

/* The bytes written. */
uint64_t snapshot_writer_size(const struct snapshot_writer *writer);
