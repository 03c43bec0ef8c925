#include "run/recorder.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "report/folder/phase_files.h"
#include "report/http/http.h"
#include "report/http/page.h"
#include "report/text/message.h"
#include "report/text/text.h"

enum {
	MAX_NAME = 40,
	MAX_WISHES = 4
};

static char *name_folder(const char *output, const char *name, unsigned pid)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
	GString *path = g_string_new(output);
	if (output) {
		g_string_replace(path, "%t", time, 0);
		return g_string_free(path, FALSE);
	}
	g_autofree char *safe = g_strndup(name, MAX_NAME);
	g_strcanon(safe, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+", '_');
	g_string_printf(path, "heapcensus-%s%s-%s", safe, pid ? text_printf("-%u", pid).text : "",
			time);
	size_t length = path->len;
	for (unsigned twin = 2; g_file_test(path->str, G_FILE_TEST_EXISTS); twin++)
		g_string_append_printf(g_string_truncate(path, length), "-%u", twin);
	return g_string_free(path, FALSE);
}

static GPtrArray *list_views(const struct run_options *options, bool is_of_service)
{
	GPtrArray *by = g_ptr_array_new();
	g_ptr_array_add(by, "type");
	g_ptr_array_add(by, "type2");
	if (is_of_service)
		g_ptr_array_add(by, "process,type");
	for (char **further = options->by; further && *further; further++)
		if (!g_ptr_array_find_with_equal_func(by, *further, g_str_equal, NULL))
			g_ptr_array_add(by, *further);
	g_ptr_array_add(by, NULL);
	return by;
}

static void want_holders(void *context, const char *key)
{
	struct recorder *recorder = context;
	if (g_async_queue_length(recorder->wishes) < (*key ? MAX_WISHES : 1))
		g_async_queue_push(recorder->wishes, g_strdup(key));
	eventfd_write(recorder->wish_fd, 1);
}

static void want_census(void *context)
{
	want_holders(context, "");
}

static bool start_server(struct recorder *recorder, const char *address, GError **error)
{
	address = address ?: isatty(STDERR_FILENO) ? "0" : "off";
	if (strcmp(address, "off") == 0)
		return true;
	struct http_options options = {.address = address,
				       .folder = run_writer_path(recorder->writer),
				       .want_census = want_census,
				       .want_holders = want_holders,
				       .context = recorder};
	recorder->http = http_create(&options, error);
	return recorder->http;
}

struct recorder *recorder_create(const struct run_options *options,
				 const struct source_process *target, GError **error)
{
	struct recorder *recorder = g_new0(struct recorder, 1);
	recorder->options = options;
	recorder->run = run_create();
	recorder->plan = g_ptr_array_new();
	recorder->by = list_views(options, target->is_service);
	recorder->wishes = g_async_queue_new_full(g_free);
	recorder->wish_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	g_autofree char *path = name_folder(options->output, target->name, target->pid);
	recorder->writer = run_writer_create(path, (const char *const *)recorder->by->pdata,
					     options->top, error);
	if (!recorder->writer) {
		recorder_destroy(recorder);
		return NULL;
	}
	recorder->suspects = suspects_create(recorder->run, recorder->writer, &options->selection);
	recorder->verdict = verdict_create();
	recorder->spans = span_files_create(recorder->writer);

	recorder->page = page_create(path);
	recorder->start_ns = clock_ns(CLOCK_MONOTONIC);
	run_set_target(recorder->run, &(struct source_process){target->pid, .name = target->name});
	run_writer_describe(recorder->writer, recorder->run, options->as_given);
	if (!run_writer_save_description(recorder->writer, error) ||
	    !start_server(recorder, options->http, error))
		g_clear_pointer(&recorder, recorder_destroy);
	return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
	g_clear_pointer(&recorder->http, http_destroy);
	g_clear_pointer(&recorder->page, page_destroy);
	g_clear_pointer(&recorder->suspects, suspects_destroy);
	g_clear_pointer(&recorder->verdict, verdict_destroy);
	g_clear_pointer(&recorder->spans, span_files_destroy);
	g_ptr_array_unref(recorder->plan);
	run_destroy(recorder->run);
	if (recorder->writer) {
		run_writer_discard(recorder->writer);
		run_writer_destroy(recorder->writer);
	}
	close(recorder->wish_fd);
	g_async_queue_unref(recorder->wishes);
	g_ptr_array_unref(recorder->by);
	g_free(recorder);
}

