#include "report/text/live_view.h"

#include <string.h>
#include <unistd.h>

#include "report/text/census_table.h"
#include "report/text/message.h"
#include "report/text/text.h"

enum {
	TREND_LENGTH = 30,
	/* The status line, the cursor's, and the page's address above the panel. */
	OTHER_LINES = 3,
};

struct live_view {
	unsigned top;
	bool shares_terminal;

	char *title;
	uint32_t pid;
	uint64_t first_ns;
	struct sample latest; /* that had a census; without its texts */
	uint64_t counted, first_total;
	uint64_t trend[TREND_LENGTH]; /* the latest totals, in a ring */

	GString *body; /* the panel but for its last line; empty if it must be made again */
	struct terminal body_terminal;
};

struct live_view *live_view_create(unsigned top, bool shares_terminal)
{
	struct live_view *view = g_new0(struct live_view, 1);
	view->top = top;
	view->shares_terminal = shares_terminal;
	view->body = g_string_new(NULL);
	return view;
}

void live_view_destroy(struct live_view *view)
{
	g_string_free(view->body, TRUE);
	g_free(view->title);
	g_free(view);
}

static bool has_panel(const struct live_view *view)
{
	return !view->shares_terminal && terminal_of(STDERR_FILENO).can_redraw;
}

/* Of the keys in the history's rows, the one that has grown most; NULL if none has. */
static const struct census_row *find_grower(const struct history *history)
{
	const struct census *rows = history_rows(history);
	const struct census_row *best = NULL;
	int64_t most = 0;
	FOR_EACH_IN (const struct census_row, row, rows->rows) {
		int64_t growth = history_change_since_first(history, row);
		if (growth > most && strcmp(row->key, HISTORY_OTHER_KEY) != 0) {
			most = growth;
			best = row;
		}
	}
	return best;
}

static void say_sample(const struct sample *sample, const struct history *history)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "sample %" G_GUINT64_FORMAT, sample->number);
	if (sample->label)
		g_string_append_printf(line, " \"%s\"", sample->label);
	g_string_append_printf(line, " at %s: ", text_duration(sample->elapsed_ns).text);
	if (sample->status == SAMPLE_SKIPPED) {
		message_say("%sskipped: %s", line->str, sample->reason);
		return;
	}
	struct census_row sum = census_sum(history_rows(history));
	bool uses_pss = sample->is_of_service && sample->memory.pss;
	g_string_append_printf(line, "%s in %s%s, %s %s, paused %s", text_size(sum.total).text,
			       text_objects(census_row_objects(&sum)).text,
			       sample->status == SAMPLE_PARTIAL ? " (partial)" : "",
			       uses_pss ? "PSS" : "RSS",
			       text_size(uses_pss ? sample->memory.pss : sample->memory.rss).text,
			       text_duration(sample->pause_ns).text);
	const struct census_row *grower = find_grower(history);
	if (grower) {
		g_string_append_printf(
			line, "; %s of ",
			text_size_change(history_change_since_first(history, grower)).text);
		text_append_fitted(line, grower->key, 60);
	}
	message_say("%s", line->str);
}

void live_view_add_sample(struct live_view *view, const struct source_process *process,
			  const struct sample *sample, const struct history *history)
{
	if (!has_panel(view))
		say_sample(sample, history);
	else if (sample->status == SAMPLE_SKIPPED)
		message_say_once("sample %" G_GUINT64_FORMAT " was skipped: %s", sample->number,
				 sample->reason);
	if (sample->status == SAMPLE_SKIPPED)
		return;

	g_free(view->title);
	view->title = census_table_title(process, &sample->memory);
	/* The changes are of one process, and --follow may have brought another. */
	if (view->pid != process->pid) {
		view->counted = 0;
		view->first_ns = view->pid ? sample->elapsed_ns : 0;
	}
	view->pid = process->pid;
	view->latest = *sample;
	view->latest.label = view->latest.reason = NULL;
	view->latest.processes = NULL;
	uint64_t total = census_sum(history_rows(history)).total;
	if (!view->counted)
		view->first_total = total;
	view->trend[view->counted++ % TREND_LENGTH] = total;
	g_string_truncate(view->body, 0);
}

