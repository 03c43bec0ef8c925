/*
 * From the word that the user typed to a source: a process, a socket, a relay, a snapshot or a
 * core.
 */
#pragma once

#include "source/link/route.h"

/* `word` is what the user gave as a TARGET or SOURCE. The options must outlive the source. */
MUST_CHECK struct source *source_open(const char *word, const struct source_options *options,
				      GError **error);
/* The same for a TARGET, where a file of that name does not count. */
MUST_CHECK struct source *source_open_target(const char *word, const struct source_options *options,
					     GError **error);
/* `word` is a TARGET. The options must outlive the route. */
MUST_CHECK struct route *route_find(const char *word, const struct source_options *options,
				    GError **error);