static void announce(const struct recorder *recorder)
{
	message_say("recording in %s", run_writer_path(recorder->writer));
	if (recorder->http)
		message_say("the page is at %s", http_url(recorder->http));
}

const struct history *recorder_history(const struct recorder *recorder)
{
	return run_writer_view(recorder->writer, 0)->history;
}

uint64_t recorder_elapsed_ns(const struct recorder *recorder)
{
	return clock_ns(CLOCK_MONOTONIC) - recorder->start_ns;
}

static void note_write(struct recorder *recorder, const GError *failure)
{
	if (!failure && recorder->is_failing)
		message_say("samples are being written again");
	recorder->is_failing = failure;
}

static void publish(struct recorder *recorder)
{
	g_autoptr(GError) error = NULL;
	if (!recorder->is_failing && !page_update(recorder->page, false, &error))
		message_say_once("%s", error->message);
	if (recorder->http)
		http_notify(recorder->http);
}

static void describe_run(struct recorder *recorder)
{
	g_free(recorder->run->verdict);
	recorder->run->verdict = verdict_write(recorder->verdict, recorder->run,
					       suspects_judged(recorder->suspects));
	run_writer_describe(recorder->writer, recorder->run, recorder->options->as_given);
}

static void take_results(struct recorder *recorder, const struct sample *sample,
			 const struct results *results)
{
	for (unsigned i = 0; i < results->censuses->len; i++) {
		struct history *history = run_writer_view(recorder->writer, i)->history;
		if (recorder->has_restarted)
			history_restart(history);
		history_add(history, results->censuses->pdata[i]);
	}
	g_free(g_ptr_array_free(results->censuses, FALSE));
	if (recorder->has_restarted) {
		verdict_destroy(recorder->verdict);
		recorder->verdict = verdict_create();
	}
	recorder->has_restarted = false;
	g_clear_pointer(&recorder->run->findings, findings_destroy);
	recorder->run->findings = results->findings;
	recorder->run->memory_limit = results->status->memory_limit;
	suspects_end_sample(recorder->suspects, sample);
	verdict_add_sample(recorder->verdict, sample, results->status);
	/* If the disk is full, the sample's own failure says so. */
	(void)!phase_files_add_sample(recorder->writer, recorder->plan, sample->number,
				      results->pool, NULL);
}

void recorder_add_sample(struct recorder *recorder, struct sample *sample,
			 const struct source_process *process, const struct results *results)
{
	/* Not sooner, so that a run that cannot start says only why. */
	if (!recorder->attempts)
		announce(recorder);
	sample->number = ++recorder->attempts;
	run_set_target(recorder->run, process);
	if (results)
		take_results(recorder, sample, results);
	else
		verdict_skip_sample(recorder->verdict, sample);
	describe_run(recorder);
	span_files_end_sample(recorder->spans, sample->number);
	g_autoptr(GError) failure = NULL;
	if (run_writer_add_sample(recorder->writer, sample, &failure)) {
		recorder->censuses += sample->status != SAMPLE_SKIPPED;
		recorder->complete_censuses += sample->status == SAMPLE_OK;
	} else if (sample->status != SAMPLE_SKIPPED) {
		sample->status = SAMPLE_SKIPPED;
		g_free(sample->reason);
		sample->reason = g_strdup(failure->message);
	}
	note_write(recorder, failure);
	publish(recorder);
}

void recorder_add_mark(struct recorder *recorder, uint64_t elapsed_ns, const char *label)
{
	g_autoptr(GError) error = NULL;
	if (!run_writer_add_mark(recorder->writer, elapsed_ns, label, &error))
		message_say_once("a mark is lost: %s", error->message);
	else if (recorder->http)
		http_notify(recorder->http);
}

bool recorder_finish(struct recorder *recorder, const struct ending *ending, GError **error)
{
	if (!recorder->attempts)
		return true;
	span_files_end_sample(recorder->spans, recorder->attempts + 1);
	recorder->run->ending = *ending;
	recorder->run->ended_ns = clock_ns(CLOCK_REALTIME);
	recorder->run->elapsed_ns = recorder_elapsed_ns(recorder);
	describe_run(recorder);
	if (!run_writer_save_description(recorder->writer, error) ||
	    !page_update(recorder->page, true, error))
		return false;
	return !recorder->is_failing ||
	       error_set(error, ERROR_FAILED,
			 "the last samples could not be written to %s; make room there",
			 run_writer_path(recorder->writer));
}
