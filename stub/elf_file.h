/* The little of ELF that a stub needs. The bytes are the target's, and so are not trusted. */
#pragma once

#include <elf.h>

#include "stub/common.h"

enum {
	ELF_MAX_BUILD_ID = 64
};

struct build_id {
	size_t size;
	uint8_t bytes[ELF_MAX_BUILD_ID];
};

struct elf_file {
	int fd;
	uint64_t base; /* 0 in a file; in a process's memory, where the file's first page is */
	Elf64_Ehdr header;
};

/* False unless a 64-bit ELF header is there. */
MUST_CHECK bool elf_file_open(struct elf_file *elf, int fd, uint64_t base);

/* How many bytes of address space its loaded contents span. */
uint64_t elf_file_span(const struct elf_file *elf);

/* Of size 0 if it has none. */
struct build_id elf_file_build_id(const struct elf_file *elf);

/* Reads the start of the named section, and returns how many bytes it read. */
size_t elf_file_read_section(const struct elf_file *elf, const char *name, void *into, size_t size);
