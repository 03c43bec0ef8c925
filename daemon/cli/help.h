/* What --help prints, made from the tables of commands and options. */
#pragma once

#include "cli/commands.h"

void help_append_overview(GString *out);
void help_append_command(GString *out, const struct command *command);

/* "-i, --interval TIME|off", and the help with its default. Free them with g_free(). */
char *help_option_synopsis(const struct option_row *row);
char *help_option_text(const struct option_row *row);
