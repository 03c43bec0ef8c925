/* Finds the command, parses its options, runs it, and prints its error. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/room.h"
#include "base/spill.h"
#include "cli/help.h"
#include "config.h"
#include "report/text/message.h"

static const struct command *find(const char *name, GError **error)
{
	for (const struct command *const *command = command_table; *command; command++)
		if (strcmp((*command)->name, name) == 0)
			return *command;
	if (g_ascii_isdigit(*name))
		error_set(error, ERROR_USAGE,
			  "a command must come first; try \"heapcensus attach %s\"", name);
	else
		error_set(error, ERROR_USAGE, "%s is not a command; see \"heapcensus --help\"",
			  name);
	return NULL;
}

/* The overview, if there is no command. */
static int print_help(const struct command *command, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	if (command)
		help_append_command(text, command);
	else
		help_append_overview(text);
	return command_print(text, error) ? STATUS_OK : STATUS_FAILED;
}

static bool check_arguments(const struct command *command, char **arguments, GError **error)
{
	unsigned count = g_strv_length(arguments);
	if (count < command->min_arguments)
		return error_set(error, ERROR_USAGE, "%s needs %s; see \"heapcensus %s --help\"",
				 command->name, command->arguments, command->name);
	if (count > command->max_arguments)
		return error_set(error, ERROR_USAGE, "%s takes only %s; drop \"%s\"", command->name,
				 command->arguments, arguments[command->max_arguments]);
	return true;
}

/* The search passes over what it cannot open, so a mistyped path would only show as vague names. */
static bool check_debug_dirs(char **paths, GError **error)
{
	for (; paths && *paths; paths++)
		if (access(*paths, R_OK) != 0)
			return error_set(error, ERROR_USAGE,
					 "cannot read --debug-dir %s: %s; give a path on this host",
					 *paths, g_strerror(errno));
	return true;
}

static void say(const char *line)
{
	message_say("%s", line);
}

static int run(const struct command *command, const struct options *options, GError **error)
{
	if (command->bit & FOR_CAPTURING)
		room_set_limit(options->memory);
	spill_allow(options->spill_dir, say);
	return command->run(options, error);
}

static int parse_and_run(const struct command *command, char **words, GError **error)
{
	struct options options;
	int status = command->bit == FOR_RUN ? STATUS_RUN_FAILED : STATUS_USAGE;
	if (options_parse(&options, command->bit, words, error)) {
		if (options.help)
			status = print_help(command, error);
		else if (check_arguments(command, options.arguments, error) &&
			 check_debug_dirs(options.debug_dirs, error))
			status = run(command, &options, error);
	}
	options_release(&options);
	return status;
}

static int dispatch(char **words, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	if (!*words) {
		help_append_overview(text);
		fputs(text->str, stderr);
		return STATUS_USAGE;
	}
	if (g_strv_contains((const char *const[]){"--version", "-V", NULL}, *words)) {
		g_string_assign(text, PACKAGE_STRING "\n");
		return command_print(text, error) ? STATUS_OK : STATUS_FAILED;
	}
	bool wants_help =
		g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, *words);
	if (wants_help && !*++words)
		return print_help(NULL, error);
	const struct command *command = find(*words, error);
	if (!command)
		return STATUS_USAGE;
	return wants_help ? print_help(command, error) : parse_and_run(command, words, error);
}

static void do_nothing(int number)
{
	(void)number;
}

/* A handler, unlike SIG_IGN, is not passed on to the programs that we start. */
static void survive(int number)
{
	if (signal(number, do_nothing) == SIG_IGN)
		signal(number, SIG_IGN);
}

int main(int count, char **words)
{
	setlocale(LC_CTYPE, "");
	/* A closed pipe and a file size limit become errors of the write that met them. */
	survive(SIGPIPE);
	survive(SIGXFSZ);
	g_autoptr(GError) error = NULL;
	int status = dispatch(words + (count > 0), &error);
	if (error)
		message_say("%s", error->message);
	return status == STATUS_FAILED && error_is(error, ERROR_USAGE) ? STATUS_USAGE : status;
}
