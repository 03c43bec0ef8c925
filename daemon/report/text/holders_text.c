#include "report/text/holders_text.h"

#include <string.h>

#include "report/csv/csv.h"
#include "report/folder/holders_file.h"
#include "report/text/text.h"

#define ARROW " " PATHS_ARROW " "
#define CONSERVATIVE_ARROW " " PATHS_CONSERVATIVE_ARROW " "

enum {
	KEYS_PER_LEAK = 4,
	PATH_INDENT = 4,
	STEP_INDENT = 6,
	WORD_INDENT = 10,
};

/* Where the next step's arrow begins, with the space before it; else the end. */
static const char *find_arrow(const char *text)
{
	for (; *text; text++)
		if (*text == ' ' &&
		    (g_str_has_prefix(text, ARROW) || g_str_has_prefix(text, CONSERVATIVE_ARROW)))
			break;
	return text;
}

struct wrapping {
	GString *out;
	const struct terminal *terminal;
	unsigned width, column;
};

static unsigned columns_of(const char *text)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	return text_append_fitted(shown, text, G_MAXUINT);
}

/* A space, or a new line if `columns` would not fit after that. */
static void make_room(struct wrapping *wrapping, unsigned columns, unsigned indent)
{
	bool fits = wrapping->column + 1 + columns <= wrapping->width;
	g_string_append_printf(wrapping->out, "%s%*s", fits ? "" : "\n", fits ? 1 : indent, "");
	wrapping->column = fits ? wrapping->column + 1 : indent;
}

static void append_word(struct wrapping *wrapping, enum style style, const char *word)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	wrapping->column += text_append_fitted(shown, word, G_MAXUINT);
	terminal_append(wrapping->out, wrapping->terminal, style, shown->str);
}

static void append_step(struct wrapping *wrapping, enum style style, const char *step)
{
	g_auto(GStrv) words = g_strsplit(step, " ", -1);
	size_t start = wrapping->out->len;
	for (char **word = words; *word; word++) {
		if (word != words)
			make_room(wrapping, columns_of(*word), WORD_INDENT);
		append_word(wrapping, g_str_equal(*word, &PATHS_REPEATED[1]) ? STYLE_FAINT : style,
			    *word);
	}
	if (strchr(wrapping->out->str + start, '\n'))
		wrapping->column = wrapping->width;
}

/* Lines break between steps if they can. Nothing is cut, as any field may be the one to fix. */
void holders_text_append_path(GString *out, const struct terminal *terminal, const char *path)
{
	struct wrapping wrapping = {out, terminal, terminal->width ?: G_MAXUINT, PATH_INDENT};
	g_string_append_printf(out, "%*s", PATH_INDENT, "");
	for (const char *arrow = NULL;;) {
		const char *end = find_arrow(path);
		g_autofree char *step = g_strndup(path, end - path);
		if (arrow) {
			make_room(&wrapping, columns_of(arrow) + 1 + columns_of(step), STEP_INDENT);
			append_word(&wrapping,
				    g_str_equal(arrow, PATHS_ARROW) ? STYLE_FAINT : STYLE_WARNING,
				    arrow);
			append_word(&wrapping, STYLE_PLAIN, " ");
		}
		append_step(&wrapping, arrow ? STYLE_PLAIN : STYLE_BOLD, step);
		if (!*end)
			break;
		arrow = g_str_has_prefix(end, ARROW) ? PATHS_ARROW : PATHS_CONSERVATIVE_ARROW;
		path = end + strlen(arrow) + 2;
	}
	g_string_append_c(out, '\n');
}

static void append_note(GString *out, const struct terminal *terminal, const char *note)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	terminal_append_wrapped(lines, note, 0, terminal->width);
	g_string_append_c(out, '\n');
	terminal_append(out, terminal, STYLE_FAINT, g_strchomp(lines->str));
	g_string_append_c(out, '\n');
}

static void append_legend(GString *out, const struct terminal *terminal, size_t since)
{
	if (strstr(out->str + since, CONSERVATIVE_ARROW))
		append_note(
			out, terminal,
			PATHS_CONSERVATIVE_ARROW
			" is conservative: a word there has the object's address, but no type says that it is a pointer.");
	if (strstr(out->str + since, &FOREST_DOUBTFUL[1]))
		append_note(
			out, terminal,
			"(doubtful): a pointer on that path may be left over, or another root holds the objects as well.");
}

static struct amount amount_of(const json_t *object)
{
	return (struct amount){holders_file_number(object, "total"),
			       holders_file_number(object, "count")};
}

static struct short_text share_of(struct amount part, struct amount whole)
{
	double share = 100.0 * (double)part.total / (double)MAX(whole.total, 1);
	if (part.total >= whole.total)
		return text_printf("100%%");
	return share < 0.1 ? text_printf("<0.1%%") : text_printf("%.1f%%", MIN(share, 99.9));
}

static void append_title(GString *out, const struct terminal *terminal, const json_t *entry)
{
	struct amount all = amount_of(entry);
	uint64_t retained = holders_file_number(entry, "retained");
	g_autoptr(GString) title = g_string_new(NULL);
	g_string_printf(title, "%s: %s in %s", holders_file_text(entry, "key"),
			text_size(all.total).text, text_objects(all.count).text);
	const json_t *evidence = json_object_get(entry, "evidence");
	for (size_t i = 0; i < json_array_size(evidence); i++) {
		const json_t *part = json_array_get(evidence, i);
		if (g_str_equal(holders_file_text(part, "evidence"),
				names_evidence_text(EVIDENCE_GUESS)))
			g_string_append_printf(title, " (%s by a guess)",
					       text_count(amount_of(part).count).text);
	}
	if (retained)
		g_string_append_printf(title, ", retaining %s", text_size(retained).text);
	terminal_add_line(out, terminal, STYLE_BOLD, "%s", title->str);
}

