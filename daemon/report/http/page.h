/*
 * A run's index.html: the page with the run's data inside it. It is made from the run's folder
 * alone, reading only what was added since the last time.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct page;

/* Touches no file yet. A page may move between threads, but belongs to one at a time. */
struct page *page_create(const char *folder);
void page_destroy(struct page *page);
DEFINE_CLEANUP(page)

/*
 * Call it once a sample's files are all written. It replaces index.html atomically; a large one is
 * replaced less often than samples may come, unless this is the `final` call.
 */
MUST_CHECK bool page_update(struct page *page, bool final, GError **error);

/* Appends the page of a recorded run, as index.html would have it. */
MUST_CHECK bool page_export(GString *out, const char *folder, GError **error);

/* The page with no data in it, which asks the server that it came from. */
void page_append_empty(GString *out);
