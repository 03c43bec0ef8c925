#include "source/service.h"

#include <string.h>
#include <sys/epoll.h>

#include "source/client.h"
#include "source/kind.h"
#include "source/link/local.h"
#include "source/link/members.h"
#include "source/link/via.h"

struct service {
	struct source source;
	struct source_options first_options, member_options;
	struct members *members;
	struct source *first;        /* NULL for a cgroup, and once it has ended */
	struct source_ending ending; /* of the first */
	struct source_status status; /* of a member at the last sample, for want of a first */
	bool is_cgroup, has_ended, has_told_end;
};

static struct service *service_of(struct source *source)
{
	return (struct service *)source;
}

static GArray *list_members(struct service *service, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(GArray) list = members_list(service->members, service->source.cancel_fd, &cause);
	if (list && list->len)
		return g_steal_pointer(&list);
	service->has_ended = list ? !service->is_cgroup : error_is(cause, ERROR_TARGET_GONE);
	if (list && service->is_cgroup)
		error_set(error, ERROR_SKIPPED, "the cgroup has no process");
	else if (list)
		error_set(error, ERROR_TARGET_GONE,
			  "the target and all its descendants have ended");
	else if (error_is(cause, ERROR_LINK_LOST))
		error_set(error, ERROR_SKIPPED, "the processes could not be listed: %s",
			  cause->message);
	else
		g_propagate_error(error, g_steal_pointer(&cause));
	return NULL;
}

static bool is_still_there(struct service *service, struct process_id process)
{
	if (!service->member_options.via)
		return !processes_has_ended(process);
	g_autoptr(GArray) list = members_list(service->members, service->source.cancel_fd, NULL);
	for (guint i = 0; list && i < list->len; i++)
		if (g_array_index(list, struct process_stat, i).id.pid == process.pid)
			return true;
	return !list;
}

static struct source *open_member(struct service *service, struct process_id process,
				  GError **error)
{
	const struct source_options *options = &service->member_options;
	g_autofree char *pid = g_strdup_printf("%d", process.pid);
	struct route *route = options->via ? via_route(pid, options, error)
					   : local_route_to_process(process, options);
	return route ? client_open(route, options, error) : NULL;
}

static bool visit_member(struct service *service, struct process_id process, bool wants_status,
			 const struct process_visitor *visitor, GError **error)
{
	bool is_first = service->first && service->first->process.pid == (uint32_t)process.pid;
	OWNED(source) opened = is_first ? NULL : open_member(service, process, error);
	struct source *member = is_first ? service->first : opened;
	if (!member || (wants_status && !source_get_status(member, &service->status, error)))
		return false;
	module_store_fetch_from(member->store, member->kind->fetch, member);
	bool is_visited = visitor->visit(visitor->context, member, is_first, error);
	module_store_fetch_from(member->store, NULL, NULL);
	return is_visited;
}

/* A second try gets past an exec. One that has ended meanwhile gives ERROR_TARGET_GONE. */
static bool try_member(struct service *service, const struct process_stat *process,
		       bool wants_status, const struct process_visitor *visitor, GError **error)
{
	for (int tries = 1; !visit_member(service, process->id, wants_status, visitor, error);
	     tries++) {
		g_assert(*error);
		if (error_is(*error, ERROR_CANCELLED) || error_is(*error, ERROR_USAGE))
			return false;
		if (error_is(*error, ERROR_TARGET_GONE) || !is_still_there(service, process->id)) {
			(*error)->code = ERROR_TARGET_GONE;
			return false;
		}
		if (tries == 2) {
			struct source_process told = {process->id.pid,
						      .name = (char *)process->name};
			visitor->skip(visitor->context, &told, process->rss, *error);
			return false;
		}
		g_clear_error(error);
	}
	return true;
}

static bool each_process(struct source *source, const struct process_visitor *visitor,
			 GError **error)
{
	struct service *service = service_of(source);
	g_autoptr(GArray) list = list_members(service, error);
	if (!list)
		return false;
	g_autoptr(GError) first_failure = NULL;
	bool has_visited = false;
	FOR_EACH_IN (const struct process_stat, process, list) {
		g_autoptr(GError) cause = NULL;
		has_visited |= try_member(service, process, !has_visited && !service->first,
					  visitor, &cause);
		if (error_is(cause, ERROR_CANCELLED) || error_is(cause, ERROR_USAGE)) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		if (!first_failure && !error_is(cause, ERROR_TARGET_GONE))
			first_failure = g_steal_pointer(&cause);
	}
	if (!has_visited && first_failure)
		g_propagate_error(error, g_steal_pointer(&first_failure));
	else if (!has_visited)
		error_set(error, ERROR_SKIPPED, "each process ended before it could be counted");
	return has_visited;
}

