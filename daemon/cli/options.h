/* Parses a command's words by the table of options, and hands each stage its part of them. */
#pragma once

#include "cli/options_table.h"
#include "run/options.h"

/* `words` start with the command's name, and must outlive the options. Release them even on
 * failure. */
MUST_CHECK bool options_parse(struct options *options, unsigned command, char **words,
			      GError **error);
void options_release(struct options *options);

/* These point into the options. */
struct source_options options_for_source(const struct options *options);
struct analysis_options options_for_analysis(const struct options *options);

/* The fields of all --by options as one list, or "type". Free it with g_free(). */
char *options_joined_by(const struct options *options);

/* --top, or `preset` if it was not given. */
unsigned options_top(const struct options *options, unsigned preset);

/* For `attach` and `run`. The caller frees `as_given`. */
struct run_options options_for_run(const struct options *options, unsigned command);
