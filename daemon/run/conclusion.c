#include "run/conclusion.h"

#include <stdio.h>
#include <unistd.h>

#include "report/folder/run_file.h"
#include "report/text/holders_text.h"
#include "report/text/message.h"

enum {
	REPORTED_LEAKS = 5
};

bool conclusion_write(struct recorder *recorder, struct live_view *view,
		      const struct ending *ending, int fd, GError **error)
{
	bool is_written = recorder_finish(recorder, ending, error);
	g_autoptr(GString) table = g_string_new(NULL);
	live_view_finish(view, recorder_history(recorder), fd, table);
	struct terminal terminal = terminal_of(fd);
	json_auto_t *findings = run_file_conclusions_to_json(recorder->run);
	if (recorder->run->verdict) {
		holders_text_append_conclusions(table, &terminal, findings, REPORTED_LEAKS);
		g_string_append_c(table, '\n');
	}
	FILE *stream = fd == STDOUT_FILENO ? stdout : stderr;
	fputs(table->str, stream);
	fflush(stream);

	g_autofree char *why = ending_text(ending);
	const char *path = run_writer_path(recorder->writer);
	if (!recorder->attempts && ending->cause != ENDING_ERROR)
		message_say("%s before a sample could be taken", why);
	else if (recorder->attempts && !recorder->censuses)
		message_say("%s, and every sample was skipped; %s/samples.csv says why", why, path);
	else if (recorder->attempts)
		message_say("%s; the chart is %s/index.html, with the CSV files beside it", why,
			    path);
	return is_written;
}
