#include "census/selection.h"

#include <string.h>

#include "holders/starts.h"

enum verdict {
	JUDGED = 1 << 0,
	MATCHES = 1 << 1,
	EXCLUDED = 1 << 2,
};

struct patterns {
	GRegex *match, *exclude;
};

struct selection {
	const struct selection_options *options;
	struct analysis *analysis;
	struct patterns patterns;
	struct big_array by_roots; /* what --from and --unreachable leave; empty for all */
	struct big_array marks, key_of;
};

static bool compile(const char *pattern, GRegex **regex, GError **error)
{
	g_autoptr(GError) cause = NULL;
	/* Keys may be any bytes. */
	if (!pattern || (*regex = g_regex_new(pattern, G_REGEX_RAW, 0, &cause)))
		return true;
	const char *reason = strrchr(cause->message, ':');
	return error_set(
		error, ERROR_USAGE,
		"\"%s\" is not a regular expression:%s; put a \\ before each of ([*+? that stands for itself",
		pattern, reason ? reason + 1 : cause->message);
}

static bool compile_patterns(const struct selection_options *options, struct patterns *patterns,
			     GError **error)
{
	return compile(options->match, &patterns->match, error) &&
	       compile(options->exclude, &patterns->exclude, error);
}

static void release_patterns(struct patterns *patterns)
{
	g_clear_pointer(&patterns->match, g_regex_unref);
	g_clear_pointer(&patterns->exclude, g_regex_unref);
}

bool selection_check_pattern(const char *pattern, GError **error)
{
	g_autoptr(GRegex) regex = NULL;
	return compile(pattern, &regex, error);
}

static enum verdict judge(const struct patterns *patterns, const char *key)
{
	bool matches = !patterns->match || g_regex_match(patterns->match, key, 0, NULL);
	bool is_excluded = patterns->exclude && g_regex_match(patterns->exclude, key, 0, NULL);
	return JUDGED | (matches ? MATCHES : 0) | (is_excluded ? EXCLUDED : 0);
}

static bool passes(enum verdict verdict)
{
	return (verdict & (MATCHES | EXCLUDED)) == MATCHES;
}

static bool select_by_roots(struct selection *selection, GError **error)
{
	const struct selection_options *options = selection->options;
	const struct graph *graph = selection->analysis->graph;
	g_autoptr(GArray) starts = ARRAY_OF(object_id);
	for (char **word = options->from; word && *word; word++)
		if (!starts_find(graph, selection->analysis->names, *word, starts, error))
			return false;
	uint8_t *selected = big_array_zeroed(&selection->by_roots, graph->heap->count);
	if (options->from)
		graph_reach(graph, (const object_id *)starts->data, starts->len, selected);
	for (size_t id = 0, count = graph->heap->count; options->unreachable && id < count; id++)
		selected[id] = !graph->reached[id] && (selected[id] || !options->from);
	return true;
}

struct selection *selection_create(const struct selection_options *options,
				   struct analysis *analysis, GError **error)
{
	struct selection *selection = g_new0(struct selection, 1);
	selection->options = options;
	selection->analysis = analysis;
	if ((options->retained && !analysis_has_room_for_holders(analysis, error)) ||
	    !compile_patterns(options, &selection->patterns, error) ||
	    ((options->from || options->unreachable) && !select_by_roots(selection, error)))
		g_clear_pointer(&selection, selection_destroy);
	return selection;
}

void selection_destroy(struct selection *selection)
{
	release_patterns(&selection->patterns);
	big_array_release(&selection->by_roots);
	big_array_release(&selection->marks);
	big_array_release(&selection->key_of);
	g_free(selection);
}

static struct census *count_noting_keys(struct selection *selection, const struct group_by *by,
					const uint8_t *selected)
{
	struct analysis *analysis = selection->analysis;
	key_id *key_of =
		big_array_reserve(&selection->key_of, analysis->heap->count * sizeof(key_id));
	return group_by_run_noting(by, analysis, selected, key_of);
}

static bool has_patterns(const struct selection *selection)
{
	return selection->patterns.match || selection->patterns.exclude;
}

/* What all filters leave of a census by these fields; NULL for all. */
static const uint8_t *select_for(struct selection *selection, const struct group_by *by)
{
	const struct analysis *analysis = selection->analysis;
	if (!has_patterns(selection))
		return selection->by_roots.data;
	census_destroy(count_noting_keys(selection, by, selection->by_roots.data));
	const key_id *key_of = selection->key_of.data;
	uint8_t *marks = big_array_zeroed(&selection->marks, analysis->heap->count);
	uint8_t *verdicts = g_malloc0(keys_end(analysis->keys));
	for (object_id id = 0; id < analysis->heap->count; id++) {
		if (!key_of[id])
			continue;
		key_id both[] = {key_of[id], names_of(analysis->names, id)->key};
		for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
			if (!verdicts[both[i]])
				verdicts[both[i]] = judge(&selection->patterns,
							  keys_text(analysis->keys, both[i]));
		marks[id] = passes(verdicts[both[0]] | verdicts[both[1]]);
	}
	g_free(verdicts);
	return marks;
}

static void add_retained(struct selection *selection, struct census *census)
{
	struct keys *keys = selection->analysis->keys;
	g_autofree uint64_t *retained =
		dominators_sum_groups(analysis_dominators_alone(selection->analysis),
				      selection->key_of.data, keys_end(keys));
	census->has_retained = true;
	FOR_EACH_IN (struct census_row, row, census->rows)
		row->retained = retained[keys_intern(keys, row->key)];
}

struct census *selection_count(struct selection *selection, const struct group_by *by)
{
	const uint8_t *selected = select_for(selection, by);
	if (!selection->options->retained)
		return group_by_run(by, selection->analysis, selected);
	struct census *census = count_noting_keys(selection, by, selected);
	add_retained(selection, census);
	return census;
}

const uint8_t *selection_mark(struct selection *selection, const struct group_by *by,
			      const char *key)
{
	const uint8_t *selected = select_for(selection, by);
	if (!key)
		return selected;
	census_destroy(count_noting_keys(selection, by, selected));
	size_t count = selection->analysis->heap->count;
	const key_id *key_of = selection->key_of.data;
	key_id wanted = keys_intern(selection->analysis->keys, key);
	uint8_t *marks = big_array_reserve(&selection->marks, count);
	for (size_t id = 0; id < count; id++)
		marks[id] = key_of[id] == wanted;
	return marks;
}

static void filter_rows(const struct patterns *patterns, bool unreachable, struct census *census)
{
	guint kept = 0;
	for (guint i = 0; i < census->rows->len; i++) {
		struct census_row row = *census_row(census, i);
		if (unreachable) {
			row.total = row.unreachable_total;
			row.count = row.unreachable_count;
			row.items = 0; /* a lost pool stays whole */
		}
		if ((row.count || row.total) && passes(judge(patterns, row.key)))
			g_array_index(census->rows, struct census_row, kept++) = row;
	}
	g_array_set_size(census->rows, kept);
	census_sort(census);
}

bool selection_filter_rows(const struct selection_options *options, struct census *census,
			   GError **error)
{
	if (options->from)
		return error_set(
			error, ERROR_USAGE,
			"--from needs a process, a snapshot or a core, as a census has no pointers; give it to the command that takes the census");
	struct patterns patterns = {0};
	bool is_compiled = compile_patterns(options, &patterns, error);
	if (is_compiled && (options->unreachable || options->match || options->exclude))
		filter_rows(&patterns, options->unreachable, census);
	release_patterns(&patterns);
	return is_compiled;
}
