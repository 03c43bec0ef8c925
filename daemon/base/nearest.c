#include "base/nearest.h"

#include <glib.h>
#include <string.h>

#include "base/array.h"

enum {
	MAX_LISTED = 4,
	MAX_WORD = 200
};

struct candidate {
	const char *text;
	size_t distance;
};

/* The fewest edits that make the word a part of the text, whatever the case (Sellers, 1980). */
static size_t distance_within(const char *word, size_t length, const char *text)
{
	size_t costs[MAX_WORD + 1], best = length;
	for (size_t i = 0; i <= length; i++)
		costs[i] = i;
	for (; *text; text++) {
		for (size_t i = 1, diagonal = 0; i <= length; i++) {
			size_t changed =
				diagonal + (g_ascii_tolower(word[i - 1]) != g_ascii_tolower(*text));
			diagonal = costs[i];
			costs[i] = MIN(changed, MIN(costs[i], costs[i - 1]) + 1);
		}
		best = MIN(best, costs[length]);
	}
	return best;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = ORDER(a->distance, b->distance) ?: ORDER(strlen(a->text), strlen(b->text));
	return order ?: strcmp(a->text, b->text);
}

char *nearest_list(const char *word, const char *const *texts, size_t count)
{
	size_t length = MIN(strlen(word), MAX_WORD);
	g_autoptr(GArray) near = ARRAY_OF(struct candidate);
	for (size_t i = 0; i < count; i++) {
		struct candidate candidate = {texts[i], distance_within(word, length, texts[i])};
		if (candidate.distance <= 2 * length / 5)
			g_array_append_val(near, candidate);
	}
	if (!near->len)
		return NULL;
	g_array_sort(near, compare_candidates);
	GString *list = g_string_new(NULL);
	for (size_t i = 0, listed = MIN(near->len, MAX_LISTED); i < listed; i++)
		g_string_append_printf(list, "%s\"%s\"",
				       !i                ? ""
				       : i + 1 == listed ? " or "
							 : ", ",
				       g_array_index(near, struct candidate, i).text);
	return g_string_free(list, FALSE);
}
