/*
 * The JSON documents that docs/api.md describes. The server sends them one by one, and index.html
 * carries them all, so the page has one way to read a run. A new document is a row in api.c.
 */
#pragma once

#include "report/folder/run_reader.h"

struct api_query {
	const char *by;  /* NULL: the first view */
	uint64_t after;  /* only the samples after this one */
	uint64_t sample; /* a kept census; 0 for the latest */
	size_t max_size; /* of a census, whose smallest keys then become one row; 0 for no limit */
	bool live;       /* a daemon is taking samples, and takes requests */
};

/* Appends the document. A query that the run has no answer to is an ERROR_USAGE. */
typedef bool api_writer(GString *out, const struct run_reader *run, const struct api_query *query,
			GError **error);

struct api_route {
	const char *name; /* served as /api/NAME */
	api_writer *write;
	bool per_view;
};

/* A row with no name ends it. */
extern const struct api_route api_routes[];

/* Appends two fields of an object: `documents`, by their addresses, and the `errors` of the rest.
 */
void api_append_all(GString *out, const struct run_reader *run, struct api_query query);

/* NULL if there is none. */
const struct api_route *api_find_route(const char *name);
