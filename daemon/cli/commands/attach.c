#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/text/census_table.h"
#include "run/conclusion.h"
#include "run/loop.h"
#include "source/open.h"

static struct source *open_target(const char *word, const struct sampler *sampler, GError **error)
{
	if (sampler->options->follow && !word[strspn(word, "0123456789")]) {
		error_set(
			error, ERROR_USAGE,
			"--follow cannot find pid %s again once it restarts; give the process's name",
			word);
		return NULL;
	}
	return source_open_target(word, &sampler->source_options, error);
}

static int attach(const struct options *options, GError **error)
{
	const struct run_options asked = options_for_run(options, FOR_ATTACH);
	json_auto_t *as_given G_GNUC_UNUSED = asked.as_given;
	OWNED(sampler) sampler = sampler_create(&asked, error);
	OWNED(source) source = sampler ? open_target(options->arguments[0], sampler, error) : NULL;
	if (!source)
		return STATUS_FAILED;
	OWNED(recorder) recorder = recorder_create(&asked, source_process(source), error);
	if (!recorder)
		return STATUS_FAILED;
	OWNED(live_view)
	view = live_view_create(options_top(options, CENSUS_TABLE_DEFAULT_TOP), false);
	sampler_start(sampler, g_steal_pointer(&source), recorder);

	struct ending ending = loop_run(sampler, view, 0);
	if (!conclusion_write(recorder, view, &ending, STDOUT_FILENO, error))
		return STATUS_FAILED;
	if (ending.cause == ENDING_ERROR) {
		g_propagate_error(error, g_error_copy(ending.error));
		return STATUS_FAILED;
	}
	return recorder->complete_censuses ? STATUS_OK : STATUS_PARTIAL;
}

const struct command attach_command = {
	.name = "attach",
	.bit = FOR_ATTACH,
	.arguments = "TARGET",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "watch a running process: a census every interval, with CSV files and a chart",
	.description =
		"Takes a census at once and then one every interval, until Ctrl-C, SIGTERM or "
		"the target's end. Each sample updates the CSV files and the chart in the "
		"run's folder. The target needs no restart and nothing is loaded into it.",
	.example = "heapcensus attach redis-server\n"
		   "heapcensus attach --tree nginx\n"
		   "heapcensus attach 4121 --interval 1m --duration 8h --output night\n"
		   "heapcensus attach 4121 --via 'ssh db1'",
	.run = attach,
};
