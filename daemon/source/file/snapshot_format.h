/*
 * A snapshot is this header and then one zstd frame, with its checksum, that holds a stub's stream:
 * Hello, FileParts, CaptureStart, Blocks and CaptureEnd. To zstd the header is a skippable frame
 * (RFC 8878, 3.1.2), so its tools can test a snapshot. docs/snapshots.md has the details.
 */
#pragma once

#include <stdint.h>

enum {
	SNAPSHOT_VERSION = 1
};

/* Little-endian, as we are. */
struct snapshot_header {
	uint32_t skippable_magic, size_of_rest;
	char name[20];
	uint32_t version;
};

#define SNAPSHOT_HEADER                                                                            \
	{                                                                                          \
		0x184d2a58, 24, "heapcensus snapshot", SNAPSHOT_VERSION                            \
	}
