#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/help.h"
#include "config.h"
#include "report/message.h"

// clang-format off
const struct command *const command_table[] = {
	&attach_command,
	&run_command,
	&census_command,
	&why_command,
	&diff_command,
	&snapshot_command,
	&view_command,
	&export_command,
	&relay_command,
	NULL,
};
// clang-format on

bool command_print(const GString *text, GError **error)
{
	/* A reader that has seen enough, such as head, is no failure. */
	if ((fwrite(text->str, 1, text->len, stdout) == text->len && fflush(stdout) == 0) ||
	    errno == EPIPE)
		return true;
	return error_set_errno(error, "cannot write to standard output");
}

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

static int parse_and_run(const struct command *command, char **words, GError **error)
{
	struct options options;
	int status = command->bit == FOR_RUN ? STATUS_RUN_FAILED : STATUS_USAGE;
	if (options_parse(&options, command->name, command->bit, words, error)) {
		if (options.help)
			status = print_help(command, error);
		else if (check_arguments(command, options.arguments, error) &&
			 check_debug_dirs(options.debug_dirs, error))
			status = command->run(&options, error);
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
	return wants_help ? print_help(command, error) : parse_and_run(command, words + 1, error);
}

int command_main(char **words)
{
	g_autoptr(GError) error = NULL;
	int status = dispatch(words, &error);
	if (!error)
		return status;
	message_say("%s", error->message);
	return status == STATUS_FAILED && error_is(error, ERROR_USAGE) ? STATUS_USAGE : status;
}
