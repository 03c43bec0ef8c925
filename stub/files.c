#include "stub/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "stub/elf_file.h"
#include "stub/modules.h"
#include "stub/proc.h"
#include "stub/side.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define DELETED " (deleted)"

enum {
	PART_SIZE = 1 << 20
};

struct search {
	pid_t pid;
	int root;
	Wire__Module module;
	struct range first_mapping;
	struct build_id id;
	char path[PATH_MAX], folder[PATH_MAX]; /* the module's */
	char found[PATH_MAX];                  /* the last one that was tried */
};

/* What a file must show. */
struct proof {
	const struct build_id *id;
	const uint32_t *checksum;
	const char *section;
	uint64_t inode;
};

/* The CRC-32 of .gnu_debuglink. */
static bool has_checksum(int fd, uint32_t expected)
{
	uint32_t table[256], sum = UINT32_MAX;
	for (uint32_t i = 0; i < COUNT_OF(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	uint8_t bytes[16384];
	for (ssize_t size; (size = read(fd, bytes, sizeof(bytes))) > 0;)
		for (ssize_t i = 0; i < size; i++)
			sum = table[(sum ^ bytes[i]) & 0xff] ^ sum >> 8;
	return ~sum == expected;
}

static bool is_proven(const struct search *search, int fd, const struct stat *file,
		      struct proof proof)
{
	struct elf_file elf;
	if (!elf_file_open(&elf, fd, 0))
		return false;
	if (proof.inode == file->st_ino)
		return true;
	if (proof.id && proof.id->size) {
		struct build_id id = elf_file_build_id(&elf);
		return id.size == proof.id->size && memcmp(id.bytes, proof.id->bytes, id.size) == 0;
	}
	/* The other proofs are weak, and do only for a file that the target may read. */
	char status[PROC_TEXT_SIZE], byte;
	if (!(file->st_mode & S_IROTH) &&
	    (!proc_read_status(search->pid, status) || file->st_uid != proc_number(status, "Uid:")))
		return false;
	if (proof.checksum)
		return has_checksum(fd, *proof.checksum);
	return proof.section && elf_file_read_section(&elf, proof.section, &byte, 1);
}

/* Takes an O_PATH descriptor, so that no device or pipe is ever opened. */
static int open_proven(const struct search *search, int place, struct proof proof)
{
	AUTO_CLOSE int owned = place;
	struct stat file;
	if (owned < 0 || fstat(owned, &file) < 0 || !S_ISREG(file.st_mode))
		return -1;
	char path[64];
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", owned);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && !is_proven(search, fd, &file, proof))
		descriptor_close(&fd);
	return fd;
}

PRINTF_LIKE(3, 4)
static int try_path(struct search *search, struct proof proof, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(search->found, sizeof(search->found), format, arguments);
	va_end(arguments);
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	int place = (int)syscall(SYS_openat2, search->root, search->found, &how, sizeof(how));
	if (place < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		place = openat(search->root, search->found + strspn(search->found, "/"),
			       O_PATH | O_CLOEXEC);
	return open_proven(search, place, proof);
}

static int try_build_id(struct search *search, const struct build_id *id)
{
	if (id->size < 2)
		return -1;
	char digits[2 * ELF_MAX_BUILD_ID + 1];
	for (size_t i = 0; i < id->size; i++)
		snprintf(digits + 2 * i, 3, "%02x", id->bytes[i]);
	return try_path(search, (struct proof){.id = id}, DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
			digits, digits + 2);
}

/* The first two ways reach a file that has since been replaced on disk. */
static int open_module(struct search *search)
{
	struct proof proof = {.id = &search->id, .inode = search->module.inode};
	char name[64];
	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, search->first_mapping.start,
		 search->first_mapping.end);
	int fd = open_proven(search, proc_open(search->pid, name, O_PATH), proof);
	if (fd < 0)
		fd = open_proven(search, proc_open(search->pid, "exe", O_PATH), proof);
	if (fd < 0)
		fd = try_path(search, proof, "%s", search->path);
	/* A target that has called chroot has its modules outside its root. */
	if (fd < 0)
		fd = open_proven(search, open(search->path, O_PATH | O_CLOEXEC), proof);
	return fd;
}

/* A link section holds a name, a NUL and more. Returns the size of all that, or 0. */
static size_t read_link(int fd, const char *section, char contents[PATH_MAX])
{
	struct elf_file elf;
	if (fd < 0 || !elf_file_open(&elf, fd, 0))
		return 0;
	size_t size = elf_file_read_section(&elf, section, contents, PATH_MAX);
	return memchr(contents, '\0', size) ? size : 0;
}

static int open_debug(struct search *search)
{
	int fd = try_build_id(search, &search->id);
	if (fd >= 0)
		return fd;
	AUTO_CLOSE int module = open_module(search);
	char name[PATH_MAX];
	uint32_t checksum;
	size_t size = read_link(module, ".gnu_debuglink", name);
	if (size <= sizeof(checksum))
		return -1;
	memcpy(&checksum, name + size - sizeof(checksum), sizeof(checksum));
	struct proof proof = {.id = &search->id, .checksum = &checksum};
	/* A link with the module's own name means a file in one of the other places. */
	if (strcmp(name, strrchr(search->path, '/') + 1) != 0)
		fd = try_path(search, proof, "%s/%s", search->folder, name);
	if (fd < 0)
		fd = try_path(search, proof, "%s/.debug/%s", search->folder, name);
	if (fd < 0)
		fd = try_path(search, proof, DEBUG_FOLDER "%s/%s", search->folder, name);
	return fd;
}

static void copy_folder(char folder[PATH_MAX], const char *path)
{
	snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(path, '/') - path), path);
}

