#include "run/loop.h"

#include <event2/thread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/room.h"
#include "report/text/message.h"
#include "report/text/progress.h"
#include "report/text/text.h"
#include "run/launcher.h"
#include "run/schedule.h"
#include "run/worker.h"

#define LONGEST_RECONNECT_DELAY_NS (30 * NS_PER_SECOND)
#define LONGEST_FOLLOW_DELAY_NS NS_PER_SECOND
#define STATUS_SIGNALLED 128 /* plus its number, as in a shell */
#define TICK_NS (100 * NS_PER_MS)
#define LAUNCHER_CHECK_NS (500 * NS_PER_MS)

struct loop {
	const struct run_options *options;
	struct sampler *sampler; /* with its recorder, the worker's while that is busy */
	struct live_view *view;
	pid_t child;

	struct event_base *base;
	GPtrArray *events; /* those that last as long as the loop */
	struct event *alarm, *input;
	struct worker *worker;

	struct schedule schedule;
	struct sample_request *request; /* being served */
	bool has_input, child_ended;
	enum sampler_state known_state;
	uint64_t interrupted_at;
	struct ending ending;
};

static uint64_t elapsed(const struct loop *loop)
{
	return recorder_elapsed_ns(loop->sampler->recorder);
}

static struct timeval to_timeval(uint64_t ns)
{
	uint64_t us = (ns + NS_PER_US - 1) / NS_PER_US;
	return (struct timeval){(time_t)(us / G_USEC_PER_SEC), (suseconds_t)(us % G_USEC_PER_SEC)};
}

static void describe_wait(const struct loop *loop, GString *text)
{
	uint64_t now = elapsed(loop), due = loop->schedule.sample_due;
	if (loop->known_state == SAMPLER_LINK_LOST)
		g_string_append(text, "the link is lost; trying to reconnect");
	else if (loop->known_state == SAMPLER_TARGET_ENDED)
		g_string_append(text, "waiting for the target to start again");
	else if (due == SCHEDULE_NEVER)
		g_string_append(text, "waiting for the program or the page to ask for a sample");
	else if (loop->options->interval_ns < 2 * NS_PER_SECOND)
		g_string_printf(text, "a sample every %s",
				text_duration(loop->options->interval_ns).text);
	else
		g_string_printf(
			text, "next sample in %s",
			text_duration((MAX(due, now) - now) / NS_PER_SECOND * NS_PER_SECOND +
				      NS_PER_SECOND)
				.text);
	g_string_append(text, "; Ctrl-C ends the run");
}

static void draw(struct loop *loop)
{
	g_autoptr(GString) status = g_string_new(NULL);
	if (!loop->request || !progress_describe(loop->sampler->progress, status))
		describe_wait(loop, status);
	live_view_draw(loop->view,
		       worker_is_busy(loop->worker) ? NULL
						    : recorder_history(loop->sampler->recorder),
		       status->str);
}

static void sample_job(void *context)
{
	struct loop *loop = context;
	sampler_take(loop->sampler, loop->request);
}

static void events_job(void *context)
{
	sampler_read_events(((struct loop *)context)->sampler);
}

static void recover_job(void *context)
{
	sampler_recover(((struct loop *)context)->sampler);
}

/* The program comes first, since it is waiting. */
static struct sample_request *next_request(struct loop *loop)
{
	struct sampler *sampler = loop->sampler;
	if (sampler->state == SAMPLER_TARGET_ENDED)
		return NULL;
	if (!g_queue_is_empty(&sampler->requests))
		return g_queue_pop_head(&sampler->requests);
	char *wish = g_async_queue_try_pop(sampler->recorder->wishes);
	bool is_due = elapsed(loop) >= loop->schedule.sample_due;
	if (!wish && !is_due)
		return NULL;
	if (is_due)
		schedule_start_sample(&loop->schedule, elapsed(loop));
	if (wish && !*wish)
		g_clear_pointer(&wish, g_free);
	struct sample_request request = {.holders_of = wish};
	return g_memdup2(&request, sizeof(request));
}

