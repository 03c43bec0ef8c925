#include "report/text/census_table.h"

#include <math.h>

#include "report/text/grid.h"

struct layout {
	struct grid *grid;
	struct census_row sum;
	const struct history *history;
	bool has_retained;
};

struct changes {
	int64_t since_first, since_previous;
};

static void add_change(struct grid *grid, const char *heading, unsigned expendable, int64_t change)
{
	grid_add(grid, heading, expendable, grid_style_of(change), text_size_change(change));
}

/* `changes` is NULL for a row that is not one key's. */
static void add_row(const struct layout *layout, const struct census_row *row,
		    const struct changes *changes)
{
	struct grid *grid = layout->grid;
	struct short_text blank = {""};
	enum style style = changes ? STYLE_PLAIN : STYLE_FAINT;
	double share = 100.0 * (double)row->total / (double)MAX(layout->sum.total, 1);

	grid_add(grid, "total", 0, style, text_size(row->total));
	grid_add(grid, "share", 3, STYLE_FAINT, text_printf("%.1f%%", share));
	if (layout->has_retained)
		grid_add(grid, "retained", 0, style, changes ? text_size(row->retained) : blank);
	if (layout->history && changes) {
		add_change(grid, "change", 2, changes->since_previous);
		add_change(grid, "since start", 0, changes->since_first);
	} else if (layout->history) {
		grid_add(grid, "change", 2, style, blank);
		grid_add(grid, "since start", 0, style, blank);
	}
	grid_add(grid, "count", 1, style, text_count(row->count));
	if (layout->sum.items)
		grid_add(grid, "items", 3, STYLE_FAINT,
			 row->items ? text_count(row->items) : blank);
	if (!layout->history)
		grid_add(grid, "max", 5, style, text_size(row->max));
	grid_add(grid, "avg", 4, style, text_size(row->total / MAX(row->count, 1)));
	if (layout->sum.unreachable_count)
		grid_add(grid, "unreachable", 1, STYLE_WARNING,
			 row->unreachable_count ? text_size(row->unreachable_total) : blank);
	g_autoptr(GString) key = g_string_new(row->key);
	/* A lost head and the key of `--by evidence` say so themselves. */
	bool needs_mark = changes && row->guessed && !strstr(row->key, NAMES_GUESS) &&
			  !g_str_has_suffix(row->key, " | guess");
	if (needs_mark && row->guessed == row->count)
		g_string_append(key, NAMES_GUESS);
	else if (needs_mark)
		g_string_append_printf(key, " (%s by a guess)", text_count(row->guessed).text);
	grid_end_row(grid, style, key->str);
}

void census_table_append(GString *out, const struct terminal *terminal, const struct census *census,
			 const struct history *history, unsigned top)
{
	size_t count = census->rows->len, shown = top ? MIN(top, count) : count;
	if (!count) {
		terminal_add_line(out, terminal, STYLE_FAINT, "no objects");
		return;
	}
	OWNED(grid) grid = grid_create();
	struct layout layout = {grid, census_sum(census), history, census->has_retained};
	for (size_t i = 0; i < shown; i++) {
		const struct census_row *row = census_row(census, i);
		struct changes changes = {0};
		if (history)
			changes = (struct changes){history_change_since_first(history, row),
						   history_change_since_previous(history, row)};
		add_row(&layout, row, &changes);
	}
	if (shown < count) {
		g_autofree char *key =
			g_strdup_printf("(%s more %s)", text_count(count - shown).text,
					count - shown == 1 ? "key" : "keys");
		struct census_row rest = {.key = key};
		for (size_t i = shown; i < count; i++)
			census_row_merge(&rest, census_row(census, i));
		add_row(&layout, &rest, NULL);
	}
	grid_append(grid, out, terminal);
}

/* Lines break between terms, so the spaces within one are written as this until then. */
#define GLUE "~"

static void add_term(GString *text, const char *sign, uint64_t bytes, const char *name)
{
	if (!bytes && sign[0] != '=')
		return;
	g_autofree char *term = g_strdup_printf("%s %s %s", sign, text_size(bytes).text, name);
	g_string_append_printf(text, " %s", g_strdelimit(term, " ", *GLUE));
}

static void append_terms(GString *out, const struct terminal *terminal, const GString *text)
{
	g_autoptr(GString) wrapped = g_string_new(NULL);
	terminal_append_wrapped(wrapped, text->str, 4, terminal->width);
	g_string_append(out, g_strdelimit(wrapped->str, GLUE, ' '));
}

/* Rounded down, so that 100% means all. */
static double percent(uint64_t part, uint64_t whole)
{
	return whole ? floor(1000.0 * (double)part / (double)whole) / 10 : 0;
}

void census_table_append_memory(GString *out, const struct terminal *terminal,
				const struct memory_split *memory)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%.1f%% of the bytes have a type, %.1f%% a type or an owner",
			percent(memory->typed, memory->allocated),
			percent(memory->typed + memory->owned, memory->allocated));
	if (memory->allocated)
		append_terms(out, terminal, text);
	g_string_printf(text, "RSS %s", text_size(memory->rss).text);
	add_term(text, "=", memory->allocated, "objects");
	add_term(text, "-", memory->not_resident, "not resident");
	add_term(text, "+", memory->allocator_free, "free");
	add_term(text, "+", memory->allocator_overhead, "overhead");
	add_term(text, "+", memory->unexplained, "unexplained");
	add_term(text, "+", memory->other, "stacks and files");
	append_terms(out, terminal, text);
	g_string_printf(text, "PSS %s, which counts shared pages once",
			text_size(memory->pss).text);
	if (memory->processes > 1 && memory->pss)
		append_terms(out, terminal, text);
	if (!memory->allocator_free)
		return;
	g_string_printf(text, "free %s", text_size(memory->allocator_free).text);
	add_term(text, "=", memory->free_returnable, "returnable");
	add_term(text, "+", memory->free_pinned, "pinned by live objects");
	append_terms(out, terminal, text);
}

char *census_table_title(const struct source_process *process, const struct memory_split *memory)
{
	if (!process->is_service)
		return g_strdup_printf("%s (pid %u)", process->name, process->pid);
	return g_strdup_printf("%s (%s process%s)", process->name,
			       text_count(memory->processes).text,
			       memory->processes == 1 ? "" : "es");
}
