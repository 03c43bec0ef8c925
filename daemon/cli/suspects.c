#include "cli/suspects.h"

#include "census/growth.h"
#include "report/holders_file.h"
#include "report/holders_text.h"
#include "report/message.h"
#include "report/text.h"

enum {
	MAX_SUSPECTS = 50,
	REPORTED_SUSPECTS = 5,
	LARGEST_KEYS = 30,
	MAX_WISHES = 16,
	KEPT_PATHS = 10,
	SAMPLES_BETWEEN_LOOKS = 2,
	/* Unless there is news, paths wait this many times as long as they took to find. */
	REST_FACTOR = 20,
	/* With more objects, the first census is shown without waiting for its paths. */
	QUICK_OBJECTS = 1 << 20,
};

#define LEAST_REST_NS (60 * NS_PER_SECOND)

struct suspects {
	const struct selection_options *filters;
	struct run_writer *writer;
	unsigned pid;
	struct growth *growth;
	bool has_judged;
	GPtrArray *keys;   /* the suspects', as the census has them */
	GHashTable *looks; /* by key: how often its paths were found while it was a suspect */
	GQueue wishes;
	bool has_news;

	json_t *holders, *earlier_holders; /* the latest two; NULL before there are any */
	uint64_t holders_sample, due_ns;
};

struct suspects *suspects_create(const struct selection_options *filters, struct run_writer *writer)
{
	struct suspects *suspects = g_new0(struct suspects, 1);
	suspects->filters = filters;
	suspects->writer = writer;
	suspects->keys = g_ptr_array_new_with_free_func(g_free);
	suspects->looks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return suspects;
}

void suspects_destroy(struct suspects *suspects)
{
	g_clear_pointer(&suspects->growth, growth_destroy);
	g_ptr_array_unref(suspects->keys);
	g_hash_table_unref(suspects->looks);
	g_queue_clear_full(&suspects->wishes, g_free);
	json_decref(suspects->holders);
	json_decref(suspects->earlier_holders);
	g_free(suspects);
}

void suspects_wish_for(struct suspects *suspects, const char *key)
{
	g_queue_push_head(&suspects->wishes, g_strdup(key));
	if (suspects->wishes.length > MAX_WISHES)
		g_free(g_queue_pop_tail(&suspects->wishes));
	suspects->has_news = true;
}

static const struct census *latest_census(const struct suspects *suspects)
{
	return history_latest(run_writer_view(suspects->writer, 0)->history);
}

static json_t *listed(const struct suspects *suspects)
{
	return json_object_get(run_writer_description(suspects->writer), "suspects");
}

static json_t *seconds_to_json(uint64_t ns)
{
	uint64_t ms = ns / NS_PER_MS;
	return json_real((double)ms / 1000);
}

static json_t *rate_to_json(double rate)
{
	return json_integer((json_int_t)CLAMP(rate, -1e18, 1e18));
}

static const json_t *kept_paths(const json_t *holders, const char *key)
{
	return json_object_get(holders_file_find(json_object_get(holders, "keys"), "key", key),
			       "paths");
}

static size_t looks_at(const struct suspects *suspects, const char *key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(suspects->looks, key));
}

/* Which of several paths grows shows only in two looks that were both taken while it did. */
static bool needs_look(const struct suspects *suspects, const struct suspect *suspect,
		       const struct sample *sample)
{
	size_t looks = looks_at(suspects, suspect->key);
	if (looks != 1)
		return !looks;
	double earlier = json_number_value(json_object_get(suspects->earlier_holders, "seconds"));
	return json_array_size(kept_paths(suspects->holders, suspect->key)) > 1 &&
	       (earlier * NS_PER_SECOND + NS_PER_MS < (double)suspect->since_ns ||
		!kept_paths(suspects->earlier_holders, suspect->key)) &&
	       sample->number >= suspects->holders_sample + SAMPLES_BETWEEN_LOOKS;
}

static void judge(struct suspects *suspects, const struct sample *sample)
{
	g_autoptr(GArray) found = growth_find_suspects(suspects->growth);
	if (!found)
		return;
	suspects->has_judged = true;
	g_ptr_array_set_size(suspects->keys, 0);
	json_array_clear(listed(suspects));
	for (guint i = 0; i < MIN(found->len, MAX_SUSPECTS); i++) {
		const struct suspect *suspect = &g_array_index(found, struct suspect, i);
		g_ptr_array_add(suspects->keys, g_strdup(suspect->key));
		suspects->has_news |= needs_look(suspects, suspect, sample);
		json_array_append_new(
			listed(suspects),
			json_pack("{so so so so sI sI sI sn}", "key", text_to_json(suspect->key),
				  "bytes_per_hour", rate_to_json(suspect->bytes_per_hour),
				  "objects_per_hour", rate_to_json(suspect->objects_per_hour),
				  "since_seconds", seconds_to_json(suspect->since_ns), "growth",
				  (json_int_t)suspect->growth, "total", (json_int_t)suspect->total,
				  "count", (json_int_t)suspect->count, "holder"));
	}
}

/* A key may be large on one path and leak on another, so this is the path that has grown most. */
static json_t *find_holder(const struct suspects *suspects, const char *key)
{
	const json_t *paths = kept_paths(suspects->holders, key);
	const json_t *earlier = kept_paths(suspects->earlier_holders, key);
	const json_t *best = json_array_get(paths, 0);
	int64_t most = 0;
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const json_t *path = json_array_get(paths, i);
		const json_t *before =
			holders_file_find(earlier, "text", holders_file_text(path, "text"));
		int64_t growth = (int64_t)(holders_file_number(path, "total") -
					   holders_file_number(before, "total"));
		if (growth > most) {
			most = growth;
			best = path;
		}
	}
	return json_object_get(best, "text");
}

