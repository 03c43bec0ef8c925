#include "cli/single_census.h"

#include "report/text/message.h"
#include "report/text/progress.h"
#include "run/launcher.h"
#include "source/open.h"

void single_census_destroy(struct single_census *single)
{
	g_clear_pointer(&single->census, census_destroy);
	g_clear_pointer(&single->analysis, analysis_destroy);
	g_clear_pointer(&single->source, source_destroy);
	progress_destroy(single->progress);
	sample_clear(&single->sample);
	findings_destroy(single->findings);
	g_free(single);
}

static bool take_single(struct single_census *single, const char *word,
			const struct options *options, struct counting_request request,
			GError **error)
{
	single->findings = request.findings = findings_create();
	single->progress = progress_create();
	single->source_options = options_for_source(options);
	single->source_options.progress = progress_show;
	single->source_options.progress_context = single->progress;

	struct analysis_options analysis_options = options_for_analysis(options);
	if (!(single->analysis = analysis_create(&analysis_options, error)) ||
	    !(single->source = source_open(word, &single->source_options, error)))
		return false;
	g_autofree char *by = options_joined_by(options);
	request.filters = &options->selection;
	request.by = (const char *const[]){by, NULL};
	g_autoptr(GPtrArray) censuses =
		counting_take(single->analysis, single->source, &request, &single->sample, error);
	message_show_panel(NULL);
	if (!censuses)
		return false;
	single->census = g_ptr_array_steal_index(censuses, 0);
	return true;
}

struct single_census *single_census_take_with(const char *word, const struct options *options,
					      struct counting_request request, GError **error)
{
	struct single_census *single = g_new0(struct single_census, 1);
	if (!take_single(single, word, options, request, error))
		g_clear_pointer(&single, single_census_destroy);
	return single;
}

struct single_census *single_census_take(const char *word, const struct options *options,
					 GError **error)
{
	return single_census_take_with(word, options, (struct counting_request){0}, error);
}

void single_census_advise(const struct single_census *single, const char *command)
{
	struct source_status status;
	if (source_get_status(single->source, &status, NULL))
		launcher_advise(source_process(single->source), &status, command,
				single->source_options.via);
}
