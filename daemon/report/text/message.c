#include "report/text/message.h"

#include <stdio.h>

#include "report/text/text.h"

enum {
	MAX_REMEMBERED = 1000
};

static GMutex lock;
static char *panel;
static GHashTable *said;

/* The length of the whole lines that two texts start with alike. */
static size_t common_lines(const char *a, const char *b)
{
	size_t length = 0;
	for (size_t i = 0; a[i] && a[i] == b[i]; i++)
		if (a[i] == '\n')
			length = i + 1;
	return length;
}

/* Replaces the panel on the screen by `above` and `lines`, in one write so as not to flicker. */
static void redraw(const char *above, const char *lines)
{
	const char *old = panel ?: "";
	lines = lines ?: "";
	/* What stays the same is left alone, so that the user can select it. */
	size_t kept = *above ? 0 : common_lines(old, lines);
	unsigned height = 0;
	for (const char *at = old + kept; *at; at++)
		height += *at == '\n';

	g_autoptr(GString) out = g_string_new(NULL);
	if (height)
		g_string_append_printf(out, "\r\033[%uA\033[J", height);
	g_string_append(out, above);
	/* With wrapping off, a window that has just been narrowed cannot upset the count. */
	if (lines[kept])
		g_string_append_printf(out, "\033[?7l%s\033[?7h", lines + kept);
	fputs(out->str, stderr);
}

static void say(const char *text)
{
	g_autoptr(GString) line = g_string_new("heapcensus: ");
	text_append_printable(line, text);
	redraw(g_string_append_c(line, '\n')->str, panel);
}

static bool is_new(const char *text)
{
	if (!said)
		said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (g_hash_table_size(said) == MAX_REMEMBERED)
		g_hash_table_remove_all(said);
	g_autoptr(GRegex) number = g_regex_new(
		"\\b(0x[[:xdigit:]]+|\\d[\\d.,]*( ?([KMGT]i)?B| m?s)?)\\b", G_REGEX_RAW, 0, NULL);
	char *shape = g_regex_replace_literal(number, text, -1, 0, "#", 0, NULL);
	return !shape || g_hash_table_add(said, shape);
}

static G_GNUC_PRINTF(2, 0) void say_formatted(bool once, const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_mutex_lock(&lock);
	if (!once || is_new(text))
		say(text);
	g_mutex_unlock(&lock);
}

void message_say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	say_formatted(false, format, arguments);
	va_end(arguments);
}

void message_say_once(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	say_formatted(true, format, arguments);
	va_end(arguments);
}

void message_show_panel(const char *lines)
{
	g_mutex_lock(&lock);
	if (g_strcmp0(panel, lines) != 0) {
		redraw("", lines);
		g_free(panel);
		panel = g_strdup(lines);
	}
	g_mutex_unlock(&lock);
}

void message_keep_panel(void)
{
	g_mutex_lock(&lock);
	g_clear_pointer(&panel, g_free);
	g_mutex_unlock(&lock);
}
