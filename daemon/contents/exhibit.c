#include "contents/exhibit.h"

#include "contents/native_text.h"
#include "contents/quote.h"
#include "contents/typed.h"
#include "contents/words.h"
#include "holders/paths.h"

enum {
	RUNTIME_DEPTH = 4,
	RUNTIME_LENGTH = 400,
	RUNTIME_FIELDS = 50,
	/* An address within so many bytes of an object's start stands for all of it. */
	NEAR_START = 256,
};

struct runtime_display {
	struct display display; /* first, so that it leads to the rest */
	struct listing *listing;
};

static bool add_runtime_field(struct display *display, const char *name, const char *value,
			      target_addr pointer)
{
	struct listing *listing = ((struct runtime_display *)display)->listing;
	if (listing->fields->len >= RUNTIME_FIELDS) {
		listing->is_cut = true;
		return false;
	}
	listing_add(listing, name, value, pointer);
	return true;
}

static bool ask_runtime(struct listing *listing, object_id id)
{
	const struct reading *reading = heap_reading_of(listing->analysis->heap, id);
	g_autoptr(GString) text = g_string_new(NULL);
	struct runtime_display to = {{text, RUNTIME_DEPTH, RUNTIME_LENGTH, add_runtime_field},
				     listing};
	if (!reading->reader->show || !reading->reader->show(reading, id, &to.display))
		return false;
	if (text->len)
		listing_set_text(listing, text->str);
	return true;
}

/* False unless the object is one string and nothing else. */
static bool list_as_text(struct listing *listing, object_id id, uint64_t from)
{
	const uint8_t *bytes = heap_bytes(listing->analysis->heap, id);
	uint64_t length = native_text_length(listing->analysis, id);
	if (length <= from)
		return false;
	g_autoptr(GString) text = g_string_new(NULL);
	quote_append(text, bytes + from, length - from, LISTING_MAX_TEXT);
	listing_set_text(listing, text->str);
	return true;
}

static char *find_path(struct analysis *analysis, object_id id)
{
	uint8_t *marks = g_malloc0(analysis->heap->count);
	marks[id] = true;
	OWNED(tally) tally = tally_create(analysis_patterns(analysis), marks);
	OWNED(paths) paths = paths_create(tally, NULL, 0);
	g_free(marks);
	return g_strdup(paths->list->len ? ((struct path *)paths->list->pdata[0])->text : "");
}

struct exhibit *exhibit_create(struct analysis *analysis, object_id id, uint64_t from)
{
	struct listing *listing = listing_create(analysis, id);
	from = from < NEAR_START || from >= heap_size(analysis->heap, id) ? 0 : from;
	if (!ask_runtime(listing, id) && !typed_list(listing, id, from) &&
	    !list_as_text(listing, id, from)) {
		words_list(listing, id, from);
		words_add_nearby_text(listing, id);
	}
	struct exhibit exhibit = {heap_address(analysis->heap, id), heap_size(analysis->heap, id),
				  keys_text(analysis->keys, names_of(analysis->names, id)->key),
				  find_path(analysis, id), listing};
	return g_memdup2(&exhibit, sizeof(exhibit));
}

void exhibit_destroy(struct exhibit *exhibit)
{
	listing_destroy(exhibit->listing);
	g_free(exhibit->path);
	g_free(exhibit);
}
