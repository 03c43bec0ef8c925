#include "image/debug_sections.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which <elf.h> lacks before glibc 2.37. */
enum {
	COMPRESSED_WITH_ZSTD = 2
};

GHashTable *debug_sections_create(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     (GDestroyNotify)g_bytes_unref);
}

struct cursor debug_sections_get(GHashTable *sections, const char *name)
{
	GBytes *bytes = g_hash_table_lookup(sections, name);
	size_t size = 0;
	const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
	return cursor_over(data ?: "", size);
}

void debug_sections_set(GHashTable *sections, const char *name, GBytes *bytes)
{
	g_hash_table_insert(sections, g_strdup(name), bytes);
}

static bool is_zstd(Elf_Scn *section, GElf_Chdr *packing)
{
	return gelf_getchdr(section, packing) && packing->ch_type == COMPRESSED_WITH_ZSTD;
}

bool debug_sections_need_zstd(Elf *elf)
{
	GElf_Chdr packing;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (is_zstd(section, &packing))
			return true;
	return false;
}

static GBytes *unpack_zstd(Elf_Scn *section, uint64_t size)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	void *bytes = g_try_malloc(MAX(size, 1));
	if (data && bytes && data->d_size >= sizeof(Elf64_Chdr) &&
	    ZSTD_decompress(bytes, size, (uint8_t *)data->d_buf + sizeof(Elf64_Chdr),
			    data->d_size - sizeof(Elf64_Chdr)) == size)
		return g_bytes_new_take(bytes, size);
	g_free(bytes);
	return NULL;
}

static GBytes *unpack(Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Chdr packing;
	if (is_zstd(section, &packing))
		return unpack_zstd(section, packing.ch_size);
	if (header->sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0)
		return NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	return data ? g_bytes_new_static(data->d_buf, data->d_size) : NULL;
}

/* gcc gives each type unit of a .dwo file its own section, all of one name. Takes `more` over. */
static void append_to_section(GHashTable *sections, const char *name, GBytes *more)
{
	void *key, *before;
	if (g_hash_table_steal_extended(sections, name, &key, &before)) {
		GByteArray *all = g_bytes_unref_to_array(before);
		g_byte_array_append(all, g_bytes_get_data(more, NULL), g_bytes_get_size(more));
		g_bytes_unref(more);
		g_free(key);
		more = g_byte_array_free_to_bytes(all);
	}
	debug_sections_set(sections, name, more);
}

GHashTable *debug_sections_read(Elf *elf, GError **error)
{
	g_autoptr(GHashTable) sections = debug_sections_create();
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		/* The older way to compress shows in the name, and libdw undoes it. */
		if (!name ||
		    !(g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_")))
			continue;
		GBytes *bytes = unpack(section, &header);
		if (!bytes) {
			error_set(error, ERROR_FAILED, "its section %s cannot be unpacked", name);
			return NULL;
		}
		append_to_section(sections, name, bytes);
	}
	return g_steal_pointer(&sections);
}

static bool add_section(Elf *elf, GString *names, const char *name, uint32_t type,
			struct cursor bytes)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf64_Shdr *header = elf64_getshdr(section);
	Elf_Data *data = elf_newdata(section);
	if (!header || !data)
		return false;
	*header = (Elf64_Shdr){.sh_name = names->len, .sh_type = type};
	g_string_append_len(names, name, (gssize)strlen(name) + 1);
	if (type == SHT_STRTAB)
		bytes = cursor_over(names->str, names->len);
	*data = (Elf_Data){(void *)bytes.at, ELF_T_BYTE, EV_CURRENT, bytes.left, 0, 1};
	return true;
}

static bool write_elf(Elf *elf, GHashTable *sections)
{
	Elf64_Ehdr *header = elf64_newehdr(elf);
	if (!header)
		return false;
	header->e_ident[EI_DATA] = ELFDATA2LSB;
	header->e_type = ET_DYN;
	header->e_machine = EM_X86_64;
	header->e_version = EV_CURRENT;
	header->e_shstrndx = g_hash_table_size(sections) + 1;
	g_autoptr(GString) names = g_string_new_len("", 1);
	GHashTableIter each;
	g_hash_table_iter_init(&each, sections);
	for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
		if (!add_section(elf, names, name, SHT_PROGBITS,
				 debug_sections_get(sections, name)))
			return false;
	return add_section(elf, names, ".shstrtab", SHT_STRTAB, (struct cursor){0}) &&
	       elf_update(elf, ELF_C_WRITE) >= 0;
}

int debug_sections_write(GHashTable *sections, GError **error)
{
	int fd = memfd_create("dwarf", MFD_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	bool is_written = elf && write_elf(elf, sections);
	if (!is_written)
		error_set(error, ERROR_FAILED, "it cannot be copied to memory: %s", elf_errmsg(-1));
	elf_end(elf);
	if (is_written)
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}
