#include <string.h>

#include "cli/command.h"
#include "report/text/message.h"
#include "report/text/progress.h"
#include "report/text/text.h"
#include "run/counting.h"
#include "source/file/snapshot_writer.h"
#include "source/open.h"

static int take_snapshot(const struct options *options, GError **error)
{
	if (!options->output) {
		error_set(error, ERROR_USAGE,
			  "snapshot needs -o FILE, or -o - for standard output");
		return STATUS_FAILED;
	}
	OWNED(progress) progress = progress_create();
	struct source_options reach = options_for_source(options);
	reach.progress = progress_show;
	reach.progress_context = progress;
	struct analysis_options analysis_options = options_for_analysis(options);

	OWNED(source) source = source_open_target(options->arguments[0], &reach, error);
	OWNED(snapshot_writer)
	writer = source ? snapshot_writer_create(options->output, error) : NULL;
	OWNED(analysis) analysis = writer ? analysis_create(&analysis_options, error) : NULL;
	bool saved = analysis && analysis_take_image(analysis, source, 0, error) &&
		     snapshot_writer_save(writer, source, analysis->image, error);
	message_show_panel(NULL);
	if (!saved)
		return STATUS_FAILED;
	counting_say_notes(analysis);
	message_say("saved %s (%u) to %s, %s, after a pause of %s; it holds the process's memory, "
		    "secrets and all",
		    source_process(source)->name, source_process(source)->pid,
		    strcmp(options->output, "-") == 0 ? "standard output" : options->output,
		    text_size(snapshot_writer_size(writer)).text,
		    text_duration(analysis->image->pause_ns).text);
	return notes_gravest(analysis->notes, NOTE_PARTIAL) ? STATUS_PARTIAL : STATUS_OK;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.bit = FOR_SNAPSHOT,
	.arguments = "TARGET",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "save an image of a process, to analyse later or elsewhere",
	.description =
		"Saves the target's memory, threads and program files as one compressed file, "
		"which census, why and diff read on any machine. The target stops as briefly "
		"as for a census. The file holds all that was in memory, so its mode is 0600.",
	.example = "heapcensus snapshot redis-server -o redis.snapshot\n"
		   "heapcensus census redis.snapshot --debug-dir ./debug",
	.run = take_snapshot,
};
