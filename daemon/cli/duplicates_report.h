/* `census --duplicates`: takes a census, and prints its equal strings and buffers. */
#pragma once

#include "cli/options.h"

/* Returns the exit status, as a command does. */
int duplicates_report_run(const struct options *options, GError **error);
