#include "run/sampler.h"

#include "base/clock.h"
#include "report/text/message.h"
#include "report/text/progress.h"
#include "run/counting.h"
#include "run/launcher.h"
#include "run/tripwire.h"
#include "source/open.h"

enum {
	/* A program that never stops marking must not keep samples from being taken. */
	EVENTS_PER_TURN = 1000,
	MAX_REQUESTS = 1000,
	MAX_EXECS_PER_SAMPLE = 8,
};

void sample_request_destroy(struct sample_request *request)
{
	g_free(request->label);
	g_free(request->holders_of);
	g_free(request);
}

struct sampler *sampler_create(const struct run_options *options, GError **error)
{
	OWNED(sampler) sampler = g_new0(struct sampler, 1);
	g_mutex_init(&sampler->cancel_lock);
	sampler->options = options;
	sampler->progress = progress_create();
	sampler->source_options = options->source;
	sampler->source_options.wants_spans = true;
	sampler->source_options.progress = progress_note;
	sampler->source_options.progress_context = sampler->progress;
	sampler->analysis = analysis_create(&options->analysis, error);
	return sampler->analysis ? g_steal_pointer(&sampler) : NULL;
}

/* The analysis goes first, as it refers to the source's modules. */
static void replace_target(struct sampler *sampler, struct source *source,
			   struct analysis *analysis)
{
	g_clear_pointer(&sampler->analysis, analysis_destroy);
	g_queue_clear_full(&sampler->requests, (GDestroyNotify)sample_request_destroy);
	g_mutex_lock(&sampler->cancel_lock);
	g_clear_pointer(&sampler->source, source_destroy);
	sampler->source = source;
	sampler->analysis = analysis;
	if (source && sampler->is_cancelled)
		source_cancel(source);
	g_mutex_unlock(&sampler->cancel_lock);
}

static bool has_current_analysis(const struct sampler *sampler)
{
	return sampler->analysis && sampler->sample.number && !sampler->sample.is_of_service &&
	       sampler->sample.status != SAMPLE_SKIPPED;
}

void sampler_stop(struct sampler *sampler)
{
	if (has_current_analysis(sampler))
		suspects_finish(sampler->recorder->suspects, &sampler->sample, sampler->analysis);
	replace_target(sampler, NULL, NULL);
}

void sampler_destroy(struct sampler *sampler)
{
	sampler_stop(sampler);
	sample_clear(&sampler->sample);
	progress_destroy(sampler->progress);
	g_clear_error(&sampler->trouble);
	g_mutex_clear(&sampler->cancel_lock);
	g_free(sampler);
}

void sampler_cancel(struct sampler *sampler)
{
	g_mutex_lock(&sampler->cancel_lock);
	sampler->is_cancelled = true;
	if (sampler->source)
		source_cancel(sampler->source);
	g_mutex_unlock(&sampler->cancel_lock);
}

static void enter(struct sampler *sampler, enum sampler_state state, const GError *trouble)
{
	if (state == SAMPLER_LINK_LOST && sampler->state == SAMPLER_CONNECTED)
		message_say("%s (trying to reconnect)", trouble->message);
	sampler->state = state;
	g_clear_error(&sampler->trouble);
	sampler->trouble = trouble ? g_error_copy(trouble) : NULL;
}

/* After a failure that leaves no link. */
static void note_loss(struct sampler *sampler, const GError *cause)
{
	if (error_is(cause, ERROR_TARGET_GONE))
		enter(sampler, SAMPLER_TARGET_ENDED, NULL);
	else if (!error_is(cause, ERROR_CANCELLED))
		enter(sampler, SAMPLER_LINK_LOST, cause);
}

/* Clocks of two hosts drift, so this is asked before every sample. */
static void ask_status(struct sampler *sampler)
{
	struct source_status *status = &sampler->status;
	uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
	if (!source_get_status(sampler->source, status, NULL)) {
		*status = (struct source_status){0};
		return;
	}
	launcher_advise(source_process(sampler->source), status, sampler->options->command,
			sampler->source_options.via);
	if (!status->monotonic_ns)
		return;
	/* The answer may have waited its turn, so all that is known is a range for the offset. */
	int64_t least = (int64_t)(before_ns - status->monotonic_ns);
	int64_t most = (int64_t)(clock_ns(CLOCK_MONOTONIC) - status->monotonic_ns);
	sampler->clock_offset = CLAMP(sampler->clock_offset, least, most);
}

