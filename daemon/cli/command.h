/* What a command is. Each has a file in commands/ with its struct, and a row in commands.c. */
#pragma once

#include "cli/options.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_LIMIT_PASSED = 3,
	STATUS_PARTIAL = 4,
	/* Under `run`, where lower ones are the command's. launch.h adds 126 and 127. */
	STATUS_RUN_FAILED = 125,
	STATUS_SIGNALLED = 128,
};

struct command {
	const char *name;
	unsigned bit;          /* its FOR_ constant */
	const char *arguments; /* for the usage line: "OLD NEW" */
	unsigned min_arguments, max_arguments;
	const char *summary;     /* one short line */
	const char *description; /* sentences, which get wrapped */
	const char *example;     /* a whole command line, or several lines */

	/*
	 * Returns the exit status. If it sets the error, main() prints that, and turns
	 * STATUS_FAILED into STATUS_USAGE for an ERROR_USAGE.
	 */
	int (*run)(const struct options *options, GError **error);
};

/* Writes a result to standard output. */
MUST_CHECK bool command_print(const GString *text, GError **error);
