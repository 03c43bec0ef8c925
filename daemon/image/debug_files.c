#include "image/debug_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/error.h"
#include "image/debug_server.h"
#include "image/debug_supplement.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum {
	MAX_FOLDER_DEPTH = 16,
	/* A module with fewer bytes of entries may have just those of its start-up code. */
	FEW_ENTRIES = 64 << 10,
};

struct debug_files {
	GHashTable *by_build_id; /* paths under --debug-dir; NULL until they are needed */
};

/* What a candidate file must match. */
struct wanted {
	enum module_part part;
	const char *build_id;
	const char *link;         /* the name that the referring file gives it; may be NULL */
	GElf_Word crc;            /* decides only where there is no build-id */
	uint64_t entries_to_beat; /* its .debug_info must be larger than this */
};

struct debug_files *debug_files_create(void)
{
	return g_new0(struct debug_files, 1);
}

void debug_files_destroy(struct debug_files *files)
{
	if (files->by_build_id)
		g_hash_table_destroy(files->by_build_id);
	g_free(files);
}

void debug_files_close(struct debug_file *file)
{
	if (file->elf) {
		elf_end(file->elf);
		close(file->fd);
	}
	*file = (struct debug_file){0};
}

/* As they lie in the file, compressed or not. */
static uint64_t size_of_entries(Elf *elf)
{
	Elf_Scn *section =
		module_find_section(elf, ".debug_info") ?: module_find_section(elf, ".zdebug_info");
	GElf_Shdr header;
	return gelf_getshdr(section, &header) ? header.sh_size : 0;
}

bool debug_files_has_entries(Elf *elf)
{
	return size_of_entries(elf) > 0;
}

char *debug_files_path(const struct debug_file *file)
{
	g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", file->fd);
	return g_file_read_link(descriptor, NULL);
}

bool debug_files_open(int fd, struct debug_file *file)
{
	if (fd < 0)
		return false;
	struct stat status;
	bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	Elf *elf = is_file ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL) : NULL;
	if (elf && elf_kind(elf) == ELF_K_ELF) {
		*file = (struct debug_file){fd, elf};
		return true;
	}
	elf_end(elf);
	close(fd);
	return false;
}

static bool matches(const struct wanted *wanted, Elf *elf)
{
	if (wanted->part == MODULE_DEBUG && size_of_entries(elf) <= wanted->entries_to_beat)
		return false;
	g_autofree char *id = debug_supplement_own_id(elf);
	if (wanted->build_id)
		return g_strcmp0(id, wanted->build_id) == 0;
	size_t size;
	const char *bytes = elf_rawfile(elf, &size);
	return wanted->link && bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted->crc;
}

static bool try_descriptor(const struct wanted *wanted, int fd, struct debug_file *found)
{
	if (!debug_files_open(fd, found))
		return false;
	if (matches(wanted, found->elf))
		return true;
	debug_files_close(found);
	return false;
}

G_GNUC_PRINTF(3, 4)
static bool try_path(const struct wanted *wanted, struct debug_file *found, const char *format, ...)
{
	g_autofree char *path = FORMATTED(format);
	return try_descriptor(wanted, module_open_path(path), found);
}

static bool try_folder(const struct wanted *wanted, const char *folder, struct debug_file *found)
{
	return (wanted->build_id && try_path(wanted, found, "%s/.build-id/%.2s/%s.debug", folder,
					     wanted->build_id, wanted->build_id + 2)) ||
	       (wanted->link && try_path(wanted, found, "%s/%s", folder, wanted->link));
}

static void walk(const char *path, void (*visit)(void *, const char *), void *context,
		 unsigned depth)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	if (folder) {
		bool descends = !depth || (depth < MAX_FOLDER_DEPTH &&
					   !g_file_test(path, G_FILE_TEST_IS_SYMLINK));
		for (const char *name; descends && (name = g_dir_read_name(folder));) {
			g_autofree char *inner = g_build_filename(path, name, NULL);
			walk(inner, visit, context, depth + 1);
		}
	} else {
		visit(context, path);
	}
}

void debug_files_walk(const char *const *paths, void (*visit)(void *context, const char *path),
		      void *context)
{
	for (size_t i = 0; paths && paths[i]; i++)
		walk(paths[i], visit, context, 0);
}

