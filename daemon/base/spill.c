#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/address.h"
#include "base/page_cache.h"

#define ADVICE "give --spill-dir a folder on a disk"

enum {
	/* The target may need the same disk. */
	DISK_KEPT_SHARE = 8,
	DISK_KEPT_BYTES = 16 << 20,
	PROBE_SIZE = 16 * TARGET_PAGE,
};

struct spill_file {
	struct cached_file cached;
	uint64_t on_disk; /* as last counted in the total */
};

static struct {
	char *folder; /* NULL if spilling is not allowed */
	void (*say)(const char *line);
	bool has_begun;
	atomic_uint_fast64_t on_disk;
} spill;

G_LOCK_DEFINE_STATIC(beginning);

void spill_allow(const char *folder, void (*say)(const char *line))
{
	g_free(spill.folder);
	spill.folder = folder ? g_strdup(folder)
			      : g_build_filename(g_get_user_cache_dir(), "heapcensus", NULL);
	spill.say = say;
}

static bool fail_with_errno(const char *folder, GError **error)
{
	return error_set(error, ERROR_SKIPPED,
			 "cannot spill to %s: %s; " ADVICE " with room to spare", folder,
			 g_strerror(errno));
}

static bool fail_as_memory(const char *folder, GError **error)
{
	return error_set(error, ERROR_SKIPPED,
			 "cannot spill to %s: it is in memory itself, as tmpfs is; " ADVICE,
			 folder);
}

/* Some file systems, such as overlayfs on older kernels, need a name until the file is open. */
static int open_unnamed(const char *folder)
{
	int fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	g_autofree char *path = g_build_filename(folder, ".heapcensus-XXXXXX", NULL);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0 || unlink(path) == 0)
		return fd;
	close(fd);
	return -1;
}

