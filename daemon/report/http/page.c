#include "report/http/page.h"

#include <inttypes.h>
#include <string.h>

#include "report/folder/folder.h"
#include "report/http/api.h"

/* From web/: what stands before and after the data. */
extern const char page_head[], page_tail[];

enum {
	LATEST_CENSUS_SIZE = 6 << 20,
	KEPT_CENSUS_SIZE = 256 << 10,
	KEPT_CENSUSES = 4,
	SMALL_PAGE = 256 << 10,
	BYTES_PER_SECOND = 1 << 20, /* at which a larger one is rewritten, at most */
};

struct page {
	struct run_reader *run;
	int64_t next_write_us;
};

struct page *page_create(const char *folder)
{
	struct page *page = g_new0(struct page, 1);
	page->run = run_reader_create(folder);
	return page;
}

void page_destroy(struct page *page)
{
	run_reader_destroy(page->run);
	g_free(page);
}

void page_append_empty(GString *out)
{
	g_string_append(out, page_head);
	g_string_append(out, page_tail);
}

/* In JSON a "<" can only be within a string, and without one nothing can end the element. */
static void append_without_markup(GString *out, const char *json)
{
	for (const char *less; (less = strchr(json, '<')); json = less + 1) {
		g_string_append_len(out, json, less - json);
		g_string_append(out, "\\u003c");
	}
	g_string_append(out, json);
}

static bool embed(GString *out, const struct run_reader *run, const struct api_route *route,
		  const struct api_query *query, GError **error)
{
	g_autoptr(GString) json = g_string_new(NULL);
	if (!route->write(json, run, query, error))
		return false;
	g_string_append_printf(out, "<script type=\"application/json\" data-route=\"%s",
			       route->name);
	if (query->by) {
		g_string_append(out, "?by=");
		g_string_append_uri_escaped(out, query->by, NULL, FALSE);
	}
	if (query->sample)
		g_string_append_printf(out, "&amp;sample=%" PRIu64, query->sample);
	g_string_append(out, "\">");
	append_without_markup(out, json->str);
	g_string_append(out, "</script>\n");
	return true;
}

static bool embed_route(GString *out, const struct run_reader *run, const struct api_route *route,
			struct api_query query, GError **error)
{
	if (!route->per_view)
		return embed(out, run, route, &query, error);
	for (unsigned i = 0; i < run->views->len; i++) {
		query.by = ((struct recorded_view *)run->views->pdata[i])->by;
		if (!embed(out, run, route, &query, error))
			return false;
	}
	return true;
}

/* The first few, which are what changes are measured from. */
static bool embed_kept(GString *out, const struct run_reader *run, GError **error)
{
	unsigned count = 0;
	for (unsigned i = 0; i < run->samples->len && count < KEPT_CENSUSES; i++) {
		const struct recorded_sample *sample = run->samples->pdata[i];
		if (!run_reader_has_kept(run, sample))
			continue;
		struct api_query query = {.sample = sample->number, .max_size = KEPT_CENSUS_SIZE};
		if (!embed_route(out, run, api_find_route("census"), query, error))
			return false;
		count++;
	}
	return true;
}

static bool compose(GString *out, const struct run_reader *run, GError **error)
{
	struct api_query query = {.max_size = LATEST_CENSUS_SIZE};
	g_string_append(out, page_head);
	for (const struct api_route *route = api_routes; route->name; route++) {
		if (!embed_route(out, run, route, query, error))
			return false;
	}
	if (!embed_kept(out, run, error))
		return false;
	g_string_append(out, page_tail);
	return true;
}

bool page_export(GString *out, const char *folder, GError **error)
{
	OWNED(run_reader) run = run_reader_open(folder, error);
	return run && compose(out, run, error);
}

bool page_update(struct page *page, bool final, GError **error)
{
	if (!run_reader_update(page->run, error))
		return false;
	int64_t now = g_get_monotonic_time();
	if (now < page->next_write_us && !final)
		return true;

	g_autoptr(GString) html = g_string_new(NULL);
	if (!compose(html, page->run, error))
		return false;
	if (html->len > SMALL_PAGE)
		page->next_write_us = now + (int64_t)html->len * G_USEC_PER_SEC / BYTES_PER_SECOND;
	OWNED(folder) folder = folder_open(page->run->folder, error);
	return folder && folder_replace(folder, "index.html", html, error);
}
