#include "source/source.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "source/client.h"
#include "source/kind.h"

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

struct source *source_open(const char *word, const struct source_options *options, GError **error)
{
	struct route *route = route_find(word, options, error);
	return route ? client_open(route, options, error) : NULL;
}

void source_destroy(struct source *source)
{
	source->kind->release(source);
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

/* A file that is missing only because the link broke would make the sample wrongly partial. */
static bool load_files(struct source *source, GPtrArray *modules, GError **error)
{
	bool have_all = true;
	for (size_t i = 0; i < modules->len; i++) {
		struct module *module = modules->pdata[i];
		module_store_load(source->store, module);
		have_all = have_all && module->file;
	}
	return have_all || !source->kind->check_link || source->kind->check_link(source, error);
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
	image_seal(image);
	return true;
}

bool source_get_status(struct source *source, struct source_status *status, GError **error)
{
	*status = (struct source_status){.rss = source->rss};
	return !source->kind->get_status || source->kind->get_status(source, status, error);
}

int source_event_fd(const struct source *source)
{
	return source->event_fd;
}

bool source_next_event(struct source *source, struct source_event *event, GError **error)
{
	return source->kind->next_event && source->kind->next_event(source, event, error);
}

bool source_reconnect(struct source *source, GError **error)
{
	return !source->kind->reconnect || source->kind->reconnect(source, error);
}

void source_cancel(struct source *source)
{
	eventfd_write(source->cancel_fd, 1);
}