static void append_trend(const struct live_view *view, GString *line)
{
	enum {
		LOWEST_BLOCK = 0x2581,
		BLOCKS = 8
	};
	uint64_t start = view->counted - MIN(view->counted, (uint64_t)TREND_LENGTH);
	uint64_t low = UINT64_MAX, high = 0;
	for (uint64_t i = start; i < view->counted; i++) {
		low = MIN(low, view->trend[i % TREND_LENGTH]);
		high = MAX(high, view->trend[i % TREND_LENGTH]);
	}
	/* A flutter of less than a hundredth must not look like a climb. */
	uint64_t range = MAX(high - low, high / 100) + 1;
	g_string_append(line, "  ");
	for (uint64_t i = start; i < view->counted; i++)
		g_string_append_unichar(line, LOWEST_BLOCK + (view->trend[i % TREND_LENGTH] - low) *
								     BLOCKS / range);
}

static void append_headline(const struct live_view *view, const struct history *history,
			    const struct terminal *terminal, GString *out)
{
	const struct sample *sample = &view->latest;
	struct census_row sum = census_sum(history_rows(history));
	terminal_add_line(out, terminal, STYLE_BOLD, "%s: %s in %s%s", view->title,
			  text_size(sum.total).text, text_objects(census_row_objects(&sum)).text,
			  sample->status == SAMPLE_PARTIAL ? " (partial)" : "");
	if (view->counted > 1) {
		g_autoptr(GString) line = g_string_new(NULL);
		int64_t change = (int64_t)(sum.total - view->first_total);
		g_string_printf(line, "%s in %s",
				change ? text_size_change(change).text : "no change in objects",
				text_duration(sample->elapsed_ns - view->first_ns).text);
		if (terminal->width > line->len + 2 + TREND_LENGTH && g_get_charset(NULL))
			append_trend(view, line);
		terminal_add_line(out, terminal, change > 0 ? STYLE_GROWTH : STYLE_PLAIN, "%s",
				  line->str);
	}
	terminal_add_line(out, terminal, STYLE_FAINT,
			  "sample %" G_GUINT64_FORMAT ": paused for %s (%s), counted in %s",
			  sample->number, text_duration(sample->pause_ns).text, sample->method,
			  text_duration(sample->census_ns).text);
}

static void append_body(const struct live_view *view, const struct history *history,
			const struct terminal *terminal, unsigned top, GString *out)
{
	g_string_append_c(out, '\n');
	append_headline(view, history, terminal, out);
	g_string_append_c(out, '\n');
	census_table_append(out, terminal, history_latest(history), history, top);
	g_string_append_c(out, '\n');
	census_table_append_memory(out, terminal, &view->latest.memory);
}

/* A panel that is taller than the screen could not be taken back. */
static bool fits(const GString *body, const struct terminal *terminal)
{
	unsigned lines = OTHER_LINES;
	for (const char *at = body->str; *at; at++)
		lines += *at == '\n';
	return lines <= terminal->height;
}

static void fit_body(struct live_view *view, const struct history *history,
		     const struct terminal *terminal)
{
	unsigned top = MIN(view->top ?: G_MAXUINT, terminal->height);
	do
		append_body(view, history, terminal, top, g_string_truncate(view->body, 0));
	while (!fits(view->body, terminal) && --top);
	view->body_terminal = *terminal;
}

void live_view_draw(struct live_view *view, const struct history *history, const char *status)
{
	if (!has_panel(view)) {
		message_keep_panel();
		return;
	}
	struct terminal terminal = terminal_of(STDERR_FILENO);
	bool is_resized = terminal.width != view->body_terminal.width ||
			  terminal.height != view->body_terminal.height;
	if (history && view->counted && (!view->body->len || is_resized))
		fit_body(view, history, &terminal);
	g_autoptr(GString) panel =
		g_string_new(fits(view->body, &terminal) ? view->body->str : NULL);
	terminal_add_line(panel, &terminal, STYLE_FAINT, "%s", status);
	message_show_panel(panel->str);
}

void live_view_finish(struct live_view *view, const struct history *history, int fd, GString *out)
{
	message_show_panel(NULL);
	if (!view->counted)
		return;
	struct terminal terminal = terminal_of(fd);
	append_body(view, history, &terminal, view->top, out);
	g_string_append_c(out, '\n');
}
