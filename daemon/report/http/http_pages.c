#include "report/http/http_pages.h"

enum {
	/* A page that has not asked again by then has been closed, or its link is too slow. */
	PATIENCE_US = 3 * G_USEC_PER_SEC
};

/* Its own place, or else that of the page which has been silent for longest. */
static struct http_page *place_of(struct http_pages *pages, uint64_t number)
{
	struct http_page *oldest = pages->known;
	for (struct http_page *page = pages->known; page < pages->known + HTTP_MAX_PAGES; page++) {
		if (page->number == number)
			return page;
		if (page->awaited_until_us < oldest->awaited_until_us)
			oldest = page;
	}
	return oldest;
}

static void dismiss(struct evhttp_request *request G_GNUC_UNUSED, void *page)
{
	((struct http_page *)page)->awaited_until_us = 0;
}

void http_pages_answer(struct http_pages *pages, uint64_t number, struct evhttp_request *request,
		       bool is_last)
{
	struct http_page *page = place_of(pages, number);
	*page = (struct http_page){number, g_get_monotonic_time() + PATIENCE_US};
	if (is_last)
		evhttp_request_set_on_complete_cb(request, dismiss, page);
}

bool http_pages_are_awaited(const struct http_pages *pages)
{
	int64_t now = g_get_monotonic_time();
	for (unsigned i = 0; i < HTTP_MAX_PAGES; i++)
		if (pages->known[i].awaited_until_us > now)
			return true;
	return false;
}
