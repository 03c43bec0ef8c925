#include "source/open.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/client.h"
#include "source/file/core_reader.h"
#include "source/file/snapshot_reader.h"
#include "source/link/local.h"
#include "source/link/remote.h"
#include "source/link/via.h"
#include "source/service.h"

struct route *route_find(const char *word, const struct source_options *options, GError **error)
{
	if (options->via)
		return via_route(word, options, error);
	struct stat status;
	bool exists = stat(word, &status) == 0;
	if (exists && S_ISSOCK(status.st_mode))
		return local_route_to_socket(word, options, error);
	if (strchr(word, '/')) {
		error_set(error, ERROR_FAILED, "cannot use %s: %s; give a process's id or name",
			  word, exists ? "it is not a stub's socket" : g_strerror(errno));
		return NULL;
	}
	struct process_id process;
	if (remote_is_address(word) &&
	    (options->psk_file || !processes_find(word, options->tree, &process, NULL)))
		return remote_route(word, options, error);
	return processes_find(word, options->tree, &process, error)
		       ? local_route_to_process(process, options)
		       : NULL;
}

struct source *source_open_target(const char *word, const struct source_options *options,
				  GError **error)
{
	if (service_is_cgroup(word, options))
		return service_open_cgroup(word, options, error);
	struct route *route = route_find(word, options, error);
	if (!route)
		return NULL;
	return options->tree ? service_open_tree(route, options, error)
			     : client_open(route, options, error);
}

static const char *explain_other_file(const uint8_t *start, size_t size)
{
	static const struct {
		const char *magic, *explanation;
	} kinds[] = {
		{ELFMAG, "is a program, not a core file; for its process, give the id"},
		{"\x04\x22\x4d\x18", "is compressed; unpack it with lz4 -d, or coredumpctl dump"},
		{"\xfd"
		 "7zXZ",
		 "is compressed; unpack it with xz -d, or coredumpctl dump"},
		{"\x1f\x8b", "is compressed; unpack it with gzip -d"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (size >= strlen(kinds[i].magic) &&
		    memcmp(start, kinds[i].magic, strlen(kinds[i].magic)) == 0)
			return kinds[i].explanation;
	return size ? "is neither a snapshot nor a core file; give one of those, or a process's id"
		    : "is empty; copy or save it again";
}

static struct source *open_file(const char *path, const struct source_options *options,
				GError **error)
{
	uint8_t start[32];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : pread(fd, start, sizeof(start), 0);
	if (size < 0)
		error_set_errno(error, "cannot read %s", path);
	else if (snapshot_reader_recognises(start, size))
		return snapshot_reader_open(fd, path, options, error);
	else if (core_reader_recognises(start, size))
		return core_reader_open(fd, path, options, error);
	else
		error_set(error, ERROR_FAILED, "the file %s %s", path,
			  explain_other_file(start, size));
	if (fd >= 0)
		close(fd);
	return NULL;
}

struct source *source_open(const char *word, const struct source_options *options, GError **error)
{
	if (!g_file_test(word, G_FILE_TEST_IS_REGULAR))
		return source_open_target(word, options, error);
	if (!options->tree)
		return open_file(word, options, error);
	error_set(error, ERROR_USAGE, "the file %s has one process; drop --tree", word);
	return NULL;
}
