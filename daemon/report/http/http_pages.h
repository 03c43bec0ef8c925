/*
 * The open pages, which follow the run by long polling. A browser has only six connections to a
 * server, so a page must not keep one: a request that finds no news waits a second at most. The
 * server knows its pages by the numbers that they give themselves, so that it can stop as soon as
 * each has its last answer.
 */
#pragma once

#include <event2/http.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	HTTP_MAX_PAGES = 64
};

struct http_pages {
	GQueue waiting; /* struct evhttp_request * */
	struct http_page {
		uint64_t number;
		int64_t awaited_until_us;
	} known[HTTP_MAX_PAGES];
};

/* Says that the page gets this answer. It is awaited for a while, or until the last one is sent. */
void http_pages_answer(struct http_pages *pages, uint64_t number, struct evhttp_request *request,
		       bool is_last);

bool http_pages_are_awaited(const struct http_pages *pages);
