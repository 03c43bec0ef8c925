#include "stub/elf_file.h"

#include <string.h>

enum {
	MAX_HEADERS = 256,
	MAX_NOTES = 32,
	MAX_SECTION_NAME = 32,
};

static bool read_at(const struct elf_file *elf, uint64_t offset, void *into, size_t size)
{
	return pread(elf->fd, into, size, (off_t)(elf->base + offset)) == (ssize_t)size;
}

bool elf_file_open(struct elf_file *elf, int fd, uint64_t base)
{
	*elf = (struct elf_file){.fd = fd, .base = base};
	return read_at(elf, 0, &elf->header, sizeof(elf->header)) &&
	       memcmp(elf->header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       elf->header.e_ident[EI_CLASS] == ELFCLASS64 && elf->header.e_type != ET_CORE;
}

static size_t read_segments(const struct elf_file *elf, Elf64_Phdr segments[MAX_HEADERS])
{
	size_t count = MIN(elf->header.e_phnum, MAX_HEADERS);
	return read_at(elf, elf->header.e_phoff, segments, count * sizeof(*segments)) ? count : 0;
}

static bool read_section_header(const struct elf_file *elf, size_t index, Elf64_Shdr *section)
{
	return index < MIN(elf->header.e_shnum, MAX_HEADERS) &&
	       read_at(elf, elf->header.e_shoff + index * sizeof(*section), section,
		       sizeof(*section));
}

static struct range loaded_range(const Elf64_Phdr *segments, size_t count)
{
	struct range loaded = {UINT64_MAX, 0};
	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type != PT_LOAD)
			continue;
		loaded.start = MIN(loaded.start, page_floor(segments[i].p_vaddr));
		loaded.end = MAX(loaded.end, segments[i].p_vaddr + segments[i].p_filesz);
	}
	return loaded.start < loaded.end ? loaded : (struct range){0, 0};
}

uint64_t elf_file_span(const struct elf_file *elf)
{
	Elf64_Phdr segments[MAX_HEADERS];
	return page_ceiling(range_size(loaded_range(segments, read_segments(elf, segments))));
}

static bool find_in_notes(const struct elf_file *elf, uint64_t start, uint64_t size,
			  uint64_t alignment, struct build_id *id)
{
	struct {
		Elf64_Nhdr header;
		char name[sizeof(ELF_NOTE_GNU)];
	} note;
	alignment = alignment == 8 ? 8 : 4;
	uint64_t at = 0;
	for (int i = 0; i < MAX_NOTES && at + sizeof(note) <= size; i++) {
		if (!read_at(elf, start + at, &note, sizeof(note)))
			return false;
		uint64_t contents =
			roundup(at + sizeof(note.header) + note.header.n_namesz, alignment);
		if (note.header.n_type == NT_GNU_BUILD_ID &&
		    memcmp(note.name, ELF_NOTE_GNU, sizeof(note.name)) == 0 &&
		    note.header.n_descsz <= sizeof(id->bytes) &&
		    read_at(elf, start + contents, id->bytes, note.header.n_descsz)) {
			id->size = note.header.n_descsz;
			return true;
		}
		at = roundup(contents + note.header.n_descsz, alignment);
	}
	return false;
}

struct build_id elf_file_build_id(const struct elf_file *elf)
{
	struct build_id id = {0};
	/* A debug file's segments may lead nowhere, and sections are not in memory. */
	Elf64_Shdr section;
	for (size_t i = 0; !elf->base && read_section_header(elf, i, &section); i++)
		if (section.sh_type == SHT_NOTE &&
		    find_in_notes(elf, section.sh_offset, section.sh_size, section.sh_addralign,
				  &id))
			return id;

	Elf64_Phdr segments[MAX_HEADERS];
	size_t count = read_segments(elf, segments);
	uint64_t first_address = loaded_range(segments, count).start;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		uint64_t start = elf->base ? segment->p_vaddr - first_address : segment->p_offset;
		if (segment->p_type == PT_NOTE &&
		    find_in_notes(elf, start, segment->p_filesz, segment->p_align, &id))
			break;
	}
	return id;
}

size_t elf_file_read_section(const struct elf_file *elf, const char *name, void *into, size_t size)
{
	Elf64_Shdr names, section;
	size_t name_size = strlen(name) + 1;
	if (name_size > MAX_SECTION_NAME ||
	    !read_section_header(elf, elf->header.e_shstrndx, &names))
		return 0;
	for (size_t i = 0; read_section_header(elf, i, &section); i++) {
		char found[MAX_SECTION_NAME];
		if (section.sh_type == SHT_NOBITS ||
		    !read_at(elf, names.sh_offset + section.sh_name, found, name_size) ||
		    memcmp(found, name, name_size) != 0)
			continue;
		size = MIN(size, section.sh_size);
		return read_at(elf, section.sh_offset, into, size) ? size : 0;
	}
	return 0;
}
