#include "report/text/progress.h"

#include <unistd.h>

#include "report/text/message.h"
#include "report/text/terminal.h"
#include "report/text/text.h"

#define QUIET_NS (150 * NS_PER_MS)
#define REDRAW_NS (50 * NS_PER_MS)

enum {
	BAR_WIDTH = 20
};

struct progress {
	uint64_t start_ns, shown_ns;
	_Atomic uint64_t bytes, expected_bytes;
};

struct progress *progress_create(void)
{
	struct progress *progress = g_new0(struct progress, 1);
	progress_restart(progress);
	return progress;
}

void progress_destroy(struct progress *progress)
{
	g_free(progress);
}

void progress_restart(struct progress *progress)
{
	progress->start_ns = clock_ns(CLOCK_MONOTONIC);
	progress_note(progress, 0, 0);
}

void progress_note(void *context, uint64_t bytes, uint64_t expected_bytes)
{
	struct progress *progress = context;
	progress->bytes = bytes;
	progress->expected_bytes = expected_bytes;
}

bool progress_describe(const struct progress *progress, GString *text)
{
	uint64_t bytes = progress->bytes, expected = progress->expected_bytes;
	if (clock_ns(CLOCK_MONOTONIC) - progress->start_ns < QUIET_NS)
		return false;
	if (!bytes) {
		g_string_append(text, "taking an image");
	} else if (bytes >= expected) {
		g_string_append_printf(text, "analysing %s", text_size(bytes).text);
	} else {
		g_string_append(text, "reading [");
		for (uint64_t i = 0; i < BAR_WIDTH; i++)
			g_string_append_c(text, i < bytes * BAR_WIDTH / expected ? '#' : '.');
		g_string_append_printf(text, "] %s of %s", text_size(bytes).text,
				       text_size(expected).text);
	}
	return true;
}

void progress_show(void *context, uint64_t bytes, uint64_t expected_bytes)
{
	struct progress *progress = context;
	progress_note(progress, bytes, expected_bytes);
	if (bytes < expected_bytes && clock_ns(CLOCK_MONOTONIC) - progress->shown_ns < REDRAW_NS)
		return;
	progress->shown_ns = clock_ns(CLOCK_MONOTONIC);
	struct terminal terminal = terminal_of(STDERR_FILENO);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) line = g_string_new(NULL);
	if (!terminal.can_redraw || !progress_describe(progress, text))
		return;
	terminal_add_line(line, &terminal, STYLE_FAINT, "%s", text->str);
	message_show_panel(line->str);
}
