/* Who may talk to the server: where it listens, the run's token, and the names it answers to. */
#pragma once

#include <event2/http.h>

#include "base/error.h"

struct http_access {
	char *token;
	char **hosts; /* the names that a request's Host may have, besides any address */
	char *url;
};

/* Returns a listening socket for "[HOST:]PORT", or -1. Release the access either way. */
MUST_CHECK int http_access_listen(struct http_access *access, const char *address, GError **error);
void http_access_release(struct http_access *access);

/* Guards against DNS rebinding: the Host header must be one of our names, or an address. */
bool http_access_knows_host(const struct http_access *access, struct evhttp_request *request);

/* `given` is the query's token or NULL; a bearer token does as well. */
bool http_access_has_token(const struct http_access *access, struct evhttp_request *request,
			   const char *given);
