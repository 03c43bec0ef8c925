/*
 * Prints the manual page's commands and options, or their part of the shell's completion, from the
 * tables that the program itself goes by.
 */
#include <stdio.h>
#include <string.h>

#include "census/key_function.h"
#include "cli/help.h"

static void print_roff(const char *before, const char *text)
{
	printf("%s\\&", before);
	for (; *text; text++) {
		const char *glyph = *text == '-'    ? "\\-"
				    : *text == '\'' ? "\\(aq"
				    : *text == '\\' ? "\\e"
						    : NULL;
		if (glyph)
			fputs(glyph, stdout);
		else
			putchar(*text);
	}
	puts("\\fR");
}

static void print_manual(void)
{
	puts(".SH COMMANDS");
	for (const struct command *const *command = command_table; *command; command++) {
		g_autofree char *usage = g_strdup_printf("heapcensus %s [OPTION...] %s",
							 (*command)->name, (*command)->arguments);
		print_roff(".TP\n\\fB", usage);
		print_roff("", (*command)->description);
		print_roff(".IP\n.EX\n", (*command)->example);
		puts(".EE");
	}
	puts(".SH OPTIONS");
	for (const struct option_row *row = options_table; row->name; row++) {
		g_autofree char *synopsis = help_option_synopsis(row);
		g_autofree char *text = help_option_text(row);
		print_roff(".TP\n\\fB", synopsis);
		const char *before = "For \\fB";
		for (const struct command *const *command = command_table; *command; command++)
			if (row->commands & (*command)->bit) {
				printf("%s%s\\fR", before, (*command)->name);
				before = ", \\fB";
			}
		print_roff(":\n", text);
	}
}

static char *list_fields(void)
{
	GString *fields = g_string_new(NULL);
	for (const struct key_function *const *function = key_functions; *function; function++)
		g_string_append_printf(fields, " %s", (*function)->name);
	return g_string_free(fields, FALSE);
}

/* The words that may follow an option, parted by spaces; NULL if it is no choice of words. */
static char *choices_of(const struct option_row *row)
{
	if (row->field == offsetof(struct options, by))
		return list_fields();
	bool is_choice = row->value && !row->value[strspn(row->value, G_CSET_a_2_z "|-")];
	return is_choice ? g_strdelimit(g_strdup(row->value), "|", ' ') : NULL;
}

static bool takes_path(const struct option_row *row)
{
	return row->type == OPTION_PATH || row->type == OPTION_PATHS;
}

static bool takes_process(const struct command *command)
{
	return command->bit & (FOR_REACHING | FOR_RELAY);
}

static void print_bash_command(const struct command *command)
{
	printf("\t%s)\n\t\tcase $previous in\n", command->name);
	for (const struct option_row *row = options_table; row->name; row++) {
		g_autofree char *choices = choices_of(row);
		if (!(row->commands & command->bit) || !row->value)
			continue;
		printf(row->letter ? "\t\t--%s | -%c) " : "\t\t--%s) ", row->name, row->letter);
		if (choices)
			printf("_heapcensus_offer -W '%s'; ", choices);
		puts(takes_path(row) ? "_heapcensus_offer -f; return ;;" : "return ;;");
	}
	printf("\t\tesac\n\t\toptions='");
	for (const struct option_row *row = options_table; row->name; row++)
		if (row->commands & command->bit)
			printf(" --%s", row->name);
	printf("'\n\t\targuments=%s\n\t\t;;\n", takes_process(command)    ? "processes"
						: command->bit == FOR_RUN ? "programs"
									  : "files");
}

static void print_bash(void)
{
	printf("\tcommands='");
	for (const struct command *const *command = command_table; *command; command++)
		printf(" %s", (*command)->name);
	puts("'\n\tcase ${COMP_WORDS[1]} in");
	for (const struct command *const *command = command_table; *command; command++)
		print_bash_command(*command);
	puts("\tesac");
}

int main(int count, char **arguments)
{
	const char *what = count == 2 ? arguments[1] : "";
	if (strcmp(what, "manual") == 0)
		print_manual();
	else if (strcmp(what, "bash") == 0)
		print_bash();
	else
		g_error("give manual or bash");
	return fflush(stdout) != 0;
}
