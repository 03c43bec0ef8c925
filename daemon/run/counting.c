#include "run/counting.h"

#include "base/clock.h"
#include "report/text/message.h"

static GPtrArray *count_views(struct analysis *analysis, const struct selection_options *filters,
			      const char *const *by, GError **error)
{
	OWNED(selection) selection = selection_create(filters, analysis, error);
	if (!selection)
		return NULL;
	g_autoptr(GPtrArray) censuses =
		g_ptr_array_new_with_free_func((GDestroyNotify)census_destroy);
	for (; *by; by++) {
		struct group_by fields;
		if (!group_by_parse(*by, &fields, error) ||
		    !group_by_has_room(&fields, analysis, error))
			return NULL;
		g_ptr_array_add(censuses, selection_count(selection, &fields));
	}
	return g_steal_pointer(&censuses);
}

struct counting {
	struct analysis *analysis;
	const struct counting_request *request;
	struct sample *sample;
	GPtrArray *sums; /* NULL until a process has been counted */
};

static const struct process_sample *add_to_sample(const struct counting *counting,
						  const struct source_process *process)
{
	const struct analysis *analysis = counting->analysis;
	struct sample *sample = counting->sample;
	const struct note *flaw = notes_gravest(analysis->notes, NOTE_PARTIAL);
	sample->realtime_ns = sample->realtime_ns ?: analysis->image->realtime_ns;
	if (analysis->image->pause_ns >= sample->pause_ns) {
		sample->pause_ns = analysis->image->pause_ns;
		sample->method = analysis->image->method;
	}
	return sample_add_process(
		sample,
		(struct process_sample){process->pid, g_strdup(process->name),
					flaw ? g_strdup(flaw->text) : NULL,
					flaw ? SAMPLE_PARTIAL : SAMPLE_OK, analysis->memory,
					counting->request->wants_rows ? memory_rows_find(analysis)
								      : memory_rows_create()});
}

static bool count_process(void *context, struct source *source, bool is_first, GError **error)
{
	struct counting *counting = context;
	const struct counting_request *request = counting->request;
	struct analysis *analysis = counting->analysis;
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), received = source_received(source);
	g_autoptr(GPtrArray) censuses =
		analysis_capture(analysis, source, is_first ? request->ticket : 0, error)
			? count_views(analysis, request->filters, request->by, error)
			: NULL;
	if (!censuses)
		return false;
	struct counted counted = {analysis, source, add_to_sample(counting, source_process(source)),
				  censuses->pdata[0]};
	counting->sample->census_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
	counting->sample->transferred += source_received(source) - received;
	findings_add(request->findings, analysis);
	counting_say_notes(analysis);
	if (request->each && !request->each(request->context, &counted, error)) {
		/* The process is in the sample by now, so a service must not try it again. */
		(*error)->code = counting->sample->is_of_service ? ERROR_USAGE : (*error)->code;
		return false;
	}
	for (guint i = 0; counting->sums && i < censuses->len; i++)
		census_add_all(counting->sums->pdata[i], censuses->pdata[i]);
	counting->sums = counting->sums ?: g_steal_pointer(&censuses);
	return true;
}

static void skip_process(void *context, const struct source_process *process, uint64_t rss,
			 const GError *cause)
{
	message_say_once("%s[%u] is left out: %s", process->name, process->pid, cause->message);
	sample_add_process(((struct counting *)context)->sample,
			   (struct process_sample){process->pid,
						   g_strdup(process->name),
						   g_strdup(cause->message),
						   SAMPLE_SKIPPED,
						   {.rss = rss},
						   memory_rows_create()});
}

GPtrArray *counting_take(struct analysis *analysis, struct source *source,
			 const struct counting_request *request, struct sample *sample,
			 GError **error)
{
	struct counting counting = {analysis, request, sample, NULL};
	sample->is_of_service = source_process(source)->is_service;
	if (!source_each_process(source,
				 &(struct process_visitor){count_process, skip_process, &counting},
				 error))
		g_clear_pointer(&counting.sums, g_ptr_array_unref);
	return counting.sums;
}

void counting_say_notes(const struct analysis *analysis)
{
	for (size_t i = 0; i < notes_count(analysis->notes); i++) {
		const struct note *note = notes_at(analysis->notes, i);
		message_say_once("%s%s", note->kind == NOTE_ADVICE ? "" : "partial: ", note->text);
	}
}