static uint64_t elapsed_at(const struct sampler *sampler, uint64_t target_ns)
{
	uint64_t now = recorder_elapsed_ns(sampler->recorder);
	int64_t elapsed = (int64_t)(target_ns + (uint64_t)sampler->clock_offset -
				    sampler->recorder->start_ns);
	return target_ns ? MIN((uint64_t)MAX(elapsed, 0), now) : now;
}

void sampler_start(struct sampler *sampler, struct source *source, struct recorder *recorder)
{
	sampler->source = source;
	sampler->recorder = recorder;
}

static void take_spans(struct sampler *sampler)
{
	g_autoptr(GByteArray) records = source_take_spans(sampler->source);
	if (records)
		span_files_add(sampler->recorder->spans, records->data, records->len,
			       sampler->recorder->start_ns - (uint64_t)sampler->clock_offset);
}

static void take_event(struct sampler *sampler, struct source_event *event)
{
	if (event->kind == SOURCE_MARK) {
		recorder_add_mark(sampler->recorder, elapsed_at(sampler, event->monotonic_ns),
				  event->label);
	} else if (event->kind == SOURCE_CENSUS_WANTED && sampler->requests.length < MAX_REQUESTS) {
		struct sample_request request = {.ticket = event->ticket};
		if (event->label && *event->label)
			request.label = g_steal_pointer(&event->label);
		g_queue_push_tail(&sampler->requests, g_memdup2(&request, sizeof(request)));
	} else if (event->kind == SOURCE_EXEC) {
		sampler->execs++;
	} else if (event->kind == SOURCE_ENDED) {
		sampler->ending = event->ending;
		enter(sampler, SAMPLER_TARGET_ENDED, NULL);
	}
	g_free(event->label);
}

void sampler_read_events(struct sampler *sampler)
{
	g_autoptr(GError) error = NULL;
	struct source_event event;
	unsigned count = 0;
	for (; count < EVENTS_PER_TURN && source_next_event(sampler->source, &event, &error);
	     count++)
		take_event(sampler, &event);
	take_spans(sampler);
	sampler->has_more_events = count == EVENTS_PER_TURN;
	if (error && sampler->state == SAMPLER_CONNECTED)
		note_loss(sampler, error);
}

static void record_skipped(struct sampler *sampler, const GError *cause, uint64_t rss)
{
	struct sample *sample = &sampler->sample;
	sample->status = SAMPLE_SKIPPED;
	g_free(sample->reason);
	sample->reason = g_strdup(cause->message);
	sample->realtime_ns = clock_ns(CLOCK_REALTIME);
	sample->elapsed_ns = recorder_elapsed_ns(sampler->recorder);
	sample->memory.rss = rss;
	recorder_add_sample(sampler->recorder, sample, source_process(sampler->source), NULL);
}

static bool watch_process(void *context, const struct counted *counted,
			  GError **error G_GNUC_UNUSED)
{
	struct sampler *sampler = context;
	struct sample *sample = &sampler->sample;
	const struct image *image = counted->analysis->image;
	if (!sample->elapsed_ns)
		sample->elapsed_ns =
			elapsed_at(sampler, sampler->status.monotonic_ns ? image->monotonic_ns : 0);
	/* Before the suspects let the image go. */
	if (sampler->options->snapshot_above && !sampler->has_snapshot)
		sampler->has_snapshot =
			tripwire_try(sampler->options->snapshot_above, sampler->status.memory_limit,
				     counted->source, image, sampler->recorder);
	sample->number = sampler->recorder->attempts + 1;
	suspects_add_process(sampler->recorder->suspects, counted, sample);
	return true;
}

