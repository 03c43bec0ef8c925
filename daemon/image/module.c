#include "image/module.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

char *module_spell_id(const uint8_t *bytes, size_t size)
{
	if (!size)
		return NULL;
	GString *hex = g_string_new(NULL);
	for (size_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", bytes[i]);
	return g_string_free(hex, FALSE);
}

struct range module_zero_filled(const struct module *module, uint64_t least_size)
{
	if (!module->file)
		return module->range;
	for (size_t i = 0; i < module->file->segment_count; i++) {
		const GElf_Phdr *segment = &module->file->segments[i];
		if (segment->p_type == PT_LOAD &&
		    segment->p_memsz >= segment->p_filesz + least_size)
			return range_at(module->bias + segment->p_vaddr + segment->p_filesz,
					segment->p_memsz - segment->p_filesz);
	}
	return (struct range){0};
}

char *module_read_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	return size > 0 ? module_spell_id(bytes, size) : NULL;
}

bool module_has_build_id(Elf *elf, const char *wanted)
{
	g_autofree char *build_id = module_read_build_id(elf);
	return g_strcmp0(build_id, wanted) == 0;
}

Elf_Scn *module_find_section(Elf *elf, const char *name)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
			return section;
	}
	return NULL;
}

int module_open_path(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static void module_free(void *data)
{
	struct module *module = data;
	g_free(module->path);
	g_free(module->build_id);
	g_free(module);
}

GPtrArray *modules_create(void)
{
	return g_ptr_array_new_with_free_func(module_free);
}

struct module *modules_add(GPtrArray *modules, const char *path, struct range range,
			   const uint8_t *build_id, size_t build_id_size)
{
	struct module *module = g_new0(struct module, 1);
	module->path = g_strdup(path);
	module->build_id = module_spell_id(build_id, build_id_size);
	module->range = range;
	guint place = modules->len;
	while (place && modules_at(modules, place - 1)->range.start > range.start)
		place--;
	g_ptr_array_insert(modules, (gint)place, module);
	return module;
}

const struct module *modules_find(const GPtrArray *modules, target_addr address)
{
	size_t low = COUNT_LEADING(i, modules->len, modules_at(modules, i)->range.start <= address);
	const struct module *module = low ? modules_at(modules, low - 1) : NULL;
	return module && address < module->range.end ? module : NULL;
}

const char *module_name(const struct module *module)
{
	const char *slash = strrchr(module->path, '/');
	return slash ? slash + 1 : module->path;
}

bool module_is_system(const struct module *module)
{
	static const char *const prefixes[] = {
		"libc.",      "libc-2.",      "ld-linux",    "ld-2.",       "ld-musl",
		"libm.so",    "libm-2.",      "libpthread",  "libdl.so",    "librt.so",
		"libgcc_s.",  "libstdc++.",   "libc++",      "libunwind",   "libheapcensus.",
		"linux-vdso", "libjemalloc.", "libtcmalloc", "libmimalloc",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && !module->is_program; i++)
		if (g_str_has_prefix(module_name(module), prefixes[i]))
			return true;
	return false;
}

const uint8_t *module_bytes(const struct module *module, target_addr address, uint64_t *available)
{
	const struct module_file *file = module->file;
	for (size_t i = 0; file && i < file->segment_count; i++) {
		const GElf_Phdr *segment = &file->segments[i];
		uint64_t offset = address - module->bias - segment->p_vaddr;
		if (segment->p_type != PT_LOAD || offset >= segment->p_filesz ||
		    !range_holds(range_at(0, file->size), segment->p_offset, segment->p_filesz))
			continue;
		*available = segment->p_filesz - offset;
		return file->bytes + segment->p_offset + offset;
	}
	return NULL;
}

bool module_segment(const struct module *module, uint32_t type, struct range *range)
{
	const struct module_file *file = module->file;
	for (size_t i = 0; file && i < file->segment_count; i++) {
		const GElf_Phdr *segment = &file->segments[i];
		if (segment->p_type == type) {
			*range = range_at(module->bias + segment->p_vaddr, segment->p_memsz);
			return true;
		}
	}
	return false;
}
