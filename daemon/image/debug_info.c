#include "image/debug_info.h"

#include "image/symbols.h"

struct debug_info {
	struct debug_file main, supplement;
	bool is_usable, is_unpacked;
	Dwarf *dwarf, *shared;
};

static void release(void *data)
{
	struct debug_info *info = data;
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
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

struct debug_info *debug_info_find(struct debug_files *files, const struct module *module)
{
	struct module_file *file = module->file;
	if (file && !file->debug_info) {
		struct debug_info *info = g_rc_box_new0(struct debug_info);
		file->debug_info = info;
		file->destroy_debug_info = debug_info_unref;
		/* Without its supplement, libdw would take any file of that name for it. */
		info->is_usable =
			debug_files_find(files, module, &info->main) &&
			debug_files_find_supplement(files, module, &info->main, &info->supplement);
		if (info->main.elf && !debug_files_has_entries(file->elf))
			symbols_add_file(file->symbols, info->main.elf);
	}
	return debug_info_is_known(module) ? file->debug_info : NULL;
}

bool debug_info_is_known(const struct module *module)
{
	return module->file && module->file->debug_info && module->file->debug_info->is_usable;
}

Dwarf *debug_info_dwarf(struct debug_info *info)
{
	if (info->is_unpacked)
		return info->dwarf;
	info->is_unpacked = true;
	info->dwarf = dwarf_begin_elf(info->main.elf, DWARF_C_READ, NULL);
	if (info->dwarf && info->supplement.elf) {
		info->shared = dwarf_begin_elf(info->supplement.elf, DWARF_C_READ, NULL);
		dwarf_setalt(info->dwarf, info->shared);
	}
	return info->dwarf;
}

Dwarf *debug_info_supplement(struct debug_info *info)
{
	return debug_info_dwarf(info) ? info->shared : NULL;
}