static bool get_status(struct source *source, struct source_status *status, GError **error)
{
	struct service *service = service_of(source);
	struct source_status told = service->status;
	told.monotonic_ns = 0;
	if (service->first && !source_get_status(service->first, &told, error))
		return false;
	*status = (struct source_status){0, told.monotonic_ns, told.memory_limit, told.headroom, 0,
					 0};
	return true;
}

static void take_name(struct service *service, const struct source_process *process)
{
	source_process_release(&service->source.process);
	service->source.process = source_process_copy(process);
	service->source.process.is_service = true;
}

/* The first process's end is told only once all the others have ended too. */
static bool next_event(struct source *source, struct source_event *event, GError **error)
{
	struct service *service = service_of(source);
	if (service->first && source_next_event(service->first, event, error)) {
		take_name(service, &service->first->process);
		if (event->kind != SOURCE_ENDED)
			return true;
		service->ending = event->ending;
		g_free(event->label);
		epoll_ctl(source->event_fd, EPOLL_CTL_DEL, service->first->event_fd, NULL);
		g_clear_pointer(&service->first, source_destroy);
		g_autoptr(GArray) left G_GNUC_UNUSED = list_members(service, NULL);
	}
	if (service->first || !service->has_ended || service->has_told_end)
		return false;
	*event = (struct source_event){SOURCE_ENDED, .ending = service->ending};
	return service->has_told_end = true;
}

static GByteArray *take_spans(struct source *source)
{
	return service_of(source)->first ? source_take_spans(service_of(source)->first) : NULL;
}

static void proceed(struct source *source, uint64_t ticket)
{
	if (service_of(source)->first)
		source_proceed(service_of(source)->first, ticket);
}

static bool reconnect(struct source *source, GError **error)
{
	g_autoptr(GError) cause = NULL;
	if (!service_of(source)->first || source_reconnect(service_of(source)->first, &cause) ||
	    error_is(cause, ERROR_TARGET_GONE))
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

static void release(struct source *source)
{
	g_clear_pointer(&service_of(source)->first, source_destroy);
	g_clear_pointer(&service_of(source)->members, members_destroy);
}

static struct source *create(const struct source_options *options)
{
	static const struct source_kind kind = {
		.release = release,
		.get_status = get_status,
		.next_event = next_event,
		.take_spans = take_spans,
		.proceed = proceed,
		.reconnect = reconnect,
		.each_process = each_process,
	};
	struct service *service = g_new0(struct service, 1);
	source_init(&service->source, &kind, options);
	service->source.event_fd = epoll_create1(EPOLL_CLOEXEC);
	service->first_options = *options;
	service->first_options.service = &service->source;
	service->member_options = service->first_options;
	service->member_options.wants_spans = false;
	return &service->source;
}

bool service_is_cgroup(const char *word, const struct source_options *options)
{
	g_autofree char *sign = g_build_filename(word, "cgroup.procs", NULL);
	return options->via ? word[0] == '/' : g_file_test(sign, G_FILE_TEST_EXISTS);
}

struct source *service_open_cgroup(const char *folder, const struct source_options *options,
				   GError **error)
{
	OWNED(source) source = create(options);
	struct service *service = service_of(source);
	service->is_cgroup = true;
	service->members = members_create(folder, 0, options);
	g_autofree char *name = g_path_get_basename(folder);
	take_name(service, &(struct source_process){.name = name, .is_live = true});
	g_autoptr(GArray) list = list_members(service, error);
	return list ? g_steal_pointer(&source) : NULL;
}

struct source *service_open_tree(struct route *route, const struct source_options *options,
				 GError **error)
{
	if (!route->process.pid && !options->via) {
		route_destroy(route);
		error_set(
			error, ERROR_USAGE,
			"--tree needs a process of this host, or --via; a relay or a socket has only one");
		return NULL;
	}
	OWNED(source) source = create(options);
	struct service *service = service_of(source);
	service->first = client_open(route, &service->first_options, error);
	if (!service->first)
		return NULL;
	epoll_ctl(source->event_fd, EPOLL_CTL_ADD, service->first->event_fd,
		  &(struct epoll_event){.events = EPOLLIN});
	take_name(service, &service->first->process);
	service->members = members_create(NULL, (pid_t)source->process.pid, options);
	return g_steal_pointer(&source);
}