/* The type of the file system would not tell of a tmpfs below an overlay, so this tries it out. */
static bool probe(int fd, const char *folder, GError **error)
{
	uint8_t filling[PROBE_SIZE];
	memset(filling, 1, sizeof(filling));
	if (write(fd, filling, PROBE_SIZE) < 0 || fdatasync(fd) != 0)
		return fail_with_errno(folder, error);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	void *bytes = mmap(NULL, PROBE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return fail_with_errno(folder, error);
	bool has_stayed = page_cache_resident(bytes, PROBE_SIZE) == PROBE_SIZE;
	munmap(bytes, PROBE_SIZE);
	return !has_stayed || fail_as_memory(folder, error);
}

bool spill_check_folder(const char *folder, GError **error)
{
	int fd = open_unnamed(folder);
	if (fd < 0)
		return fail_with_errno(folder, error);
	bool is_fit = probe(fd, folder, error);
	close(fd);
	return is_fit;
}

/* The cache folder may be still to be made. False if we may not write there. */
static bool describe_disk(const char *path, struct statfs *disk)
{
	if (statfs(path, disk) == 0)
		return faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0;
	g_autofree char *parent = g_path_get_dirname(path);
	return errno == ENOENT && !g_str_equal(parent, path) && describe_disk(parent, disk);
}

uint64_t spill_room_left(void)
{
	struct statfs disk;
	if (!spill.folder || !describe_disk(spill.folder, &disk) || disk.f_type == TMPFS_MAGIC ||
	    disk.f_type == RAMFS_MAGIC)
		return 0;
	uint64_t bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
	bytes -= bytes / DISK_KEPT_SHARE;
	return bytes - MIN(bytes, DISK_KEPT_BYTES);
}

static bool check_space(uint64_t bytes, GError **error)
{
	uint64_t room = spill_room_left();
	return bytes <= room || error_set(error, ERROR_SKIPPED,
					  "cannot spill %" PRIu64 " MiB to %s: it has %" PRIu64
					  " MiB to spare; " ADVICE " with more",
					  (bytes >> 20) + 1, spill.folder, room >> 20);
}

static void tell_of_thrashing(void)
{
	spill.say(
		"the spill files are read over and over, since this heap is linked in no order, so this may take very long; give heapcensus more memory, or run it on another machine with --via");
}

static bool begin(uint64_t bytes, GError **error)
{
	if (!spill.folder)
		return error_set(error, ERROR_SKIPPED, "cannot spill, for want of a folder");
	if (g_mkdir_with_parents(spill.folder, 0700) != 0)
		return fail_with_errno(spill.folder, error);
	if (!spill_check_folder(spill.folder, error) || !check_space(bytes, error))
		return false;
	static char *failure;
	failure = g_strdup_printf(
		"heapcensus: a spill file in %s could not be read or written; its disk is full or failing\n",
		spill.folder);
	page_cache_prepare(failure, tell_of_thrashing);
	g_autofree char *line = g_strdup_printf(
		"memory is short, so the target's memory is spilled to files without names in %s",
		spill.folder);
	spill.say(line);
	return spill.has_begun = true;
}

bool spill_make_room(uint64_t bytes, GError **error)
{
	G_LOCK(beginning);
	bool has_room = spill.has_begun ? check_space(bytes, error) : begin(bytes, error);
	G_UNLOCK(beginning);
	return has_room;
}

bool spill_stays_cached(uint64_t bytes)
{
	return page_cache_has_room_for(spill.on_disk + bytes);
}

static void count_space(struct spill_file *file, uint64_t on_disk)
{
	spill.on_disk += on_disk - file->on_disk;
	page_cache_expect(spill.on_disk);
	file->on_disk = on_disk;
}

static void recount_space(struct spill_file *file)
{
	struct stat status;
	if (fstat(file->cached.fd, &status) == 0)
		count_space(file, (uint64_t)status.st_blocks * S_BLKSIZE);
}

static void unmap(struct spill_file *file)
{
	if (!file->cached.bytes)
		return;
	page_cache_forget(&file->cached);
	munmap(g_steal_pointer(&file->cached.bytes), file->cached.size);
}

static bool map(struct spill_file *file, void *address, size_t size, GError **error)
{
	uint8_t *bytes = mmap(address, size, PROT_READ | PROT_WRITE,
			      MAP_SHARED | (address ? MAP_FIXED : 0), file->cached.fd, 0);
	if (bytes == MAP_FAILED)
		return fail_with_errno(spill.folder, error);
	madvise(bytes, size, MADV_DONTDUMP);
	unmap(file);
	file->cached.bytes = bytes;
	file->cached.size = size;
	page_cache_watch(&file->cached);
	return true;
}

static bool set_size(struct spill_file *file, size_t size, enum spill_layout layout, GError **error)
{
	int fd = file->cached.fd;
	if (!spill_make_room(layout == SPILL_SOLID ? size - file->cached.size : 0, error))
		return false;
	if (ftruncate(fd, (off_t)size) != 0 ||
	    (layout == SPILL_SOLID && fallocate(fd, 0, 0, (off_t)size) != 0 && errno != EOPNOTSUPP))
		return fail_with_errno(spill.folder, error);
	if (layout == SPILL_SOLID)
		count_space(file, size);
	return map(file, NULL, size, error);
}

struct spill_file *spill_file_create(size_t size, enum spill_layout layout, GError **error)
{
	if (!spill_make_room(0, error))
		return NULL;
	struct spill_file *file = g_new0(struct spill_file, 1);
	file->cached.fd = open_unnamed(spill.folder);
	if (file->cached.fd < 0 ? !fail_with_errno(spill.folder, error)
				: !set_size(file, size, layout, error))
		g_clear_pointer(&file, spill_file_destroy);
	return file;
}

void spill_file_destroy(struct spill_file *file)
{
	unmap(file);
	count_space(file, 0);
	if (file->cached.fd >= 0)
		close(file->cached.fd);
	g_free(file);
}

uint8_t *spill_file_bytes(const struct spill_file *file)
{
	return file->cached.bytes;
}

bool spill_file_grow(struct spill_file *file, size_t size, GError **error)
{
	return set_size(file, size, SPILL_SOLID, error);
}

bool spill_file_move(struct spill_file *file, void *address, GError **error)
{
	return map(file, address, file->cached.size, error);
}

bool spill_file_write(struct spill_file *file, uint64_t offset, const void *bytes, size_t size,
		      GError **error)
{
	page_cache_make_room();
	for (size_t done = 0; done < size;) {
		const uint8_t *rest = (const uint8_t *)bytes + done;
		ssize_t written =
			pwrite(file->cached.fd, rest, size - done, (off_t)(offset + done));
		/* They are in another spill file, which is out of reach for the moment. */
		if (written < 0 && errno == EFAULT) {
			g_autofree void *copy = g_memdup2(rest, size - done);
			return spill_file_write(file, offset + done, copy, size - done, error);
		}
		if (written < 0 && errno != EINTR)
			return fail_with_errno(spill.folder, error);
		done += MAX(written, 0);
	}
	recount_space(file);
	return true;
}

void spill_file_zero(struct spill_file *file, uint64_t offset, size_t size)
{
	if (fallocate(file->cached.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
		      (off_t)size) != 0)
		memset(file->cached.bytes + offset, 0, size);
	recount_space(file);
}

void spill_give_up(const GError *error)
{
	spill.say(error->message);
	_exit(EXIT_FAILURE);
}
