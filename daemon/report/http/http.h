/*
 * Serves a run's folder: the page, the JSON API, events and metrics. The server has a thread and a
 * view of the folder of its own, so nothing that a client does can delay a sample.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct http_options {
	const char *address;    /* [HOST:]PORT; the host defaults to loopback, and port 0 is any */
	const char *folder;     /* need not exist yet */
	struct run_reader *run; /* taken over, in place of a folder; or NULL */

	/*
	 * What the page may ask of a daemon. They are called on the server's thread and must not
	 * block. Without `want_census` the run counts as recorded, and its folder is polled.
	 */
	void (*want_census)(void *context);
	void (*want_holders)(void *context, const char *key); /* a sample, with this key's paths */
	void *context;
};

struct http;

/* The token is $HEAPCENSUS_TOKEN, or else random. A malformed address is an ERROR_USAGE. */
MUST_CHECK struct http *http_create(const struct http_options *options, GError **error);

/* Tells the open pages how the run ended, if run.json says so by now, and stops. */
void http_destroy(struct http *http);
DEFINE_CLEANUP(http)

/* The page's address, with its token. */
const char *http_url(const struct http *http);

/* Says that the folder has a new sample, mark or end. It returns at once, on any thread. */
void http_notify(struct http *http);
