#include "image/debug_info.h"

#include <unistd.h>

#include "image/debug_split.h"
#include "image/debug_supplement.h"
#include "image/symbols.h"

struct debug_info {
	struct debug_file main, supplement;
	struct debug_file main_copy,
		supplement_copy; /* where libdw cannot read those as they lie */
	struct debug_split_places split_places;
	bool is_usable, is_unpacked;
	GError *failure;
	Dwarf *dwarf, *shared;
};

static void release(void *data)
{
	struct debug_info *info = data;
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	debug_files_close(&info->main_copy);
	debug_files_close(&info->supplement_copy);
	g_strfreev(info->split_places.given);
	g_free(info->split_places.module);
	g_free(info->split_places.main);
	if (info->split_places.package >= 0)
		close(info->split_places.package);
	g_clear_error(&info->failure);
	debug_files_close(&info->main);
	debug_files_close(&info->supplement);
}

struct debug_info *debug_info_ref(struct debug_info *info)
{
	return g_rc_box_acquire(info);
}

void debug_info_unref(void *info)
{
	g_rc_box_release_full(info, release);
}

/* Only the driving thread may fetch, so the package is fetched before it is known to be needed. */
static void find_split_places(struct debug_info *info, const struct module *module)
{
	struct module_store *store = module->file->store;
	info->split_places = (struct debug_split_places){
		.given = g_strdupv((char **)module_store_debug_paths(store)),
		.module = g_strdup(module->path),
		.main = debug_files_path(&info->main) ?: g_strdup(module->path),
		.package = module_store_fetch(store, module, MODULE_PACKAGE)};
}

struct debug_info *debug_info_find(struct debug_files *files, const struct module *module)
{
	struct module_file *file = module->file;
	if (file && !file->debug_info) {
		struct debug_info *info = g_rc_box_new0(struct debug_info);
		info->split_places.package = -1;
		file->debug_info = info;
		file->destroy_debug_info = debug_info_unref;
		/* Without its supplement, libdw would take any file of that name for it. */
		info->is_usable = debug_files_find(files, module, &info->main, &info->failure) &&
				  debug_files_find_supplement(files, module, &info->main,
							      &info->supplement, &info->failure);
		if (info->main.elf && !debug_files_has_entries(file->elf))
			symbols_add_file(file->symbols, info->main.elf);
		/* Split units keep their addresses in the module. */
		if (info->is_usable && module_find_section(info->main.elf, ".debug_addr"))
			find_split_places(info, module);
	}
	return debug_info_is_known(module) ? file->debug_info : NULL;
}

bool debug_info_is_known(const struct module *module)
{
	return module->file && module->file->debug_info && module->file->debug_info->is_usable;
}

const char *debug_info_failure(const struct module *module)
{
	const struct debug_info *info = module->file ? module->file->debug_info : NULL;
	return info && info->failure ? info->failure->message : NULL;
}

static bool copy_for_libdw(Elf *elf, struct debug_file *copy, GError **error)
{
	g_autoptr(GHashTable) sections = debug_sections_read(elf, error);
	if (!sections)
		return false;
	if (module_find_section(elf, ".debug_sup") && !debug_supplement_use_gnu_forms(sections))
		return error_set(error, ERROR_FAILED, "its list of units is damaged");
	debug_split_prepare(sections);
	int fd = debug_sections_write(sections, error);
	return fd >= 0 && (debug_files_open(fd, copy) ||
			   error_set(error, ERROR_FAILED, "libelf says: %s", elf_errmsg(-1)));
}

static Dwarf *begin(Elf *elf, struct debug_file *copy, GError **error)
{
	bool needs_copy = debug_sections_need_zstd(elf) || module_find_section(elf, ".debug_sup") ||
			  debug_split_has_skeletons(elf);
	if (needs_copy && !copy_for_libdw(elf, copy, error))
		return NULL;
	Dwarf *dwarf = dwarf_begin_elf(copy->elf ?: elf, DWARF_C_READ, NULL);
	if (!dwarf)
		error_set(error, ERROR_FAILED, "libdw says: %s", dwarf_errmsg(-1));
	return dwarf;
}

Dwarf *debug_info_dwarf(struct debug_info *info)
{
	if (info->is_unpacked)
		return info->dwarf;
	info->is_unpacked = true;
	info->dwarf = begin(info->main.elf, &info->main_copy, &info->failure);
	if (info->dwarf && info->supplement.elf) {
		info->shared = begin(info->supplement.elf, &info->supplement_copy, &info->failure);
		if (info->shared)
			dwarf_setalt(info->dwarf, info->shared);
		else
			g_clear_pointer(&info->dwarf, dwarf_end);
	}
	if (info->dwarf && info->main_copy.elf && info->split_places.module &&
	    debug_split_has_skeletons(info->main_copy.elf))
		debug_split_join(info->dwarf, &info->split_places);
	return info->dwarf;
}

Dwarf *debug_info_supplement(struct debug_info *info)
{
	return debug_info_dwarf(info) ? info->shared : NULL;
}
