#include "report/csv/csv.h"

#include <string.h>

#include "report/text/text.h"

bool csv_needs_guard(const char *text)
{
	/* A text that looks guarded already is guarded again, so that reading it back is exact. */
	text += strspn(text, "' ");
	return *text && strchr("=+-@\t\r", *text);
}

/* Our reader trims the blanks around a cell that has no quotes. */
static bool needs_quotes(const char *text)
{
	return strpbrk(text, ",\"\r\n\t") || *text == ' ' || g_str_has_suffix(text, " ") ||
	       strstr(text, "\u00a0");
}

void csv_add_text(GString *out, const char *text)
{
	text = text ? text : "";
	size_t start = out->len;
	if (csv_needs_guard(text))
		g_string_append_c(out, '\'');
	text_append_valid(out, text);
	if (needs_quotes(text)) {
		g_autofree char *cell = g_strdup(out->str + start);
		g_string_append_c(g_string_truncate(out, start), '"');
		for (const char *at = cell; *at; at++) {
			if (*at == '"')
				g_string_append_c(out, '"');
			g_string_append_c(out, *at);
		}
		g_string_append_c(out, '"');
	}
	g_string_append_c(out, ',');
}

void csv_add_number(GString *out, uint64_t number)
{
	text_append_number(out, number);
	g_string_append_c(out, ',');
}

void csv_add_signed(GString *out, int64_t number)
{
	if (number < 0)
		g_string_append_c(out, '-');
	csv_add_number(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static void add_thousandths(GString *out, uint64_t thousandths)
{
	g_string_append_printf(out, "%" G_GUINT64_FORMAT ".%03u,", thousandths / 1000,
			       (unsigned)(thousandths % 1000));
}

void csv_add_seconds(GString *out, uint64_t ns)
{
	add_thousandths(out, ns / NS_PER_MS);
}

void csv_add_milliseconds(GString *out, uint64_t ns)
{
	add_thousandths(out, ns / NS_PER_US);
}

void csv_end_row(GString *out)
{
	out->str[out->len - 1] = '\n';
}
