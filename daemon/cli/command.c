#include "cli/command.h"

#include <errno.h>
#include <stdio.h>

bool command_print(const GString *text, GError **error)
{
	/* A reader that has seen enough, such as head, is no failure. */
	if ((fwrite(text->str, 1, text->len, stdout) == text->len && fflush(stdout) == 0) ||
	    errno == EPIPE)
		return true;
	return error_set_errno(error, "cannot write to standard output");
}
