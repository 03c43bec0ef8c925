/* Writes a large file of mode 0600 atomically: as a temporary file, renamed once it is whole. */
#pragma once

#include "base/error.h"

struct new_file;

/* A pipe or a device is written to as it is, and so is standard output, for "-". */
MUST_CHECK struct new_file *new_file_create(const char *path, GError **error);
void new_file_destroy(struct new_file *file);

MUST_CHECK bool new_file_write(struct new_file *file, const void *bytes, size_t size,
			       GError **error);
MUST_CHECK bool new_file_finish(struct new_file *file, GError **error);

/* Writes all of the bytes to any descriptor. Returns 0, or an errno value. */
int new_file_write_fd(int fd, const void *bytes, size_t size);
