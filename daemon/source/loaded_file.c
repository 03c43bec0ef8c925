#include "source/loaded_file.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/new_file.h"

/* The name of the section that holds the sections' names. It marks the file as ours. */
#define MARK ".heapcensus.rebuilt"

enum {
	LARGEST_FILE = 1 << 30,
	MAX_SEGMENTS = 64,

	SECTION_NAMES = 1,
	SECTION_STRINGS = 2,
};

struct rebuilding {
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_SEGMENTS];
	uint64_t bias;
	GByteArray *bytes;
	GArray *sections; /* Elf64_Shdr */
};

static bool read_headers(struct rebuilding *file, target_addr start, loaded_file_peeker *peek,
			 void *context)
{
	const Elf64_Ehdr *header = &file->header;
	return peek(context, start, &file->header, sizeof(file->header)) &&
	       header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= MAX_SEGMENTS &&
	       peek(context, start + header->e_phoff, file->segments,
		    header->e_phnum * sizeof(Elf64_Phdr));
}

/* Puts each loaded segment where it was in the file. */
static bool read_segments(struct rebuilding *file, target_addr start, loaded_file_peeker *peek,
			  void *context)
{
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		if (!range_holds(range_at(0, LARGEST_FILE), segment->p_offset, segment->p_filesz))
			return false;
		guint size = file->bytes->len;
		if (!size)
			file->bias = start - align_down(segment->p_vaddr, TARGET_PAGE);
		g_byte_array_set_size(file->bytes,
				      MAX(size, segment->p_offset + segment->p_filesz));
		if (file->bytes->len < sizeof(file->header))
			return false;
		memset(file->bytes->data + size, 0, file->bytes->len - size);
		if (!peek(context, file->bias + segment->p_vaddr,
			  file->bytes->data + segment->p_offset, segment->p_filesz))
			return false;
	}
	return file->bytes->len;
}

/* Zeros, past the end. */
static void read_at(const struct rebuilding *file, uint64_t offset, void *into, size_t size)
{
	if (range_holds(range_at(0, file->bytes->len), offset, size))
		memcpy(into, file->bytes->data + offset, size);
	else
		memset(into, 0, size);
}

static uint32_t u32_at(const struct rebuilding *file, uint64_t offset)
{
	uint32_t value;
	read_at(file, offset, &value, sizeof(value));
	return value;
}

/* The value of an entry of the dynamic section, or 0. */
static uint64_t dynamic_value(const struct rebuilding *file, int64_t tag)
{
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		Elf64_Dyn entry = {.d_tag = file->segments[i].p_type == PT_DYNAMIC};
		for (uint64_t at = file->segments[i].p_offset; entry.d_tag; at += sizeof(entry)) {
			read_at(file, at, &entry, sizeof(entry));
			if (entry.d_tag == tag)
				return entry.d_un.d_val;
		}
	}
	return 0;
}

/* Where in the file such an entry points, or 0. glibc's loader has added the bias, and musl's not.
 */
static uint64_t dynamic_offset(const struct rebuilding *file, int64_t tag)
{
	uint64_t address = dynamic_value(file, tag);
	address -= address >= file->bias ? file->bias : 0;
	for (size_t i = 0; address && i < file->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment->p_offset + address - segment->p_vaddr;
	}
	return 0;
}

/*
 * The number of dynamic symbols, which only their hash table records. In GNU's table, the last
 * symbol is at the end of the chain that starts latest.
 */
static uint64_t count_symbols(const struct rebuilding *file)
{
	uint64_t table = dynamic_offset(file, DT_HASH);
	if (table)
		return u32_at(file, table + sizeof(uint32_t));
	struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
	} header;
	if (!(table = dynamic_offset(file, DT_GNU_HASH)))
		return 0;
	read_at(file, table, &header, sizeof(header));
	uint64_t buckets = table + sizeof(header) + (uint64_t)header.filter_words * TARGET_WORD;
	uint64_t chains = buckets + (uint64_t)header.bucket_count * sizeof(uint32_t), last = 0;
	for (uint64_t at = buckets; at < MIN(chains, file->bytes->len); at += sizeof(uint32_t))
		last = MAX(last, u32_at(file, at));
	if (last < header.first_symbol)
		return 0;
	for (uint64_t at = chains + (last - header.first_symbol) * sizeof(uint32_t);
	     at < file->bytes->len; at += sizeof(uint32_t), last++)
		if (u32_at(file, at) & 1)
			return last + 1;
	return 0;
}

static void add_section(struct rebuilding *file, Elf64_Shdr section)
{
	g_array_append_val(file->sections, section);
}

/* The loader needs no sections, but libelf finds symbols and notes through them. */
static void add_sections(struct rebuilding *file)
{
	static const char names[] = "\0" MARK;
	uint64_t symbols = dynamic_offset(file, DT_SYMTAB);
	add_section(file, (Elf64_Shdr){0});
	add_section(file, (Elf64_Shdr){.sh_name = 1,
				       .sh_type = SHT_STRTAB,
				       .sh_offset = file->bytes->len,
				       .sh_size = sizeof(names)});
	add_section(file, (Elf64_Shdr){.sh_type = SHT_STRTAB,
				       .sh_offset = dynamic_offset(file, DT_STRTAB),
				       .sh_size = dynamic_value(file, DT_STRSZ)});
	add_section(file,
		    (Elf64_Shdr){.sh_type = SHT_DYNSYM,
				 .sh_offset = symbols,
				 .sh_size = symbols ? count_symbols(file) * sizeof(Elf64_Sym) : 0,
				 .sh_link = SECTION_STRINGS,
				 .sh_entsize = sizeof(Elf64_Sym)});
	for (size_t i = 0; i < file->header.e_phnum; i++)
		if (file->segments[i].p_type == PT_NOTE)
			add_section(file, (Elf64_Shdr){.sh_type = SHT_NOTE,
						       .sh_offset = file->segments[i].p_offset,
						       .sh_size = file->segments[i].p_filesz,
						       .sh_addralign = file->segments[i].p_align});
	g_byte_array_append(file->bytes, (const uint8_t *)names, sizeof(names));
	while (file->bytes->len % TARGET_WORD)
		g_byte_array_append(file->bytes, (const uint8_t *)"", 1);

	file->header.e_shoff = file->bytes->len;
	file->header.e_shentsize = sizeof(Elf64_Shdr);
	file->header.e_shnum = file->sections->len;
	file->header.e_shstrndx = SECTION_NAMES;
	memcpy(file->bytes->data, &file->header, sizeof(file->header));
	g_byte_array_append(file->bytes, (const uint8_t *)file->sections->data,
			    file->sections->len * sizeof(Elf64_Shdr));
}

int loaded_file_rebuild(const struct module *module, loaded_file_peeker *peek, void *context)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(GArray) sections = ARRAY_OF(Elf64_Shdr);
	struct rebuilding file = {.bytes = bytes, .sections = sections};
	if (!read_headers(&file, module->range.start, peek, context) ||
	    !read_segments(&file, module->range.start, peek, context))
		return -1;
	add_sections(&file);
	int fd = memfd_create("module", MFD_CLOEXEC);
	if (fd < 0 || !new_file_write_fd(fd, bytes->data, bytes->len))
		return fd;
	close(fd);
	return -1;
}

bool loaded_file_is_rebuilt(const struct module *module)
{
	return module->file && module_find_section(module->file->elf, MARK);
}