void holders_text_append_key(GString *out, const struct terminal *terminal, const json_t *entry)
{
	size_t start = out->len;
	struct amount all = amount_of(entry), rest = all;
	const json_t *paths = json_object_get(entry, "paths");
	append_title(out, terminal, entry);
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const json_t *path = json_array_get(paths, i);
		struct amount amount = amount_of(path);
		bool is_lost = g_str_equal(holders_file_text(path, "root"), "unreachable");
		g_string_append_c(out, '\n');
		terminal_add_line(out, terminal, is_lost ? STYLE_WARNING : STYLE_PLAIN,
				  "  %s (%s) in %s%s", text_size(amount.total).text,
				  share_of(amount, all).text, text_objects(amount.count).text,
				  is_lost ? " that no root reaches" : "");
		holders_text_append_path(out, terminal, holders_file_text(path, "text"));
		rest.total -= MIN(rest.total, amount.total);
		rest.count -= MIN(rest.count, amount.count);
	}
	uint64_t path_count = holders_file_number(entry, "path_count");
	if (path_count > json_array_size(paths)) {
		uint64_t more = path_count - json_array_size(paths);
		g_string_append_c(out, '\n');
		terminal_add_line(out, terminal, STYLE_FAINT, "  %s (%s) in %s on %s more %s",
				  text_size(rest.total).text, share_of(rest, all).text,
				  text_objects(rest.count).text, text_count(more).text,
				  more == 1 ? "path" : "paths");
	}
	append_legend(out, terminal, start);
}

void holders_text_append_csv(GString *out, const json_t *entry)
{
	const json_t *paths = json_object_get(entry, "paths");
	g_string_append(out, "path,total,count,root\n");
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const json_t *path = json_array_get(paths, i);
		csv_add_text(out, holders_file_text(path, "text"));
		csv_add_number(out, amount_of(path).total);
		csv_add_number(out, amount_of(path).count);
		csv_add_text(out, holders_file_text(path, "root"));
		csv_end_row(out);
	}
}

static void append_key_of_leak(GString *out, const struct terminal *terminal, const json_t *suspect,
			       bool is_first)
{
	terminal_add_line(out, terminal, is_first ? STYLE_GROWTH : STYLE_PLAIN,
			  "  %s%s: +%s an hour, now %s in %s", is_first ? "" : "  and ",
			  holders_file_text(suspect, "key"),
			  text_size(holders_file_number(suspect, "bytes_per_hour")).text,
			  text_size(amount_of(suspect).total).text,
			  text_objects(amount_of(suspect).count).text);
	if (is_first && *holders_file_text(suspect, "holder"))
		holders_text_append_path(out, terminal, holders_file_text(suspect, "holder"));
}

/* In an earlier release's folder, each key is a leak by itself. */
static uint64_t leak_at(const json_t *suspects, size_t index)
{
	return holders_file_number(json_array_get(suspects, index), "leak") ?: index + 1;
}

static void append_leak(GString *out, const struct terminal *terminal, const json_t *suspects,
			uint64_t leak, bool is_whole)
{
	size_t count = 0;
	g_string_append_c(out, '\n');
	for (size_t i = 0; i < json_array_size(suspects); i++)
		if (leak_at(suspects, i) == leak && (count++ < KEYS_PER_LEAK || is_whole))
			append_key_of_leak(out, terminal, json_array_get(suspects, i), count == 1);
	if (count > KEYS_PER_LEAK && !is_whole)
		terminal_add_line(out, terminal, STYLE_FAINT, "    and %s more, in run.json",
				  text_count(count - KEYS_PER_LEAK).text);
}

static void append_leaks(GString *out, const struct terminal *terminal, const json_t *suspects,
			 unsigned top)
{
	size_t start = out->len, keys = json_array_size(suspects), leaks = 0;
	for (size_t i = 0; i < keys; i++)
		leaks = MAX(leaks, MIN(leak_at(suspects, i), keys));
	size_t shown = top ? MIN(top, leaks) : leaks;
	terminal_add_line(
		out, terminal, STYLE_BOLD, "Suspects: %s %s grown steadily%s",
		text_count(keys).text, keys == 1 ? "key has" : "keys have",
		leaks == keys
			? ""
			: text_printf(", in %zu %s", leaks, leaks == 1 ? "leak" : "leaks").text);
	for (size_t leak = 1; leak <= shown; leak++)
		append_leak(out, terminal, suspects, leak, !top);
	if (shown < leaks) {
		g_string_append_c(out, '\n');
		terminal_add_line(out, terminal, STYLE_FAINT, "  and %s more, in run.json",
				  text_count(leaks - shown).text);
	}
	append_legend(out, terminal, start);
}

void holders_text_append_conclusions(GString *out, const struct terminal *terminal,
				     const json_t *run, unsigned top)
{
	const json_t *suspects = json_object_get(run, "suspects");
	g_auto(GStrv) sentences = g_strsplit(holders_file_text(run, "verdict"), "\n", -1);
	if (json_array_size(suspects))
		append_leaks(out, terminal, suspects, top);
	else if (!*sentences)
		terminal_add_line(out, terminal, STYLE_PLAIN,
				  "No suspects: no key has grown steadily.");
	if (*sentences) {
		g_string_append(out, json_array_size(suspects) ? "\n" : "");
		terminal_add_line(out, terminal, STYLE_BOLD, "Verdict");
	}
	for (char **sentence = sentences; *sentence; sentence++) {
		g_autoptr(GString) line = g_string_new(NULL);
		text_append_printable(line, *sentence);
		terminal_append_wrapped(out, line->str, PATH_INDENT, terminal->width);
	}
}
