/* What a kind of source provides. Each has struct source as its first member. */
#pragma once

#include "source/source.h"

struct source_kind {
	/* These two leave the modules' files to source.c. */
	bool (*list_modules)(struct source *source, GPtrArray *modules, GError **error);
	bool (*capture)(struct source *source, const struct plan *plan, uint64_t ticket,
			struct image *image, GError **error);
	module_fetcher *fetch;
	void (*release)(struct source *source);

	/* A file has none of the rest. */
	bool (*check_link)(struct source *source, GError **error);
	bool (*get_status)(struct source *source, struct source_status *status, GError **error);
	bool (*next_event)(struct source *source, struct source_event *event, GError **error);
	bool (*reconnect)(struct source *source, GError **error);
};

struct source {
	const struct source_kind *kind;
	const struct source_options *options;
	struct source_process process;
	struct module_store *store;
	GPtrArray *modules;
	int cancel_fd, event_fd;
	uint64_t rss; /* a file's */
};

void source_init(struct source *source, const struct source_kind *kind,
		 const struct source_options *options);
