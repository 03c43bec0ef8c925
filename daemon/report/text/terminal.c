#include "report/text/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "report/text/text.h"

struct terminal terminal_of(int fd)
{
	struct winsize size = {0};
	if (!isatty(fd))
		return (struct terminal){0};
	ioctl(fd, TIOCGWINSZ, &size);
	const char *no_colour = g_getenv("NO_COLOR");
	/* A job in the background shares the screen with the shell, and must not draw over it. */
	pid_t foreground = tcgetpgrp(fd);
	bool is_dumb = g_strcmp0(g_getenv("TERM"), "dumb") == 0;
	return (struct terminal){
		.can_redraw = !is_dumb && (foreground <= 0 || foreground == getpgrp()),
		.has_colour = !is_dumb && !(no_colour && *no_colour),
		.width = size.ws_col ? size.ws_col : 80,
		.height = size.ws_row ? size.ws_row : 24,
	};
}

void terminal_append(GString *out, const struct terminal *terminal, enum style style,
		     const char *text)
{
	static const char *const codes[] = {
		[STYLE_BOLD] = "1",       [STYLE_FAINT] = "2",    [STYLE_GROWTH] = "31",
		[STYLE_SHRINKAGE] = "36", [STYLE_WARNING] = "33",
	};
	if (terminal->has_colour && style != STYLE_PLAIN && *text)
		g_string_append_printf(out, "\033[%sm%s\033[m", codes[style], text);
	else
		g_string_append(out, text);
}

void terminal_add_line(GString *out, const struct terminal *terminal, enum style style,
		       const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	g_autoptr(GString) line = g_string_new(NULL);
	text_append_fitted(line, text, terminal->width ? terminal->width : G_MAXUINT);
	terminal_append(out, terminal, style, line->str);
	g_string_append_c(out, '\n');
}

void terminal_append_wrapped(GString *out, const char *text, unsigned indent, unsigned width)
{
	const char *line_start = strrchr(out->str, '\n');
	size_t column = strlen(line_start ? line_start + 1 : out->str);
	for (bool is_first = true; *text; is_first = false) {
		size_t length = strcspn(text, " ");
		if (!is_first && width && column + 1 + length > width) {
			g_string_append_printf(out, "\n%*s", indent, "");
			column = indent;
		} else if (!is_first) {
			g_string_append_c(out, ' ');
			column++;
		}
		g_string_append_len(out, text, (gssize)length);
		column += length;
		text += length + strspn(text + length, " ");
	}
	g_string_append_c(out, '\n');
}
