#include "cli/counting.h"

#include "base/clock.h"
#include "census/group_by.h"
#include "report/message.h"
#include "report/progress.h"

static GPtrArray *count_views(struct analysis *analysis, const struct options *options,
			      const char *const *by, GError **error)
{
	OWNED(selection) selection = selection_create(&options->selection, analysis, error);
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

GPtrArray *counting_take(struct analysis *analysis, struct source *source, uint64_t ticket,
			 const struct options *options, const char *const *by,
			 struct sample *sample, GError **error)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	if (!analysis_capture(analysis, source, ticket, error))
		return NULL;
	GPtrArray *censuses = count_views(analysis, options, by, error);
	if (!censuses)
		return NULL;

	const struct note *flaw = notes_gravest(analysis->notes, NOTE_PARTIAL);
	sample->status = flaw ? SAMPLE_PARTIAL : SAMPLE_OK;
	sample->reason = flaw ? g_strdup(flaw->text) : NULL;
	sample->realtime_ns = analysis->image->realtime_ns;
	sample->method = analysis->image->method;
	sample->pause_ns = analysis->image->pause_ns;
	sample->memory = analysis->memory;
	sample->census_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
	return censuses;
}

void counting_say_notes(const struct analysis *analysis)
{
	for (size_t i = 0; i < notes_count(analysis->notes); i++) {
		const struct note *note = notes_at(analysis->notes, i);
		message_say_once("%s%s", note->kind == NOTE_ADVICE ? "" : "partial: ", note->text);
	}
}

void single_census_destroy(struct single_census *single)
{
	g_clear_pointer(&single->census, census_destroy);
	g_clear_pointer(&single->analysis, analysis_destroy);
	g_clear_pointer(&single->source, source_destroy);
	progress_destroy(single->progress);
	g_free(single->sample.reason);
	g_free(single);
}

static bool take_single(struct single_census *single, const char *word,
			const struct options *options, GError **error)
{
	single->progress = progress_create();
	single->source_options = options_for_source(options);
	single->source_options.progress = progress_show;
	single->source_options.progress_context = single->progress;

	struct analysis_options analysis_options = options_for_analysis(options);
	if (!(single->analysis = analysis_create(&analysis_options, error)) ||
	    !(single->source = source_open(word, &single->source_options, error)))
		return false;
	g_autofree char *by = options_joined_by(options);
	g_autoptr(GPtrArray) censuses =
		counting_take(single->analysis, single->source, 0, options,
			      (const char *const[]){by, NULL}, &single->sample, error);
	message_show_panel(NULL);
	if (!censuses)
		return false;
	single->census = g_ptr_array_steal_index(censuses, 0);
	counting_say_notes(single->analysis);
	return true;
}

struct single_census *counting_take_single(const char *word, const struct options *options,
					   GError **error)
{
	struct single_census *single = g_new0(struct single_census, 1);
	if (!take_single(single, word, options, error))
		g_clear_pointer(&single, single_census_destroy);
	return single;
}
