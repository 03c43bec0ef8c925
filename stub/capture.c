#include "stub/capture.h"

#include <errno.h>
#include <fcntl.h>

#include "stub/describe.h"
#include "stub/direct_io.h"
#include "stub/epoll_sets.h"
#include "stub/method.h"
#include "stub/modules.h"
#include "stub/moment.h"
#include "stub/pagemap.h"
#include "stub/proc.h"
#include "stub/refusal.h"
#include "stub/stream.h"
#include "stub/unprotect.h"

#define DEFAULT_CEILING (250 * MILLISECONDS)
#define LONGEST_CEILING (3600 * SECONDS)
#define LEAST_EXIT_CEILING (5 * SECONDS)

enum {
	MAX_TRIES = 6 /* a stub inside, serving other daemons, can spoil several in a row */
};

struct capture {
	const Wire__Capture *request;
	pid_t pid;
	pid_t live_thread;       /* through which /proc shows the target's memory */
	target_addr first_stack; /* at the survey */
	struct view target, forked;
	bool needs_details;
	struct maps survey; /* before the pause */
	struct maps maps;   /* at the pause */
	struct method method;
	struct pause pause;
	struct child child;
	struct guard guard;
	uint64_t mapped_at_fork;
	struct fault_count resumed;
	struct pages copied; /* in the pause, beside a fork */
	struct pages pages;
	struct epoll_sets epoll_sets;
	bool is_exit;     /* the process will never run again, so it is read where it is */
	bool has_changed; /* since the survey, in a way that another try will get past */
	Wire__CaptureStart start;
};

static bool open_view(pid_t pid, struct view *view)
{
	view->memory = proc_open(pid, "mem", O_RDONLY);
	view->pagemap = view->memory < 0 ? -1 : proc_open(pid, "pagemap", O_RDONLY);
	return view->pagemap >= 0;
}

static void close_view(struct view *view)
{
	descriptor_close(&view->memory);
	descriptor_close(&view->pagemap);
}

static bool fail_changed(struct capture *capture, struct failure *failure)
{
	capture->has_changed = true;
	if (!proc_live_thread(capture->pid))
		return refusal_explain(capture->pid, capture->pid, ESRCH, failure);
	return failure_set(failure, FAILURE_SKIPPED,
			   "the target's mappings kept changing as it was paused; try again");
}

/* All that is slow and can be done while the target runs. */
static bool survey(struct capture *capture, struct failure *failure)
{
	pid_t tid = capture->live_thread = proc_live_thread(capture->pid);
	capture->first_stack = proc_stat_field(tid, PROC_STAT_START_STACK);
	if (!tid || !open_view(tid, &capture->target) || !maps_read(tid, true, &capture->survey)) {
		capture->has_changed = errno == ESRCH || errno == ENOENT;
		return refusal_explain(capture->pid, tid, errno, failure);
	}
	if (!epoll_sets_find(&capture->epoll_sets, tid))
		return failure_no_memory(failure);
	capture->needs_details = !pagemap_can_scan(capture->target.pagemap);
	capture->guard.limits = &capture->method.limits;
	capture->pages = (struct pages){
		.target = capture->target, .survey = &capture->survey, .guard = &capture->guard};
	capture->copied = capture->pages;

	uint64_t ceiling = capture->request->max_pause_ns;
	ceiling = ceiling ? MIN(ceiling, LONGEST_CEILING) : DEFAULT_CEILING;
	capture->is_exit = tracer_news()->is_exiting;
	const struct paused_thread *own = side_own_thread();
	capture->pause = (struct pause){
		.pid = capture->pid,
		.spared = own ? own->tid : 0,
		.plan = capture->request->plan,
		.survey = &capture->survey,
		.memory = capture->target.memory,
		.ceiling = capture->is_exit ? MAX(ceiling, LEAST_EXIT_CEILING) : ceiling,
	};
	struct method *method = &capture->method;
	*method = (struct method){.wish = capture->request->method,
				  .ceiling = ceiling,
				  .order = {.pid = capture->pid, .survey = &capture->survey}};
	if (capture->is_exit)
		return true;
	if (!method_choose(method, failure))
		return false;
	const char *obstacle = method->forks ? direct_io_obstacle(&method->order) : NULL;
	if (obstacle && !method_fall_back(method, obstacle, failure))
		return false;
	if (capture->request->max_bytes && method->copy_bytes > capture->request->max_bytes)
		return failure_set(
			failure, FAILURE_SKIPPED,
			"the image would take %lu MiB, and heapcensus has room for %lu MiB; give it more memory, or run it on another machine with --via",
			method->copy_bytes / MIB, capture->request->max_bytes / MIB);
	uint64_t bytes = method_bytes_to_copy(method);
	return pages_reserve(method->forks ? &capture->copied : &capture->pages,
			     bytes + bytes / 64) ||
	       failure_no_memory(failure);
}

