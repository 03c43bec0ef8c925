#include "image/debug_split.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "image/debug_files.h"
#include "image/debug_package.h"

enum {
	DESCRIPTOR_PATH_SIZE = 32
};

struct search {
	const struct debug_split_places *places;
	GPtrArray *packages;
	GHashTable *given_units; /* paths of the .dwo files under --debug-dir, by id */
};

/* The id of the file's first unit of that type, or 0. Asking for no entries opens no other file. */
static uint64_t first_id(Elf *elf, uint8_t wanted_type)
{
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	uint64_t id = 0;
	uint8_t type;
	for (Dwarf_CU *unit = NULL;
	     !id && dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL) == 0;)
		if (type == wanted_type)
			dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	dwarf_end(dwarf);
	return id;
}

bool debug_split_has_skeletons(Elf *elf)
{
	return module_find_section(elf, ".debug_addr") && first_id(elf, DW_UT_skeleton);
}

void debug_split_prepare(GHashTable *sections)
{
	struct cursor strings = debug_sections_get(sections, ".debug_str");
	size_t size = strings.left + DESCRIPTOR_PATH_SIZE;
	debug_sections_set(
		sections, ".debug_str",
		g_bytes_new_take(memcpy(g_malloc0(size), strings.at, strings.left), size));
}

/* Opens a .dwo file in a form that libdw reads, and returns its unit's id, or 0. */
static uint64_t open_unit(const char *path, struct debug_file *file)
{
	if (!debug_files_open(module_open_path(path), file))
		return 0;
	uint64_t id =
		debug_sections_need_zstd(file->elf) ? 0 : first_id(file->elf, DW_UT_split_compile);
	if (id)
		return id;
	g_autoptr(GHashTable) sections = debug_sections_read(file->elf, NULL);
	int plain = sections ? debug_sections_write(sections, NULL) : -1;
	debug_files_close(file);
	return debug_files_open(plain, file) ? first_id(file->elf, DW_UT_split_compile) : 0;
}

static int open_if_same(const char *path, uint64_t id)
{
	struct debug_file file = {0};
	int fd = path && open_unit(path, &file) == id && file.elf
			 ? fcntl(file.fd, F_DUPFD_CLOEXEC, 0)
			 : -1;
	debug_files_close(&file);
	return fd;
}

static void add_package(struct search *search, int fd)
{
	struct debug_package *package = debug_package_open(fd);
	if (package)
		g_ptr_array_add(search->packages, package);
}

static void add_given(void *context, const char *path)
{
	struct search *search = context;
	if (g_str_has_suffix(path, ".dwp"))
		add_package(search, module_open_path(path));
	if (!g_str_has_suffix(path, ".dwo"))
		return;
	struct debug_file file = {0};
	uint64_t id = open_unit(path, &file);
	g_hash_table_insert(search->given_units, g_memdup2(&id, sizeof(id)), g_strdup(path));
	debug_files_close(&file);
}

/* Returns a descriptor, or -1. `name` and `build_folder` are as the skeleton has them. */
static int find_unit(const struct search *search, uint64_t id, const char *name,
		     const char *build_folder)
{
	for (guint i = 0; i < search->packages->len; i++) {
		g_autoptr(GHashTable) unit = debug_package_unit(search->packages->pdata[i], id);
		if (unit)
			return debug_sections_write(unit, NULL);
	}
	g_autofree char *folder = g_path_get_dirname(search->places->main);
	g_autofree char *built_in = g_canonicalize_filename(build_folder ?: ".", folder);
	g_autofree char *last_part = g_path_get_basename(name);
	g_autofree char *as_built = g_canonicalize_filename(name, built_in);
	g_autofree char *below = g_build_filename(folder, name, NULL);
	g_autofree char *beside = g_build_filename(folder, last_part, NULL);
	const char *paths[] = {g_hash_table_lookup(search->given_units, &id), as_built, below,
			       beside};
	int fd = -1;
	for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(paths); i++)
		fd = open_if_same(paths[i], id);
	return fd;
}

/*
 * libdw has no call that joins a unit to its skeleton: it opens the file that the skeleton names,
 * once, when it is first asked for the unit. So for that moment the name is our descriptor's. With
 * none the name leads nowhere, which keeps libdw from opening whatever the target's file names.
 */
static void join(Dwarf_CU *skeleton, char *name, int fd)
{
	char original[DESCRIPTOR_PATH_SIZE];
	memcpy(original, name, sizeof(original));
	snprintf(name, sizeof(original), "/proc/self/fd/%d", fd);
	Dwarf_Die split;
	dwarf_cu_info(skeleton, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	memcpy(name, original, sizeof(original));
}

static void join_unit(const struct search *search, Dwarf_CU *unit, Dwarf_Die *top,
		      Elf_Data *strings)
{
	Dwarf_Attribute value;
	const char *name = dwarf_formstring(dwarf_attr(top, DW_AT_dwo_name, &value)
						    ?: dwarf_attr(top, DW_AT_GNU_dwo_name, &value));
	uint64_t id;
	if (!range_holds(range_at((uintptr_t)strings->d_buf, strings->d_size), (uintptr_t)name,
			 DESCRIPTOR_PATH_SIZE) ||
	    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return;
	int fd = find_unit(search, id, name,
			   dwarf_formstring(dwarf_attr(top, DW_AT_comp_dir, &value)));
	join(unit, (char *)name, fd);
	if (fd >= 0)
		close(fd);
}

void debug_split_join(Dwarf *dwarf, const struct debug_split_places *places)
{
	g_autoptr(GPtrArray) packages =
		g_ptr_array_new_with_free_func((GDestroyNotify)debug_package_destroy);
	g_autoptr(GHashTable) given_units =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	struct search search = {places, packages, given_units};
	debug_files_walk((const char *const *)places->given, add_given, &search);
	g_autofree char *beside = g_strconcat(places->module, ".dwp", NULL);
	add_package(&search, module_open_path(beside));
	add_package(&search, fcntl(places->package, F_DUPFD_CLOEXEC, 0));

	Elf_Data *strings =
		elf_getdata(module_find_section(dwarf_getelf(dwarf), ".debug_str"), NULL);
	Dwarf_Die top;
	uint8_t type;
	for (Dwarf_CU *unit = NULL;
	     strings && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, NULL) == 0;)
		if (type == DW_UT_skeleton)
			join_unit(&search, unit, &top, strings);
}
