#include "source/file/core_modules.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "source/decoder.h"

/* The kernel and gdb both dump this much of every ELF file, for the sake of its build-id. */
struct first_page {
	union {
		Elf64_Ehdr header;
		uint8_t bytes[TARGET_PAGE];
	};
};

static bool is_elf(const struct first_page *page)
{
	return memcmp(page->bytes, ELFMAG, SELFMAG) == 0 && page->bytes[EI_CLASS] == ELFCLASS64;
}

static bool segment_of(const struct first_page *page, size_t index, Elf64_Phdr *segment)
{
	if (index >= page->header.e_phnum || page->header.e_phoff > TARGET_PAGE)
		return false;
	uint64_t offset = page->header.e_phoff + index * sizeof(*segment);
	if (!range_holds(range_at(0, TARGET_PAGE), offset, sizeof(*segment)))
		return false;
	memcpy(segment, page->bytes + offset, sizeof(*segment));
	return true;
}

static struct cursor find_build_id(const struct first_page *page)
{
	Elf64_Phdr segment;
	for (size_t i = 0; segment_of(page, i, &segment); i++) {
		if (segment.p_type != PT_NOTE ||
		    !range_holds(range_at(0, TARGET_PAGE), segment.p_offset, segment.p_filesz))
			continue;
		struct cursor notes = cursor_over(page->bytes + segment.p_offset, segment.p_filesz);
		while (notes.left > 0 && !notes.failed) {
			struct core_note note = core_dump_next_note(&notes);
			if (!notes.failed && note.type == NT_GNU_BUILD_ID &&
			    strcmp(note.owner, "GNU") == 0 &&
			    note.body.left <= DECODER_MAX_BUILD_ID)
				return note.body;
		}
	}
	return (struct cursor){0};
}

void core_modules_list(const struct core_dump *dump, GPtrArray *modules)
{
	struct module *module = NULL;
	for (size_t i = 0; i < dump->files->len && modules->len < DECODER_MAX_MODULES; i++) {
		const struct core_mapped_file *file = core_dump_file(dump, i);
		struct first_page page;
		/* In a small file, several segments begin in the first page. */
		if (module && strcmp(file->path, module->path) == 0 &&
		    (file->offset > 0 || file->range.start == module->range.end)) {
			module->range.end = file->range.end;
		} else if (file->offset == 0 &&
			   core_dump_read(dump, file->range.start, &page, sizeof(page)) &&
			   is_elf(&page)) {
			struct cursor id = find_build_id(&page);
			module = modules_add(modules, file->path, file->range, id.at, id.left);
		} else {
			module = NULL;
		}
		if (module)
			module->is_program = range_has(module->range, dump->entry);
	}
}

uint32_t core_modules_flags_at(const struct core_dump *dump, const struct module *module,
			       target_addr address)
{
	struct first_page page;
	if (!core_dump_read(dump, module->range.start, &page, sizeof(page)))
		return PF_R;
	uint32_t flags = 0;
	target_addr bias = 0;
	bool is_first = true;
	Elf64_Phdr segment;
	for (size_t i = 0; segment_of(&page, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (is_first)
			bias = module->range.start - align_down(segment.p_vaddr, TARGET_PAGE);
		is_first = false;
		target_addr start = bias + segment.p_vaddr;
		if (address >= align_down(start, TARGET_PAGE) && address < start + segment.p_memsz)
			flags = segment.p_flags;
	}
	return flags;
}

/*
 * Stripping changes the ELF header alone, so the segments and the build-id must be the same. A
 * separate debug file fails this, as it should: its segments are empty.
 */
static bool is_same_build(const struct first_page *dumped, const struct first_page *found)
{
	Elf64_Phdr theirs, ours;
	for (size_t i = 0; segment_of(dumped, i, &ours); i++)
		if (!segment_of(found, i, &theirs) ||
		    (ours.p_type == PT_LOAD && memcmp(&ours, &theirs, sizeof(ours)) != 0))
			return false;
	struct cursor id = find_build_id(dumped), other = find_build_id(found);
	if (id.left > 0)
		return other.left == id.left && memcmp(id.at, other.at, id.left) == 0;
	return memcmp(dumped->bytes + sizeof(Elf64_Ehdr), found->bytes + sizeof(Elf64_Ehdr),
		      TARGET_PAGE - sizeof(Elf64_Ehdr)) == 0;
}

static int open_if_same(const char *path, const struct first_page *dumped)
{
	int fd = module_open_path(path);
	struct first_page found = {0};
	if (fd < 0 || (pread(fd, &found, sizeof(found), 0) > 0 && is_elf(&found) &&
		       is_same_build(dumped, &found)))
		return fd;
	close(fd);
	return -1;
}

int core_modules_find_file(const struct core_dump *dump, const struct module *module,
			   const char *core_path, const char *const *places)
{
	struct first_page dumped;
	if (!core_dump_read(dump, module->range.start, &dumped, sizeof(dumped)))
		return -1;
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *beside = g_path_get_dirname(core_path);
	g_ptr_array_add(paths, g_strdup(module->path));
	g_ptr_array_add(paths, g_build_filename(beside, module_name(module), NULL));
	for (; *places; places++) {
		g_ptr_array_add(paths, g_strdup(*places));
		g_ptr_array_add(paths, g_build_filename(*places, module_name(module), NULL));
		g_ptr_array_add(paths, g_build_filename(*places, module->path, NULL));
		if (module->build_id)
			g_ptr_array_add(paths,
					g_strdup_printf("%s/.build-id/%.2s/%s", *places,
							module->build_id, module->build_id + 2));
	}
	int fd = -1;
	for (size_t i = 0; fd < 0 && i < paths->len; i++)
		fd = open_if_same(paths->pdata[i], &dumped);
	return fd;
}