static struct ending find_ending(const struct loop *loop)
{
	const struct sampler *sampler = loop->sampler;
	bool has_ended = sampler->state == SAMPLER_TARGET_ENDED && !sampler->has_more_events;
	if (sampler->state == SAMPLER_FAILED)
		return (struct ending){ENDING_ERROR, .error = sampler->trouble};
	if (sampler->recorder->attempts >= loop->options->count)
		return (struct ending){.cause = ENDING_COUNT};
	if ((has_ended && !loop->options->follow) ||
	    (loop->child_ended && !loop->has_input && !sampler->has_more_events))
		return (struct ending){ENDING_TARGET, .target = sampler->ending};
	if (elapsed(loop) >= loop->options->duration_ns && loop->schedule.sample_due)
		return (struct ending){.cause = ENDING_DURATION};
	return (struct ending){.cause = ENDING_NONE};
}

static void wind_down(struct loop *loop)
{
	if (!loop->child || loop->child_ended) {
		event_base_loopbreak(loop->base);
	} else if (loop->sampler->source) {
		sampler_stop(loop->sampler);
		g_autofree char *why = ending_text(&loop->ending);
		if (loop->ending.cause != ENDING_TARGET)
			message_say("%s (the command runs on, unwatched)", why);
	}
}

static void wait_for_work(struct loop *loop)
{
	const struct sampler *sampler = loop->sampler;
	uint64_t due = loop->options->duration_ns, now = elapsed(loop);
	if (sampler->state != SAMPLER_TARGET_ENDED)
		due = MIN(due, loop->schedule.sample_due);
	if (sampler->state != SAMPLER_CONNECTED) {
		due = MIN(due, loop->schedule.retry_due);
	} else {
		event_assign(loop->input, loop->base, source_event_fd(sampler->source), EV_READ,
			     event_get_callback(loop->input), loop);
		event_add(loop->input, NULL);
	}
	struct timeval delay = to_timeval(MAX(due, now) - now);
	if (due != SCHEDULE_NEVER)
		event_add(loop->alarm, &delay);
}

/* Decides what comes next, whenever anything has happened. */
static void advance(struct loop *loop)
{
	struct sampler *sampler = loop->sampler;
	if (worker_is_busy(loop->worker))
		return;
	event_del(loop->input);
	event_del(loop->alarm);
	if (!loop->ending.cause)
		loop->ending = find_ending(loop);

	if (loop->ending.cause) {
		wind_down(loop);
	} else if (!loop->child_ended && (loop->request = next_request(loop))) {
		progress_restart(sampler->progress);
		worker_start(loop->worker, sample_job);
	} else if (loop->has_input || sampler->has_more_events) {
		loop->has_input = false;
		worker_start(loop->worker, events_job);
	} else if (sampler->state != SAMPLER_CONNECTED &&
		   elapsed(loop) >= loop->schedule.retry_due) {
		loop->schedule.retry_due = 0;
		worker_start(loop->worker, recover_job);
	} else {
		wait_for_work(loop);
	}
}

static void show_sample(struct loop *loop)
{
	const struct sampler *sampler = loop->sampler;
	const struct sample *sample = &sampler->sample;
	if (!sample->number)
		return;
	/* Only a sample shows that a link is good: one that breaks at once keeps backing off. */
	if (sample->status != SAMPLE_SKIPPED)
		loop->schedule.retry_delay_ns = 0;
	live_view_add_sample(loop->view, source_process(sampler->source), sample,
			     recorder_history(sampler->recorder));
	if (loop->options->interval_ns && sample->census_ns > loop->options->interval_ns)
		message_say_once("a census took %s, which is longer than the interval, so the next "
				 "is delayed; a longer --interval leaves the machine more time",
				 text_duration(sample->census_ns).text);
}

static void note_state(struct loop *loop)
{
	struct sampler *sampler = loop->sampler;
	bool has_ended = sampler->state == SAMPLER_TARGET_ENDED;
	if (sampler->state != loop->known_state) {
		loop->schedule.retry_due = 0;
		if (loop->known_state == SAMPLER_TARGET_ENDED)
			loop->schedule.sample_due = elapsed(loop);
		if (has_ended && loop->options->follow) {
			g_autofree char *how = ending_text(
				&(struct ending){ENDING_TARGET, .target = sampler->ending});
			message_say("%s; waiting for it to start again", how);
			recorder_add_mark(sampler->recorder, elapsed(loop), how);
		}
	}
	loop->known_state = sampler->state;
	if (sampler->state != SAMPLER_CONNECTED && !loop->schedule.retry_due)
		schedule_back_off(&loop->schedule, elapsed(loop),
				  has_ended ? LONGEST_FOLLOW_DELAY_NS : LONGEST_RECONNECT_DELAY_NS);
}