/* Of several files of one build, the one with the most entries is kept. */
static void list_path(void *by_build_id, const char *path)
{
	struct debug_file file;
	if (!debug_files_open(module_open_path(path), &file))
		return;
	bool has_dwarf =
		debug_files_has_entries(file.elf) || module_find_section(file.elf, ".debug_str");
	g_autofree char *build_id = has_dwarf ? debug_supplement_own_id(file.elf) : NULL;
	const char *earlier = build_id ? g_hash_table_lookup(by_build_id, build_id) : NULL;
	struct wanted better = {MODULE_DEBUG, build_id,
				.entries_to_beat = size_of_entries(file.elf)};
	struct debug_file other = {0};
	if (build_id && !(earlier && try_path(&better, &other, "%s", earlier)))
		g_hash_table_insert(by_build_id, g_steal_pointer(&build_id), g_strdup(path));
	debug_files_close(&other);
	debug_files_close(&file);
}

static bool try_given(struct debug_files *files, const struct wanted *wanted,
		      const char *const *paths, struct debug_file *found)
{
	for (size_t i = 0; paths && paths[i]; i++)
		if (try_path(wanted, found, "%s", paths[i]) || try_folder(wanted, paths[i], found))
			return true;
	if (!files->by_build_id) {
		files->by_build_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		debug_files_walk(paths, list_path, files->by_build_id);
	}
	const char *path =
		wanted->build_id ? g_hash_table_lookup(files->by_build_id, wanted->build_id) : NULL;
	return path && try_path(wanted, found, "%s", path);
}

/* The places of GDB's manual, "Debugging Information in Separate Files". */
static bool try_usual(const struct wanted *wanted, const char *beside, struct debug_file *found)
{
	if (try_folder(wanted, SYSTEM_DEBUG_FOLDER, found))
		return true;
	if (!wanted->link)
		return false;
	if (wanted->link[0] == '/')
		return try_path(wanted, found, "%s", wanted->link);
	g_autofree char *folder = g_path_get_dirname(beside);
	return try_path(wanted, found, "%s/%s", folder, wanted->link) ||
	       try_path(wanted, found, "%s/.debug/%s", folder, wanted->link) ||
	       try_path(wanted, found, SYSTEM_DEBUG_FOLDER "%s/%s", folder, wanted->link);
}

static bool search_here(struct debug_files *files, const struct module *module,
			const struct wanted *wanted, const char *beside, struct debug_file *found)
{
	return try_given(files, wanted, module_store_debug_paths(module->file->store), found) ||
	       try_usual(wanted, beside, found);
}

static bool search_afar(const struct module *module, const struct wanted *wanted,
			struct debug_file *found, GError **error)
{
	return try_descriptor(wanted, module_store_fetch(module->file->store, module, wanted->part),
			      found) ||
	       try_descriptor(wanted, debug_server_download(wanted->build_id, error), found);
}

bool debug_files_find(struct debug_files *files, const struct module *module,
		      struct debug_file *found, GError **error)
{
	Elf *elf = module->file->elf;
	g_autofree char *build_id = module_read_build_id(elf);
	uint64_t own = size_of_entries(elf);
	struct wanted wanted = {MODULE_DEBUG, build_id, .entries_to_beat = own};
	wanted.link = dwelf_elf_gnu_debuglink(elf, &wanted.crc);
	if (own < FEW_ENTRIES && (wanted.build_id || wanted.link) &&
	    (search_here(files, module, &wanted, module->path, found) ||
	     (!own && search_afar(module, &wanted, found, error))))
		return true;
	return own && debug_files_open(fcntl(module->file->fd, F_DUPFD_CLOEXEC, 0), found);
}

bool debug_files_find_supplement(struct debug_files *files, const struct module *module,
				 const struct debug_file *main, struct debug_file *found,
				 GError **error)
{
	g_autofree char *id = NULL;
	const char *link = debug_supplement_link(main->elf, &id);
	if (!link)
		return true;
	if (!id)
		return error_set(error, ERROR_FAILED, "its link to a dwz file is damaged");
	g_autofree char *beside = debug_files_path(main);
	struct wanted wanted = {MODULE_SUPPLEMENT, id, .link = link};
	return search_here(files, module, &wanted, beside ?: module->path, found) ||
	       search_afar(module, &wanted, found, NULL) ||
	       error_set(error, ERROR_FAILED,
			 "it needs the dwz file %s (id %s); name that with --debug-dir", link, id);
}