static bool fail_to_copy(struct capture *capture, struct failure *failure)
{
	if (clock_now() > capture->pause.deadline)
		return method_fail_slow_copy(&capture->method, failure);
	return errno == ENOMEM ? failure_no_memory(failure) : fail_changed(capture, failure);
}

static bool take_by_copy(struct capture *capture, struct failure *failure)
{
	struct pages *pages = &capture->pages;
	pages->deadline = capture->is_exit ? UINT64_MAX : capture->pause.deadline;
	if (!maps_read(capture->pause.threads.items[0].tid, capture->needs_details, &capture->maps))
		return fail_to_copy(capture, failure);
	FOR_EACH (area, &capture->maps.areas)
		if (!method_is_ours(area) && !pages_add(pages, area, capture->target))
			return fail_to_copy(capture, failure);
	return capture->is_exit || pages_copy(pages) || fail_to_copy(capture, failure);
}

static bool copy_what_a_child_lacks(struct capture *capture)
{
	capture->copied.deadline = capture->pause.deadline;
	FOR_EACH (area, &capture->survey.areas) {
		if (!method_copies_beside_fork(&capture->method, area))
			continue;
		struct area as_now = *area;
		as_now.details.known = false;
		if (!pages_add(&capture->copied, &as_now, capture->target))
			return false;
	}
	return pages_copy(&capture->copied);
}

static bool take_by_fork(struct capture *capture, struct failure *failure)
{
	if (!copy_what_a_child_lacks(capture))
		return fail_to_copy(capture, failure);
	uint64_t mapped = proc_sizes(capture->pause.threads.items[0].tid).mapped;
	if (!mapped)
		return fail_changed(capture, failure);
	capture->mapped_at_fork = mapped - (side_is_inside ? scratch_mapped_bytes() : 0);
	uint64_t began = clock_now();
	const struct fork_order *order = &capture->method.order;
	const char *obstacle =
		direct_io_late_obstacle(order, capture->pause.threads.items[0].tid, mapped)
			?: side_fork(order, &capture->pause, &capture->child);
	if (!obstacle) {
		method_note_fork(&capture->method, clock_now() - began);
		return true;
	}
	/* A target that is stopped anyway loses nothing by a long pause. */
	if (capture->pause.job_stopped) {
		capture->method.ceiling = MAX(capture->method.ceiling, LEAST_EXIT_CEILING);
		capture->pause.deadline = capture->pause.began + capture->method.ceiling;
		obstacle = NULL;
	}
	return method_fall_back(&capture->method, obstacle, failure) &&
	       take_by_copy(capture, failure);
}

/*
 * After an exec, the memory that was opened for the survey reads as empty, unless another process
 * shares it. Then the stack's new, random place tells.
 */
static bool is_as_surveyed(const struct capture *capture)
{
	char byte;
	return pread(capture->target.memory, &byte, 1, 0) != 0 &&
	       proc_stat_field(capture->pause.threads.items[0].tid, PROC_STAT_START_STACK) ==
		       capture->first_stack &&
	       capture->is_exit == tracer_news()->is_exiting;
}

static bool take_in_pause(struct capture *capture, struct failure *failure)
{
	capture->start.monotonic_ns = clock_now();
	capture->start.realtime_ns = clock_read(CLOCK_REALTIME);
	if (!is_as_surveyed(capture))
		return fail_changed(capture, failure);
	if (!side_describe(&capture->start) ||
	    !epoll_sets_read_in_pause(&capture->epoll_sets, capture->pause.threads.items[0].tid))
		return failure_no_memory(failure);
	capture->pages.left_out = capture->copied.left_out = capture->start.stub_memory;
	capture->pages.left_out_count = capture->copied.left_out_count =
		capture->start.n_stub_memory;
	return capture->method.forks ? take_by_fork(capture, failure)
				     : take_by_copy(capture, failure);
}

