#include "source/source.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "source/kind.h"
#include "source/loaded_file.h"

enum {
	MAX_FILES_TOLD_OF = 4
};

void source_init(struct source *source, const struct source_kind *kind,
		 const struct source_options *options)
{
	*source = (struct source){
		.kind = kind,
		.options = options,
		.store = options->service
				 ? options->service->store
				 : module_store_create(kind->fetch, source, options->debug_paths),
		.modules = modules_create(),
		.cancel_fd = options->service
				     ? fcntl(options->service->cancel_fd, F_DUPFD_CLOEXEC, 0)
				     : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.event_fd = -1,
	};
}

void source_keep_start(struct source *source, struct replies *replies)
{
	replies_free(source->capture_start);
	source->capture_start = replies_keep(replies);
}

void source_destroy(struct source *source)
{
	source->kind->release(source);
	replies_free(source->capture_start);
	g_ptr_array_unref(source->modules);
	if (!source->options->service)
		module_store_destroy(source->store);
	source_process_release(&source->process);
	close(source->cancel_fd);
	if (source->event_fd >= 0)
		close(source->event_fd);
	g_free(source);
}

const struct source_process *source_process(const struct source *source)
{
	return &source->process;
}

uint64_t source_received(const struct source *source)
{
	return source->received;
}

bool source_each_process(struct source *source, const struct process_visitor *visitor,
			 GError **error)
{
	return source->kind->each_process ? source->kind->each_process(source, visitor, error)
					  : visitor->visit(visitor->context, source, true, error);
}

static bool load_files(struct source *source, GPtrArray *modules, GError **error)
{
	FOR_EACH_POINTER (struct module, module, modules) {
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
		if (module->file && !loaded_file_is_rebuilt(module))
			continue;
		g_ptr_array_add(
			image->advice,
			g_strdup_printf(
				"%s (build-id %s) %s", module->path, module->build_id ?: "none",
				module->file
					? "was replaced or cannot be opened, so it was read from the process's memory, which has only its exported symbols; root can still read the whole file"
					: "is missing or of another build, so its symbols and types are unknown"));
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
