/* A core that is compressed with zstd, as systemd-coredump stores them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* By the file's first bytes. */
bool core_unpack_recognises(const uint8_t *start, size_t size);

/*
 * Unpacks it into a private file that has no name, and returns that file's descriptor, or -1. An
 * error says what is wrong, without naming the file.
 */
int core_unpack(int fd, GError **error);
