/* What an output stream can show. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct terminal {
	bool can_redraw, has_colour;
	unsigned width, height; /* 0 if it is no terminal */
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_GROWTH,
	STYLE_SHRINKAGE,
	STYLE_WARNING,
};

/* Ask before each drawing, as windows are resized. */
struct terminal terminal_of(int fd);

/* The text must be printable already. */
void terminal_append(GString *out, const struct terminal *terminal, enum style style,
		     const char *text);

/* Appends any text as one line, shortened if the terminal is too narrow for it. */
G_GNUC_PRINTF(4, 5)
void terminal_add_line(GString *out, const struct terminal *terminal, enum style style,
		       const char *format, ...);

/* Appends printable text as lines that break at spaces, with `indent` before all but the first. */
void terminal_append_wrapped(GString *out, const char *text, unsigned indent, unsigned width);