static bool capture_and_record(struct sampler *sampler, uint64_t ticket, GError **error)
{
	struct recorder *recorder = sampler->recorder;
	OWNED(findings) findings = findings_create();
	struct counting_request request = {ticket,
					   &sampler->options->selection,
					   (const char *const *)recorder->by->pdata,
					   true,
					   findings,
					   watch_process,
					   sampler};
	GPtrArray *censuses = counting_take(sampler->analysis, sampler->source, &request,
					    &sampler->sample, error);
	if (!censuses) {
		/* Some processes of a service may be in it. */
		char *label = g_steal_pointer(&sampler->sample.label);
		sample_clear(&sampler->sample);
		sampler->sample.label = label;
		return false;
	}
	recorder_add_sample(recorder, &sampler->sample, source_process(sampler->source),
			    &(struct results){censuses, g_steal_pointer(&findings),
					      sampler->analysis->pool, &sampler->status});
	return true;
}

static void handle_failure(struct sampler *sampler, const GError *cause)
{
	if (sampler->state == SAMPLER_TARGET_ENDED || error_is(cause, ERROR_TARGET_GONE) ||
	    error_is(cause, ERROR_CANCELLED))
		return;
	/* What spoils the very first sample is most likely there to stay. */
	if (!sampler->recorder->attempts && !error_is(cause, ERROR_SKIPPED) &&
	    !error_is(cause, ERROR_LINK_LOST))
		enter(sampler, SAMPLER_FAILED, cause);
	else
		record_skipped(sampler, cause, sampler->status.rss);
}

void sampler_take(struct sampler *sampler, const struct sample_request *request)
{
	sample_clear(&sampler->sample);
	sampler->sample.label = g_strdup(request->label);
	if (request->holders_of)
		suspects_wish_for(sampler->recorder->suspects, request->holders_of);
	if (sampler->state == SAMPLER_LINK_LOST) {
		record_skipped(sampler, sampler->trouble, 0);
		return;
	}
	for (unsigned tries = 1;; tries++) {
		g_autoptr(GError) error = NULL;
		unsigned execs = sampler->execs;
		ask_status(sampler);
		take_spans(sampler);
		bool taken = capture_and_record(sampler, request->ticket, &error);
		source_proceed(sampler->source, request->ticket);
		sampler_read_events(sampler);
		if (taken)
			return;
		/* A wrapper that replaced itself in mid-capture is no reason for a gap. */
		if (sampler->execs == execs || request->ticket || tries == MAX_EXECS_PER_SAMPLE) {
			handle_failure(sampler, error);
			return;
		}
	}
}

static void reconnect(struct sampler *sampler)
{
	g_autoptr(GError) error = NULL;
	if (!source_reconnect(sampler->source, &error)) {
		note_loss(sampler, error);
		return;
	}
	enter(sampler, SAMPLER_CONNECTED, NULL);
	message_say("the link to the target is back");
}

static void follow(struct sampler *sampler)
{
	g_autoptr(GError) error = NULL;
	OWNED(source)
	source = source_open_target(sampler->options->target, &sampler->source_options, &error);
	struct analysis *analysis =
		source ? analysis_create(&sampler->options->analysis, &error) : NULL;
	if (!analysis) {
		if (!error_is(error, ERROR_TARGET_GONE))
			message_say_once("still waiting: %s", error->message);
		return;
	}
	uint32_t pid = source_process(source)->pid;
	g_autofree char *label =
		pid ? g_strdup_printf("restarted as pid %u", pid) : g_strdup("restarted");
	replace_target(sampler, g_steal_pointer(&source), analysis);
	sample_clear(&sampler->sample);
	sampler->ending = (struct source_ending){0};
	sampler->recorder->has_restarted = true;
	enter(sampler, SAMPLER_CONNECTED, NULL);
	message_say("the target has %s", label);
	recorder_add_mark(sampler->recorder, recorder_elapsed_ns(sampler->recorder), label);
}

void sampler_recover(struct sampler *sampler)
{
	if (sampler->state == SAMPLER_LINK_LOST)
		reconnect(sampler);
	else
		follow(sampler);
}
