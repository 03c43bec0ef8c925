#include "report/folder/ghc_debug.h"

#include <string.h>

#include "report/text/text.h"

/* Haskell shows a Double with the fewest digits that give it back, and at least one decimal. */
static void append_double(GString *out, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	int decimals = 1;
	do
		g_snprintf(text, sizeof(text), "%.*f", decimals, value);
	while (g_ascii_strtod(text, NULL) != value && ++decimals <= 17);
	g_string_append(out, text);
}

void ghc_debug_append(GString *out, const struct census *census, unsigned top)
{
	g_string_append(out, "key, total, count, max, avg\n");
	for (size_t i = 0; i < census->rows->len && (!top || i < top); i++) {
		const struct census_row *row = census_row(census, i);
		/* The layout has no quotes, so a line end in a key must be escaped. */
		text_append_printable(out, row->key);
		g_string_append_printf(
			out, ":%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT ":",
			row->total, row->count, row->max);
		append_double(out, row->count ? (double)row->total / (double)row->count : 0);
		g_string_append_c(out, '\n');
	}
}

static bool matches(const char *pattern, const char *text, size_t size)
{
	g_autofree char *start = g_strndup(text, MIN(size, 1U << 20));
	return g_regex_match_simple(pattern, start, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

bool ghc_debug_recognise(GBytes *text)
{
	size_t size;
	const char *data = g_bytes_get_data(text, &size);
	/* The same header above rows with commas, or with quotes, is a spreadsheet's CSV. */
	return size && (matches("^\\s*key; total; count; max; avg\\s*+(?!\")", data, size) ||
			matches("^\\s*key, ?total, ?count, ?max, ?avg\\s*+"
				"[^\\r\\n]*(:\\d+){3}:[\\d.e]+[ \\t]*([\\r\\n]|$)",
				data, size));
}

/* Keys hold both separators, so fields are cut off from the right. */
static const char *cut_field(char *line, char separator)
{
	char *at = strrchr(line, separator);
	if (!at)
		return "";
	*at = '\0';
	return g_strstrip(at + 1);
}

static bool cut_number(char *line, char separator, uint64_t *number)
{
	return g_ascii_string_to_unsigned(cut_field(line, separator), 10, 0, G_MAXINT64, number,
					  NULL);
}

static bool parse_row(char *line, char separator, struct census *census)
{
	struct census_row row = {.key = line};
	if (!*cut_field(line, separator) || !cut_number(line, separator, &row.max) ||
	    !cut_number(line, separator, &row.count) || !cut_number(line, separator, &row.total) ||
	    !*line)
		return false;
	census_add(census, &row);
	return true;
}

bool ghc_debug_parse(const char *name, GBytes *text, struct census *census, GError **error)
{
	size_t size;
	const char *data = g_bytes_get_data(text, &size);
	g_autofree char *copy = g_strndup(data, size);
	const char *line_end = strchr(copy, '\n') ? "\n" : "\r";
	char separator = 0, *rest = copy;
	census->lacks_unreachable = true;
	for (unsigned number = 1; rest; number++) {
		char *line = g_strstrip(strsep(&rest, line_end));
		if (!*line)
			continue;
		if (!separator)
			separator = strchr(line, ';') ? ';' : ':';
		else if (!parse_row(line, separator, census))
			return error_set(
				error, ERROR_FAILED,
				"%s, line %u: the row is not ghc-debug's key, total, count, max "
				"and avg, parted by \"%c\"; the file may be cut short",
				name, number, separator);
	}
	return true;
}
