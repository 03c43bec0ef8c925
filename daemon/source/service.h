/*
 * A source of many processes: a tree, or a cgroup. They are listed anew for each sample, and each
 * has a stub only while it is visited. A tree's first process keeps its stub, for the program's
 * events. All share one store of modules' files, so each build is read once.
 */
#pragma once

#include "source/link/route.h"

bool service_is_cgroup(const char *word, const struct source_options *options);

/* The options must outlive the source. The second takes over the route to the first process. */
MUST_CHECK struct source *service_open_cgroup(const char *folder,
					      const struct source_options *options, GError **error);
MUST_CHECK struct source *service_open_tree(struct route *route,
					    const struct source_options *options, GError **error);