/* Merges the child's mappings with those that were copied. False if the two do not fit together. */
static bool list_pages_of_child(struct capture *capture)
{
	struct pages *pages = &capture->pages;
	const struct pages *copied = &capture->copied;
	pages->deadline = UINT64_MAX;
	size_t next = 0;
	target_addr reached = 0;
	uint64_t mapped = 0;
	for (size_t i = 0;;) {
		const struct area *area =
			i < capture->maps.areas.count ? &capture->maps.areas.items[i] : NULL;
		const struct region *region =
			next < copied->regions.count ? &copied->regions.items[next] : NULL;
		if (!area && !region)
			break;
		bool takes_copy =
			region && (!area || region->area.range.start <= area->range.start);
		struct range range = takes_copy ? region->area.range : area->range;
		if (range.start < reached ||
		    !(takes_copy ? pages_adopt(pages, copied, region)
				 : pages_add(pages, area, capture->forked)))
			return false;
		next += takes_copy;
		i += area && area->range.start == range.start && area->range.end == range.end;
		reached = range.end;
		mapped += range_size(range);
	}
	/* Otherwise a mapping has been kept from forks since the survey, and is in neither list. */
	return mapped >= capture->mapped_at_fork;
}

static bool read_child(struct capture *capture, struct failure *failure)
{
	pid_t pid = capture->guard.child = capture->child.pid;
	/* If memory does run out, the child is the one to go. */
	AUTO_CLOSE int score = proc_open(pid, "oom_score_adj", O_WRONLY);
	(void)!write(score, "1000", 4);
	if (!side_set_up_child(&capture->child) || !open_view(pid, &capture->forked) ||
	    !maps_read(pid, capture->needs_details, &capture->maps) ||
	    !list_pages_of_child(capture))
		return capture->guard.has_struck ? guard_explain(failure)
						 : fail_changed(capture, failure);
	return true;
}

static bool take(struct capture *capture, struct failure *failure)
{
	if (!survey(capture, failure))
		return false;
	const Wire__Plan *plan = capture->request->plan;
	capture->pause.borrows_first_thread = capture->method.forks && !side_is_inside;
	if (capture->method.forks && !(plan && plan->moment))
		side_await_fork(&capture->method.order);
	if (!moment_pause(&capture->pause, capture->method.headroom.bytes, failure)) {
		capture->has_changed = !is_as_surveyed(capture);
		return false;
	}
	bool taken = take_in_pause(capture, failure);
	pause_end(&capture->pause);
	capture->resumed = unprotect_count_faults(capture->live_thread);
	if (taken && !epoll_sets_read_after_pause(&capture->epoll_sets, capture->live_thread))
		return failure_no_memory(failure);
	return taken && (!capture->method.forks || read_child(capture, failure));
}

static bool send(struct capture *capture, struct channel *channel, struct failure *failure)
{
	bool forked = capture->method.forks;
	struct stream stream = {
		.channel = channel,
		.request = capture->request,
		.memory = forked ? capture->forked.memory : capture->target.memory,
		.child = forked ? &capture->child : NULL,
		.guard = &capture->guard,
	};
	Wire__CaptureStart *start = &capture->start;
	Wire__ModuleList modules;
	if (!describe_threads(&capture->pause, start) ||
	    !epoll_sets_describe(&capture->epoll_sets, start) ||
	    !describe_mappings(&capture->pages, start) ||
	    !modules_list(forked ? capture->child.pid : capture->live_thread, stream.memory,
			  &capture->maps, &modules))
		return failure_no_memory(failure);
	/* The modules of a copy are read from the target, which must not have left them by then. */
	if (!forked && !capture->is_exit && !is_as_surveyed(capture))
		return fail_changed(capture, failure);
	side_image_taken(capture->request->ticket);
	start->n_modules = modules.n_modules;
	start->modules = modules.modules;
	start->method = forked ? WIRE__METHOD__FORK : WIRE__METHOD__COPY;
	start->pause_ns = capture->pause.duration;
	char *advice = capture->is_exit ? NULL : method_advice(&capture->method);
	start->advice = &advice;
	start->n_advice = advice ? 1 : 0;
	channel_send(channel, CHANNEL_REPLY(CAPTURE_START, capture_start, start), 0);
	start->advice = NULL;
	return stream_send(&stream, &capture->pages, failure);
}

bool capture_serve(struct channel *channel, pid_t pid, const Wire__Capture *request,
		   struct failure *failure)
{
	for (int tries = 1;; tries++) {
		struct capture capture = {.request = request,
					  .pid = pid,
					  .target = {-1, -1},
					  .forked = {-1, -1},
					  .child = {0, -1},
					  .start = WIRE__CAPTURE_START__INIT};
		bool sent = take(&capture, failure) && send(&capture, channel, failure);
		close_view(&capture.forked);
		if (capture.child.pid > 0) {
			side_end_child(&capture.method.order, &capture.child);
			if (sent)
				unprotect_heaps(capture.live_thread, capture.target, request->plan,
						capture.resumed);
		}
		close_view(&capture.target);
		if (sent || !capture.has_changed || tries == MAX_TRIES)
			return sent;
		side_attend();
	}
}
