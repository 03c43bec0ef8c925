/* What a kind of source provides. Each has struct source as its first member. */
#pragma once

#include "source/replies.h"
#include "source/target.h"

struct source;

struct source_kind {
	/* These two leave the modules' files to source.c. */
	bool (*list_modules)(struct source *source, GPtrArray *modules, GError **error);
	bool (*capture)(struct source *source, const struct plan *plan, uint64_t ticket,
			struct image *image, GError **error);
	module_fetcher *fetch;
	void (*release)(struct source *source);

	/* Asked of each module whose file could not be had. Optional. */
	bool (*can_do_without)(struct source *source, const struct module *module, GError **error);

	/* A file has none of the rest. */
	bool (*get_status)(struct source *source, struct source_status *status, GError **error);
	bool (*peek)(struct source *source, target_addr address, void *into, size_t size);
	bool (*next_event)(struct source *source, struct source_event *event, GError **error);
	GByteArray *(*take_spans)(struct source *source);
	void (*proceed)(struct source *source, uint64_t ticket);
	bool (*reconnect)(struct source *source, GError **error);

	/* A service has this in place of the first three. */
	bool (*each_process)(struct source *source, const struct process_visitor *visitor,
			     GError **error);
};

struct source {
	const struct source_kind *kind;
	const struct source_options *options;
	struct source_process process;
	struct module_store *store;
	GPtrArray *modules;
	int cancel_fd, event_fd;
	uint64_t received;
	uint64_t rss;               /* a file's */
	Wire__Reply *capture_start; /* of the last capture, as it came, for a snapshot */
};

void source_init(struct source *source, const struct source_kind *kind,
		 const struct source_options *options);

/* Keeps the last reply as `capture_start`. */
void source_keep_start(struct source *source, struct replies *replies);