static void on_job_done(void *context)
{
	struct loop *loop = context;
	if (loop->request)
		show_sample(loop);
	g_clear_pointer(&loop->request, sample_request_destroy);
	note_state(loop);
	draw(loop);
	advance(loop);
}

static void on_alarm(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *loop)
{
	advance(loop);
}

static void on_input(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *loop)
{
	((struct loop *)loop)->has_input = true;
	advance(loop);
}

static void on_wish(evutil_socket_t fd, short what G_GNUC_UNUSED, void *loop)
{
	eventfd_read(fd, &(eventfd_t){0});
	advance(loop);
}

static void on_tick(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *loop)
{
	draw(loop);
}

/* The shell has written below the panel since Ctrl-Z. */
static void on_resume(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *loop)
{
	message_keep_panel();
	draw(loop);
}

static void on_launcher_check(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED,
			      void *context)
{
	const struct loop *loop = context;
	struct source_status status = {0};
	room_taken_by(loop->child, &status.own_bytes, &status.descendants_bytes);
	launcher_advise(&(struct source_process){.name = (char *)loop->options->target}, &status,
			"run", NULL);
}

static void on_interrupt(evutil_socket_t signal, short what G_GNUC_UNUSED, void *context)
{
	struct loop *loop = context;
	/* Signals often come in pairs, to a process and to its group; a person takes longer. */
	if (loop->interrupted_at && elapsed(loop) - loop->interrupted_at > NS_PER_SECOND)
		_exit(STATUS_SIGNALLED + signal);
	loop->interrupted_at = loop->interrupted_at ?: elapsed(loop);
	loop->ending.cause = loop->ending.cause ?: ENDING_INTERRUPTED;
	sampler_cancel(loop->sampler);
	advance(loop);
}

/* The child is left a zombie, so that its id stays its own while signals may be passed on. */
static void on_child(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
	struct loop *loop = context;
	siginfo_t info = {0};
	if (waitid(P_PID, (id_t)loop->child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
	    info.si_pid)
		loop->child_ended = loop->has_input = true;
	advance(loop);
}

static void watch(struct loop *loop, evutil_socket_t fd, short what, event_callback_fn callback,
		  uint64_t period_ns)
{
	struct timeval period = to_timeval(period_ns);
	struct event *event = event_new(loop->base, fd, (short)(what | EV_PERSIST), callback, loop);
	event_add(event, period_ns ? &period : NULL);
	g_ptr_array_add(loop->events, event);
}

static void watch_all(struct loop *loop)
{
	watch(loop, loop->sampler->recorder->wish_fd, EV_READ, on_wish, 0);
	if (loop->child) {
		watch(loop, SIGCHLD, EV_SIGNAL, on_child, 0);
		/* A launcher may be done before the next sample. */
		if (!loop->options->source.tree)
			watch(loop, -1, 0, on_launcher_check, LAUNCHER_CHECK_NS);
		return;
	}
	watch(loop, SIGINT, EV_SIGNAL, on_interrupt, 0);
	watch(loop, SIGTERM, EV_SIGNAL, on_interrupt, 0);
	/* Under nohup it stays ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		watch(loop, SIGHUP, EV_SIGNAL, on_interrupt, 0);
	if (isatty(STDERR_FILENO)) {
		watch(loop, -1, 0, on_tick, TICK_NS);
		watch(loop, SIGCONT, EV_SIGNAL, on_resume, 0);
	}
}

struct ending loop_run(struct sampler *sampler, struct live_view *view, pid_t child)
{
	struct loop loop = {.options = sampler->options,
			    .sampler = sampler,
			    .view = view,
			    .child = child,
			    .schedule.interval_ns = sampler->options->interval_ns};
	evthread_use_pthreads();
	loop.base = event_base_new();
	loop.events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
	loop.alarm = evtimer_new(loop.base, on_alarm, &loop);
	loop.input = event_new(loop.base, -1, 0, on_input, &loop);
	g_ptr_array_add(loop.events, loop.alarm);
	g_ptr_array_add(loop.events, loop.input);
	loop.worker = worker_create(loop.base, on_job_done, &loop);
	watch_all(&loop);

	/* The child may have ended before we listened. */
	event_base_once(loop.base, -1, EV_TIMEOUT, child ? on_child : on_alarm, &loop, NULL);
	event_base_dispatch(loop.base);

	worker_destroy(loop.worker);
	g_ptr_array_unref(loop.events);
	event_base_free(loop.base);
	sampler_stop(sampler);
	return loop.ending;
}
