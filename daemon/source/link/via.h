/*
 * The route of --via: an outside stub behind any command that passes standard streams. Unless
 * --stub names a copy that is already there, the command runs a shell, which is sent a short script
 * and then the stub's own bytes.
 */
#pragma once

#include "source/link/route.h"

/* `word` is the target's id over there. */
MUST_CHECK struct route *via_route(const char *word, const struct source_options *options,
				   GError **error);

/* To a stub that is started with another argument than a process's id. It must be a plain word. */
MUST_CHECK struct route *via_route_with(const char *argument, const struct source_options *options,
					GError **error);
