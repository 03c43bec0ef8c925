/*
 * A link to the standard input and output of a command that we start, such as the outside stub or
 * ssh. Its standard error is kept in memory, to explain a failure.
 */
#pragma once

#include "source/link/link.h"

enum command_terminal {
	COMMAND_APART,      /* in a process group of its own, out of reach of Ctrl-C and Ctrl-Z */
	COMMAND_MAY_PROMPT, /* in ours, so that it can ask for a password */
};

/* If the command ends early, the link's error quotes its last line on standard error. */
MUST_CHECK struct link *command_link_start(const char *const *command,
					   enum command_terminal terminal, GError **error);
