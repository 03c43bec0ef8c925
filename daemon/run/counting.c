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

GPtrArray *counting_take(struct analysis *analysis, struct source *source, uint64_t ticket,
			 const struct selection_options *filters, const char *const *by,
			 struct sample *sample, GError **error)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), received = source_received(source);
	if (!analysis_capture(analysis, source, ticket, error))
		return NULL;
	GPtrArray *censuses = count_views(analysis, filters, by, error);
	if (!censuses)
		return NULL;

	const struct note *flaw = notes_gravest(analysis->notes, NOTE_PARTIAL);
	sample->status = flaw ? SAMPLE_PARTIAL : SAMPLE_OK;
	sample->reason = flaw ? g_strdup(flaw->text) : NULL;
	sample->realtime_ns = analysis->image->realtime_ns;
	sample->method = analysis->image->method;
	sample->pause_ns = analysis->image->pause_ns;
	sample->memory = analysis->memory;
	sample->transferred = source_received(source) - received;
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