static void name_holders(const struct suspects *suspects)
{
	for (size_t i = 0; i < json_array_size(listed(suspects)); i++) {
		json_t *suspect = json_array_get(listed(suspects), i);
		json_t *holder = find_holder(suspects, holders_file_text(suspect, "key"));
		if (holder)
			json_object_set(suspect, "holder", holder);
	}
}

static json_t *describe_keys(struct suspects *suspects, const struct census *census,
			     const struct tally *tally)
{
	json_t *entries = json_array();
	for (guint i = 0; i < census->rows->len; i++) {
		const struct census_row *row = census_row(census, i);
		bool is_suspect = g_ptr_array_find_with_equal_func(suspects->keys, row->key,
								   g_str_equal, NULL);
		if (i >= LARGEST_KEYS && !is_suspect &&
		    !g_queue_find_custom(&suspects->wishes, row->key, (GCompareFunc)g_strcmp0))
			continue;
		OWNED(paths) paths = paths_create(tally, row->key, KEPT_PATHS);
		json_t *entry = holders_file_key_to_json(row->key, paths, KEPT_PATHS);
		json_object_set_new(entry, "retained", json_integer((json_int_t)row->retained));
		json_object_set_new(entry, "suspect", json_boolean(is_suspect));
		json_array_append_new(entries, entry);
	}
	return entries;
}

static json_t *find_holders(struct suspects *suspects, const struct sample *sample,
			    struct analysis *analysis, GError **error)
{
	struct selection_options filters = *suspects->filters;
	filters.retained = true;
	struct group_by by;
	OWNED(selection) selection = selection_create(&filters, analysis, error);
	if (!selection || !group_by_parse("type", &by, error))
		return NULL;
	if (!analysis->has_dominators)
		analysis_trade_image_for_holders(analysis);
	OWNED(census) census = selection_count(selection, &by);
	OWNED(tally)
	tally = tally_create(analysis_forest(analysis), analysis->pool,
			     selection_mark(selection, &by, NULL));
	return json_pack("{si sI so so so so}", "format_version", RUN_FORMAT_VERSION, "sample",
			 (json_int_t)sample->number, "seconds", seconds_to_json(sample->elapsed_ns),
			 "partial", text_to_json(sample->reason), "keys",
			 describe_keys(suspects, census, tally), "tree",
			 holders_file_tree_to_json(analysis_dominators(analysis)));
}

static bool save_holders(struct suspects *suspects, json_t *holders, GError **error)
{
	json_decref(suspects->earlier_holders);
	suspects->earlier_holders = suspects->holders;
	suspects->holders = holders;
	g_autofree char *line = json_dumps(holders, JSON_COMPACT | JSON_REAL_PRECISION(15));
	g_autoptr(GString) text = g_string_append_c(g_string_new(line), '\n');
	return run_writer_replace(suspects->writer, HOLDERS_FILE, text, error);
}

static void refresh(struct suspects *suspects, const struct sample *sample,
		    struct analysis *analysis)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_routine = analysis->has_forest;
	g_autoptr(GError) error = NULL;
	json_t *holders = find_holders(suspects, sample, analysis, &error);
	if (!holders || !save_holders(suspects, holders, &error))
		message_say_once("the paths were not kept: %s", error->message);
	if (!is_routine)
		analysis_release_holders(analysis);

	for (guint i = 0; i < suspects->keys->len; i++) {
		const char *key = suspects->keys->pdata[i];
		g_hash_table_insert(suspects->looks, g_strdup(key),
				    GSIZE_TO_POINTER(looks_at(suspects, key) + 1));
	}
	suspects->has_news = false;
	suspects->holders_sample = sample->number;
	suspects->due_ns = sample->elapsed_ns +
			   MAX(LEAST_REST_NS, REST_FACTOR * (clock_ns(CLOCK_MONOTONIC) - start_ns));
}

/* By then main() has returned, and the program may have freed all that it hoarded. */
static bool is_at_exit(const struct sample *sample)
{
	return g_strcmp0(sample->label, "exit") == 0;
}

void suspects_add_sample(struct suspects *suspects, const struct sample *sample, unsigned pid,
			 struct analysis *analysis)
{
	if (is_at_exit(sample))
		return;
	/* The suspects of a target that has restarted stand until the new one can be judged. */
	if (!suspects->growth || pid != suspects->pid) {
		g_clear_pointer(&suspects->growth, growth_destroy);
		suspects->growth = growth_create();
		suspects->pid = pid;
	}
	growth_add(suspects->growth, latest_census(suspects), sample->elapsed_ns);
	judge(suspects, sample);
	bool can_wait = sample->number == 1 && analysis->heap->count > QUICK_OBJECTS;
	if (suspects->has_news || (sample->elapsed_ns >= suspects->due_ns && !can_wait))
		refresh(suspects, sample, analysis);
	name_holders(suspects);
}

void suspects_conclude(struct suspects *suspects, const struct sample *sample,
		       struct analysis *analysis)
{
	if (sample->number == suspects->holders_sample ||
	    (is_at_exit(sample) && suspects->keys->len))
		return;
	refresh(suspects, sample, analysis);
	name_holders(suspects);
}

void suspects_append_report(const struct suspects *suspects, GString *out,
			    const struct terminal *terminal)
{
	if (!suspects->has_judged)
		return;
	holders_text_append_suspects(out, terminal, listed(suspects), REPORTED_SUSPECTS);
	g_string_append_c(out, '\n');
}
