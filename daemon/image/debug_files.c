#include "image/debug_files.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/error.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum {
	MAX_FOLDER_DEPTH = 16,
	MAX_BUILD_ID_SIZE = 64
};

struct debug_files {
	GHashTable *by_build_id; /* paths under --debug-dir; NULL until they are needed */
};

struct wanted {
	enum module_part part;
	const char *build_id;
	const char *link; /* the name that the referring file gives it; may be NULL */
	GElf_Word crc;    /* decides only where there is no build-id */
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

bool debug_files_has_entries(Elf *elf)
{
	return module_find_section(elf, ".debug_info") || module_find_section(elf, ".zdebug_info");
}

/* Takes over the descriptor. */
static bool open_descriptor(int fd, struct debug_file *file)
{
	if (fd < 0)
		return false;
	struct stat status;
	bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	Elf *elf = is_file ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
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
	if (wanted->part == MODULE_DEBUG && !debug_files_has_entries(elf))
		return false;
	if (wanted->build_id)
		return module_has_build_id(elf, wanted->build_id);
	size_t size;
	const char *bytes = elf_rawfile(elf, &size);
	return wanted->link && bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted->crc;
}

static bool try_descriptor(const struct wanted *wanted, int fd, struct debug_file *found)
{
	if (!open_descriptor(fd, found))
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

static void list_path(GHashTable *by_build_id, const char *path, unsigned depth)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	if (folder) {
		bool descends = !depth || (depth < MAX_FOLDER_DEPTH &&
					   !g_file_test(path, G_FILE_TEST_IS_SYMLINK));
		for (const char *name; descends && (name = g_dir_read_name(folder));) {
			g_autofree char *inner = g_build_filename(path, name, NULL);
			list_path(by_build_id, inner, depth + 1);
		}
		return;
	}
	struct debug_file file;
	if (!open_descriptor(module_open_path(path), &file))
		return;
	bool has_dwarf =
		debug_files_has_entries(file.elf) || module_find_section(file.elf, ".debug_str");
	char *build_id = has_dwarf ? module_read_build_id(file.elf) : NULL;
	if (build_id)
		g_hash_table_insert(by_build_id, build_id, g_strdup(path));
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
		for (size_t i = 0; paths && paths[i]; i++)
			list_path(files->by_build_id, paths[i], 0);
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

/* The library is loaded only when wanted: with libcurl behind it, it is slow to start. */
static int download(const char *build_id)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	void *library = build_id && urls && *urls ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;
	if (!library)
		return -1;
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	if (!client)
		return -1;
	int fd = find(client, build_id, 0, NULL);
	end(client);
	return fd;
}

static bool search(struct debug_files *files, const struct module *module,
		   const struct wanted *wanted, const char *beside, struct debug_file *found)
{
	struct module_store *store = module->file->store;
	return try_given(files, wanted, module_store_debug_paths(store), found) ||
	       try_usual(wanted, beside, found) ||
	       try_descriptor(wanted, module_store_fetch(store, module, wanted->part), found) ||
	       try_descriptor(wanted, download(wanted->build_id), found);
}

bool debug_files_find(struct debug_files *files, const struct module *module,
		      struct debug_file *found)
{
	if (debug_files_has_entries(module->file->elf))
		return open_descriptor(fcntl(module->file->fd, F_DUPFD_CLOEXEC, 0), found);
	g_autofree char *build_id = module_read_build_id(module->file->elf);
	struct wanted wanted = {.part = MODULE_DEBUG, .build_id = build_id};
	wanted.link = dwelf_elf_gnu_debuglink(module->file->elf, &wanted.crc);
	return (wanted.build_id || wanted.link) &&
	       search(files, module, &wanted, module->path, found);
}

/* The section holds a file name and then a build-id. */
bool debug_files_find_supplement(struct debug_files *files, const struct module *module,
				 const struct debug_file *main, struct debug_file *found)
{
	Elf_Scn *section = module_find_section(main->elf, ".gnu_debugaltlink");
	if (!section)
		return true;
	Elf_Data *data = elf_getdata(section, NULL);
	struct cursor cursor = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
	const char *link = cursor_string(&cursor);
	if (!link || !cursor.left || cursor.left > MAX_BUILD_ID_SIZE)
		return false;
	g_autoptr(GString) build_id = g_string_new(NULL);
	while (cursor.left)
		g_string_append_printf(build_id, "%02x", cursor_u8(&cursor));

	g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", main->fd);
	g_autofree char *beside = g_file_read_link(descriptor, NULL);
	struct wanted wanted = {MODULE_SUPPLEMENT, build_id->str, link, 0};
	return search(files, module, &wanted, beside ?: module->path, found);
}
