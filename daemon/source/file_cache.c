#include "source/file_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zlib.h>

enum {
	UNUSED_SECONDS = 30 * 24 * 60 * 60
};

static char *cache_folder(void)
{
	return g_build_filename(g_get_user_cache_dir(), "heapcensus", NULL);
}

static char *entry_path(const struct module *module, enum module_part part)
{
	static const char *const endings[] = {[MODULE_ITSELF] = "module",
					      [MODULE_DEBUG] = "debug",
					      [MODULE_SUPPLEMENT] = "supplement",
					      [MODULE_PACKAGE] = "dwp"};
	g_autofree char *folder = cache_folder();
	g_autofree char *name = module->build_id ? g_strdup(module->build_id)
						 : g_compute_checksum_for_string(G_CHECKSUM_SHA256,
										 module->path, -1);
	return g_strdup_printf("%s/%s.%s", folder, name, endings[part]);
}

static uint32_t checksum_of(int fd)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	return file ? crc32_z(0, (const uint8_t *)g_mapped_file_get_contents(file),
			      g_mapped_file_get_length(file))
		    : 0;
}

int file_cache_open(const struct module *module, enum module_part part, uint64_t *size,
		    uint32_t *checksum)
{
	g_autofree char *path = entry_path(module, part);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid()) {
		futimens(fd, NULL);
		*size = status.st_size;
		*checksum = module->build_id ? 0 : checksum_of(fd);
		return fd;
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

int file_cache_begin(uint64_t size)
{
	g_autofree char *folder = cache_folder();
	g_mkdir_with_parents(folder, 0700);
	struct statvfs disk;
	bool has_room =
		statvfs(folder, &disk) == 0 && size < (uint64_t)disk.f_bavail * disk.f_frsize / 2;
	int fd = has_room ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
	return fd >= 0 ? fd : memfd_create("module", MFD_CLOEXEC);
}

static bool has_build_id(int fd, const char *wanted)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	bool has_it = module_has_build_id(elf, wanted);
	elf_end(elf);
	return has_it;
}

static void remove_stale_entries(void)
{
	g_autofree char *folder = cache_folder();
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		struct stat status;
		if (lstat(path, &status) == 0 && status.st_mtime < time(NULL) - UNUSED_SECONDS)
			unlink(path);
	}
}

void file_cache_enter(int fd, const struct module *module, enum module_part part)
{
	if (part <= MODULE_DEBUG && !has_build_id(fd, module->build_id))
		return;
	remove_stale_entries();
	g_autofree char *path = entry_path(module, part);
	g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", fd);
	unlink(path);
	/* Without an entry, the file is only fetched again next time. */
	(void)!linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}
