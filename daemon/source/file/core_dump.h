/*
 * What an ELF core file of an x86-64 process says, whether the kernel or gdb wrote it. The layouts
 * are those of <elf.h> and <sys/procfs.h>, and for NT_FILE that of the kernel's fs/binfmt_elf.c.
 */
#pragma once

#include "base/cursor.h"
#include "image/image.h"

struct core_segment {
	struct range range;      /* first, for sorting */
	uint32_t flags;          /* PF_R, PF_W, PF_X */
	uint64_t offset, dumped; /* where its first `dumped` bytes lie in the core */
};

struct core_mapped_file {
	struct range range;
	uint64_t offset;
	char *path;
};

struct core_dump {
	int fd;
	GArray *segments;       /* struct core_segment, in address order */
	GArray *files;          /* struct core_mapped_file, in address order and apart */
	GArray *threads;        /* struct thread, without names */
	GArray *other_parts;    /* ranges of the file: the headers, the notes and [vsyscall] */
	bool is_in_known_order; /* of the segments, as the file lists them */
	bool is_by_debugger;    /* which gives no segment to a mapping that it leaves out */
	uint32_t pid;
	char *name, *command_line;
	target_addr entry, first_stack, vdso; /* somewhere in each */
};

/* Takes the descriptor over. An error says what is wrong, without naming the file. */
MUST_CHECK struct core_dump *core_dump_open(int fd, GError **error);
void core_dump_destroy(struct core_dump *dump);

static inline const struct core_segment *core_dump_segment(const struct core_dump *dump,
							   size_t index)
{
	return &g_array_index(dump->segments, struct core_segment, index);
}

static inline const struct core_mapped_file *core_dump_file(const struct core_dump *dump,
							    size_t index)
{
	return &g_array_index(dump->files, struct core_mapped_file, index);
}

/* The segment that has the address, or NULL. */
const struct core_segment *core_dump_find(const struct core_dump *dump, target_addr address);

struct core_note {
	const char *owner;
	uint32_t type;
	struct cursor body;
};

/* Takes the next note of a PT_NOTE segment, a core's or a module's. Check `notes` for failure. */
struct core_note core_dump_next_note(struct cursor *notes);

/* The process's memory, if one segment has all of these bytes. */
MUST_CHECK bool core_dump_read(const struct core_dump *dump, target_addr address, void *into,
			       size_t size);