static int open_supplement(struct search *search)
{
	char name[PATH_MAX], folder[PATH_MAX];
	AUTO_CLOSE int holder = open_debug(search);
	copy_folder(folder, holder >= 0 ? search->found : search->path);
	if (holder < 0)
		holder = open_module(search);
	size_t size = read_link(holder, ".gnu_debugaltlink", name);
	struct build_id id = {.size = size ? size - strlen(name) - 1 : 0};
	if (!id.size || id.size > sizeof(id.bytes))
		return -1;
	memcpy(id.bytes, name + size - id.size, id.size);
	int fd = try_build_id(search, &id);
	if (fd < 0)
		fd = try_path(search, (struct proof){.id = &id}, "%s/%s",
			      name[0] == '/' ? "" : folder, name);
	return fd;
}

static int open_file(struct search *search, Wire__GetFile__Kind kind)
{
	switch (kind) {
	case WIRE__GET_FILE__KIND__MODULE:
		return open_module(search);
	case WIRE__GET_FILE__KIND__DEBUG:
		return open_debug(search);
	case WIRE__GET_FILE__KIND__SUPPLEMENT:
		return open_supplement(search);
	case WIRE__GET_FILE__KIND__PACKAGE:
		return try_path(search, (struct proof){.section = ".debug_cu_index"}, "%s.dwp",
				search->path);
	default:
		return -1;
	}
}

static bool find_module(struct search *search, target_addr start)
{
	struct maps maps;
	AUTO_CLOSE int memory = proc_open(search->pid, "mem", O_RDONLY);
	const struct area *first =
		maps_read(search->pid, false, &maps) ? maps_find(&maps, start) : NULL;
	if (!first || first->range.start != start || first->path[0] != '/' ||
	    !modules_describe(memory, &maps, first, &search->module))
		return false;
	search->first_mapping = first->range;
	search->id.size = search->module.build_id.len;
	memcpy(search->id.bytes, search->module.build_id.data, search->id.size);
	size_t length = strlen(first->path), suffix = strlen(DELETED);
	if (length > suffix && strcmp(first->path + length - suffix, DELETED) == 0)
		length -= suffix;
	snprintf(search->path, sizeof(search->path), "%.*s", (int)length, first->path);
	copy_folder(search->folder, search->path);
	return true;
}

static bool send_if_cached(struct channel *channel, int fd, const struct search *search,
			   const Wire__GetFile *request)
{
	if (!request->cached_size || (uint64_t)lseek(fd, 0, SEEK_END) != request->cached_size ||
	    (!search->id.size &&
	     (lseek(fd, 0, SEEK_SET) != 0 || !has_checksum(fd, request->cached_checksum))))
		return false;
	Wire__FilePart part = WIRE__FILE_PART__INIT;
	part.module_start = request->module_start;
	part.kind = request->kind;
	part.file_size = request->cached_size;
	part.is_cached = true;
	channel_send(channel, CHANNEL_REPLY(FILE_PART, file_part, &part), 0);
	return true;
}

static bool send_parts(struct channel *channel, int fd, const Wire__GetFile *request,
		       struct failure *failure)
{
	uint8_t *bytes = scratch_alloc(PART_SIZE);
	if (!bytes)
		return failure_no_memory(failure);
	Wire__FilePart part = WIRE__FILE_PART__INIT;
	part.module_start = request->module_start;
	part.kind = request->kind;
	part.file_size = (uint64_t)lseek(fd, 0, SEEK_END);
	for (; part.offset < part.file_size && !channel->broken; part.offset += part.size) {
		ssize_t got = pread(fd, bytes, MIN(PART_SIZE, part.file_size - part.offset),
				    (off_t)part.offset);
		if (got <= 0)
			return failure_set(failure, FAILURE_NO_SUCH_FILE,
					   "a module's file changed while it was read; try again");
		const void *payload = bytes;
		size_t size = part.size = (uint32_t)got;
		part.encoding = side_encode(request->encoding, &payload, &size);
		channel_send(channel, CHANNEL_REPLY(FILE_PART, file_part, &part), size);
		channel_send_bytes(channel, payload, size);
		side_attend();
	}
	return true;
}

bool files_send(struct channel *channel, pid_t pid, const Wire__GetFile *request,
		struct failure *failure)
{
	AUTO_CLOSE int root = proc_open(pid, "root", O_PATH);
	struct search search = {.pid = pid, .root = root};
	if (!find_module(&search, request->module_start))
		return failure_set(failure, FAILURE_NO_SUCH_FILE,
				   "no module is loaded at %#" PRIx64 " any more",
				   request->module_start);
	AUTO_CLOSE int fd = open_file(&search, request->kind);
	if (fd >= 0)
		return send_if_cached(channel, fd, &search, request) ||
		       send_parts(channel, fd, request, failure);
	if (request->kind == WIRE__GET_FILE__KIND__MODULE)
		return failure_set(
			failure, FAILURE_NO_SUCH_FILE,
			"%.250s is unreadable or was replaced; give the loaded version with --debug-dir",
			search.path);
	return failure_set(failure, FAILURE_NO_SUCH_FILE,
			   "%.250s has no such debug file beside the target; use --debug-dir",
			   search.path);
}
