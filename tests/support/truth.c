#include "tests/support/truth.h"

#include <string.h>

/* The last line about each object. */
static const char **read_truths(const struct heap *heap, char **lines)
{
	const char **truths = g_new0(const char *, heap->count);
	for (; *lines && **lines; lines++) {
		char *key;
		object_id id = heap_find(heap, g_ascii_strtoull(*lines, &key, 16));
		if (id != NO_OBJECT)
			truths[id] =
				strcmp(key, " -") == 0 || strcmp(key, " ?") == 0 ? NULL : key + 1;
	}
	return truths;
}

static void count_miss(struct truth_score *score, const char *truth, const char *key)
{
	char *pair = g_strdup_printf("%s -> %s", truth, key);
	unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(score->misses, pair));
	g_hash_table_replace(score->misses, pair, GUINT_TO_POINTER(count + 1));
}

bool truth_score(const struct analysis *analysis, const char *record_path,
		 struct truth_score *score, GError **error)
{
	g_autofree char *record = NULL;
	if (!g_file_get_contents(record_path, &record, NULL, error))
		return false;
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	for (char *rest = record; rest;)
		g_ptr_array_add(lines, strsep(&rest, "\n"));
	g_ptr_array_add(lines, NULL);
	const char **truths = read_truths(analysis->heap, (char **)lines->pdata);

	*score = (struct truth_score){
		.objects = analysis->heap->count,
		.misses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
	for (object_id id = 0; id < analysis->heap->count; id++) {
		const struct name *name = names_of(analysis->names, id);
		const char *key = keys_text(analysis->keys, name->key);
		/* What is left of a pool is rightly so called where no item was recorded. */
		bool is_exact = g_strcmp0(truths[id], key) == 0 || (name->is_rest && !truths[id]);
		uint64_t bytes = analysis->graph->reached[id] ? heap_size(analysis->heap, id) : 0;
		score->reachable_bytes += bytes;
		score->exact_bytes += is_exact ? bytes : 0;
		bool is_known = truths[id] || analysis->heap->flags[id] & OBJECT_ITEM;
		score->wrong_objects +=
			is_known && !is_exact && name_evidence_shown(name) < EVIDENCE_OWNER;
		if (is_known && !is_exact)
			count_miss(score, truths[id] ?: "no item", key);
	}
	g_free(truths);
	return true;
}

char *truth_list_misses(const struct truth_score *score)
{
	GString *text = g_string_new(NULL);
	g_autoptr(GList) pairs =
		g_list_sort(g_hash_table_get_keys(score->misses), (GCompareFunc)strcmp);
	for (const GList *pair = pairs; pair; pair = pair->next)
		g_string_append_printf(
			text, "%s: %u\n", (char *)pair->data,
			GPOINTER_TO_UINT(g_hash_table_lookup(score->misses, pair->data)));
	return g_string_free(text, FALSE);
}
