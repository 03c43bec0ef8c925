/*
 * Starts a command so that a stub can serve it from its first moment. The command keeps our
 * standard streams and process group. Signalling it and waiting for it are left to the caller.
 *
 * For the inside stub, it sets LD_PRELOAD and names a socket in the environment. For the outside
 * one, the child stops itself just before its exec.
 */
#pragma once

#include <sys/types.h>

#include "source/source.h"

struct launch;

/* Preloads the inside stub, unless `outside` is set or the command is static. */
MUST_CHECK struct launch *launch_start(char **command, bool outside, GError **error);
void launch_destroy(struct launch *launch);
DEFINE_CLEANUP(launch)

/* For an error of launch_start(): 126 or 127 as in a shell, or 125 if the failure was ours. */
int launch_failure_status(const GError *error);

pid_t launch_pid(const struct launch *launch);

/* For a command that will get no source, and so must not wait for one. */
void launch_let_go(struct launch *launch);

/* A command that takes no notice of the preloaded stub is reached from outside. */
MUST_CHECK struct source *
source_open_launched(struct launch *launch, const struct source_options *options, GError **error);
