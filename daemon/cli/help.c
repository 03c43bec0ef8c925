#include "cli/help.h"

#include <string.h>

#include "report/text/terminal.h"

enum {
	WIDTH = 80,
	TEXT_COLUMN = 26
};

static void append_entry(GString *out, const char *term, const char *text)
{
	bool is_long = strlen(term) > TEXT_COLUMN - 4;
	g_string_append_printf(out, "  %-*s", is_long ? 0 : TEXT_COLUMN - 2, term);
	if (is_long)
		g_string_append_printf(out, "\n%*s", TEXT_COLUMN, "");
	terminal_append_wrapped(out, text, TEXT_COLUMN, WIDTH);
}

static void append_example(GString *out, const char *example, int max_lines)
{
	g_auto(GStrv) lines = g_strsplit(example, "\n", -1);
	for (int i = 0; lines[i] && i < max_lines; i++)
		if (*lines[i])
			g_string_append_printf(out, "  %s\n", lines[i]);
}

void help_append_overview(GString *out)
{
	g_string_append(out, "usage: heapcensus COMMAND [OPTION...] ARGUMENT...\n\n"
			     "Shows what is in the heap of a running process, by type, how that "
			     "changes, and\nwhat holds it.\n\nCommands:\n");
	for (const struct command *const *command = command_table; *command; command++) {
		g_autofree char *term =
			g_strdup_printf("%s %s", (*command)->name, (*command)->arguments);
		append_entry(out, term, (*command)->summary);
	}
	g_string_append_c(out, '\n');
	terminal_append_wrapped(
		out,
		"A TARGET is a process's id or name, the path of a stub's socket, or "
		"a relay's HOST:PORT. A SOURCE is a TARGET, a snapshot or a core file.",
		0, WIDTH);
	g_string_append(out, "\nExamples:\n");
	for (const struct command *const *command = command_table; *command; command++)
		append_example(out, (*command)->example, 1);
	g_string_append(out, "\n\"heapcensus COMMAND --help\" lists a command's options, and "
			     "\"heapcensus --version\"\nprints the release.\n");
}

char *help_option_synopsis(const struct option_row *row)
{
	GString *text = g_string_new(NULL);
	if (row->letter)
		g_string_printf(text, "-%c, ", row->letter);
	g_string_append_printf(text, "--%s", row->name);
	if (row->value)
		g_string_append_printf(text, " %s", row->value);
	return g_string_free(text, FALSE);
}

char *help_option_text(const struct option_row *row)
{
	return row->preset ? g_strdup_printf("%s (default: %s)", row->help, row->preset)
			   : g_strdup(row->help);
}

void help_append_command(GString *out, const struct command *command)
{
	g_string_append_printf(out, "usage: heapcensus %s [OPTION...] %s\n\n", command->name,
			       command->arguments);
	terminal_append_wrapped(out, command->description, 0, WIDTH);
	g_string_append(out, "\nOptions:\n");
	for (const struct option_row *row = options_table; row->name; row++) {
		if (!(row->commands & command->bit))
			continue;
		g_autofree char *synopsis = help_option_synopsis(row);
		g_autofree char *term = g_strconcat(row->letter ? "" : "    ", synopsis, NULL);
		g_autofree char *text = help_option_text(row);
		append_entry(out, term, text);
	}
	g_string_append(out, "\nExamples:\n");
	append_example(out, command->example, G_MAXINT);
}
