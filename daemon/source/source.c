#include "source/source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "source/client.h"
#include "source/core_reader.h"
#include "source/kind.h"
#include "source/snapshot_reader.h"

enum {
	MAX_FILES_TOLD_OF = 4
};

void source_init(struct source *source, const struct source_kind *kind,
		 const struct source_options *options)
{
	*source = (struct source){
		.kind = kind,
		.options = options,
		.store = module_store_create(kind->fetch, source, options->debug_paths),
		.modules = modules_create(),
		.cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.event_fd = -1,
	};
}

void source_keep_start(struct source *source, struct replies *replies)
{
	replies_free(source->capture_start);
	source->capture_start = replies_keep(replies);
}

struct source *source_open_target(const char *word, const struct source_options *options,
				  GError **error)
{
	struct route *route = route_find(word, options, error);
	return route ? client_open(route, options, error) : NULL;
}

static const char *explain_other_file(const uint8_t *start, size_t size)
{
	static const struct {
		const char *magic, *explanation;
	} kinds[] = {
		{ELFMAG, "is a program, not a core file; for its process, give the id"},
		{"\x28\xb5\x2f\xfd", "is compressed; unpack it with zstd -d, or coredumpctl dump"},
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
	return g_file_test(word, G_FILE_TEST_IS_REGULAR) ? open_file(word, options, error)
							 : source_open_target(word, options, error);
}

void source_destroy(struct source *source)
{
	source->kind->release(source);
	replies_free(source->capture_start);
	g_ptr_array_unref(source->modules);
	module_store_destroy(source->store);
	g_free(source->process.name);
	g_free(source->process.host);
	g_strfreev(source->process.command);
	close(source->cancel_fd);
	if (source->event_fd >= 0)
		close(source->event_fd);
	g_free(source);
}

const struct source_process *source_process(const struct source *source)
{
	return &source->process;
}

static bool load_files(struct source *source, GPtrArray *modules, GError **error)
{
	for (size_t i = 0; i < modules->len; i++) {
		struct module *module = modules->pdata[i];
		module_store_load(source->store, module);
		if (!module->file && source->kind->can_do_without &&
		    !source->kind->can_do_without(source, module, error))
			return false;
	}
	return true;
}

static void tell_of_missing_files(struct image *image)
{
	for (size_t i = 0, told = 0; i < image->modules->len && told < MAX_FILES_TOLD_OF; i++) {
		const struct module *module = modules_at(image->modules, i);
		if (module->file)
			continue;
		g_ptr_array_add(
			image->advice,
			g_strdup_printf(
				"%s (build-id %s) is missing or of another build, so its symbols and types are unknown",
				module->path, module->build_id ?: "none"));
		told++;
	}
}

const GPtrArray *source_modules(struct source *source, GError **error)
{
	g_ptr_array_set_size(source->modules, 0);
	bool listed = source->kind->list_modules(source, source->modules, error) &&
		      load_files(source, source->modules, error);
	return listed ? source->modules : NULL;
}

bool source_capture(struct source *source, const struct plan *plan, uint64_t ticket,
		    struct image *image, GError **error)
{
	if (!source->kind->capture(source, plan, ticket, image, error) ||
	    !load_files(source, image->modules, error))
		return false;
	tell_of_missing_files(image);
	image_seal(image);
	return true;
}

bool source_get_status(struct source *source, struct source_status *status, GError **error)
{
	*status = (struct source_status){.rss = source->rss};
	return !source->kind->get_status || source->kind->get_status(source, status, error);
}

bool source_peek(struct source *source, target_addr address, void *into, size_t size)
{
	return source->kind->peek && source->kind->peek(source, address, into, size);
}

GByteArray *source_take_spans(struct source *source)
{
	return source->kind->take_spans ? source->kind->take_spans(source) : NULL;
}

int source_event_fd(const struct source *source)
{
	return source->event_fd;
}

bool source_next_event(struct source *source, struct source_event *event, GError **error)
{
	return source->kind->next_event && source->kind->next_event(source, event, error);
}

void source_proceed(struct source *source, uint64_t ticket)
{
	if (source->kind->proceed)
		source->kind->proceed(source, ticket);
}

bool source_reconnect(struct source *source, GError **error)
{
	return !source->kind->reconnect || source->kind->reconnect(source, error);
}

void source_cancel(struct source *source)
{
	eventfd_write(source->cancel_fd, 1);
}
