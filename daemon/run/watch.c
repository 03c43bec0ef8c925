#include "run/watch.h"

#include <string.h>

#include "base/clock.h"
#include "census/key_function.h"
#include "holders/outline.h"
#include "report/text/message.h"
#include "run/by_path.h"

enum {
	LEAST_GROWTH = 8 << 10,
	LEAST_ROW_GROWTH = 256 << 10, /* pages come and go for many small reasons */
	MAX_SUSPECTS = 50,
	LARGEST_KEYS = 30,
	NEW_GROWERS = 10,
	MAX_GROWERS = 40,
	KEPT_PATHS = 10,
	MAX_OUTLINE_NODES = 2000,
	/* Unless there is news, paths wait this many times as long as they took to find. */
	REST_FACTOR = 20,
	/* With more objects, the first census is shown without waiting for its paths. */
	QUICK_OBJECTS = 1 << 20,
	/* With fewer, counting by path costs too little to wait. */
	FEW_OBJECTS = 1 << 17,
};

#define LEAST_REST_NS (60 * NS_PER_SECOND)
#define WHOLE_PART "(all)"

struct watch_store {
	struct growth *by_key, *by_size, *by_row;
	struct census *first_by_root; /* the first sample's keys that are a size and a root */
	struct by_path *by_path;
	uint64_t by_path_due_ns, holders_due_ns;
	uint64_t highest_allocated; /* of the samples whose holders were found */
	struct census *at_holders;  /* the census by type of the last of those */
	GQueue growers;             /* keys that grew most from one of those to the next */
};

struct watch *watch_create(uint32_t pid)
{
	struct watch_store store = {growth_create(LEAST_GROWTH),     growth_create(LEAST_GROWTH),
				    growth_create(LEAST_ROW_GROWTH), census_create(),
				    by_path_create(LEAST_GROWTH),    .at_holders = census_create()};
	struct watch watch = {pid, .suspects = suspect_list_create(), suspect_list_create(),
			      .store = g_memdup2(&store, sizeof(store))};
	return g_memdup2(&watch, sizeof(watch));
}

void watch_destroy(struct watch *watch)
{
	struct watch_store *store = watch->store;
	growth_destroy(store->by_key);
	growth_destroy(store->by_size);
	growth_destroy(store->by_row);
	census_destroy(store->first_by_root);
	by_path_destroy(store->by_path);
	census_destroy(store->at_holders);
	g_queue_clear_full(&store->growers, g_free);
	g_free(store);
	g_array_unref(watch->suspects);
	g_array_unref(watch->memory_suspects);
	g_clear_pointer(&watch->holders, run_holders_destroy);
	g_free(watch->name);
	g_free(watch);
}

/* A row's key here is its part's digit and its own key. Each part counts as a whole too. */
static void add_rows(struct watch *watch, const GArray *rows, uint64_t elapsed_ns)
{
	OWNED(census) census = census_create();
	FOR_EACH_IN (const struct memory_row, row, rows) {
		const char *keys[] = {row->key, WHOLE_PART};
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
			g_autofree char *key = g_strdup_printf("%u%s", row->part, keys[i]);
			census_add(census, &(struct census_row){key, memory_row_cost(row, false),
								.count = row->count});
		}
	}
	census_join_rows(census);
	growth_add(watch->store->by_row, census, elapsed_ns);
}

/* A whole part is a suspect only if it grows by many rows, none of which does steadily. */
static void judge_rows(struct watch *watch)
{
	g_autoptr(GArray) trends = growth_find_trends(watch->store->by_row);
	double of_rows[PART_COUNT] = {0};
	g_array_set_size(watch->memory_suspects, 0);
	for (int is_whole = 0; trends && is_whole < 2; is_whole++)
		FOR_EACH_IN (const struct trend, trend, trends) {
			struct suspect suspect = {*trend, .part = trend->key[0] - '0'};
			if (g_str_equal(++suspect.trend.key, WHOLE_PART) != is_whole ||
			    (is_whole && of_rows[suspect.part] >= trend->bytes_per_hour / 2))
				continue;
			of_rows[suspect.part] += trend->bytes_per_hour;
			suspect_list_add(watch->memory_suspects, &suspect);
		}
}

static bool is_suspect(const struct watch *watch, const char *key)
{
	FOR_EACH_IN (const struct suspect, suspect, watch->suspects)
		if (g_str_equal(suspect->trend.key, key))
			return true;
	return false;
}

/* Doubt may come and go, and must not cut a key's series in two. */
static void add_keys(struct watch *watch, const struct census *census, uint64_t elapsed_ns)
{
	OWNED(census) plain = census_create();
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		g_autofree char *key = g_strndup(row->key, forest_plain_length(row->key));
		census_add(plain, &(struct census_row){key, row->total, .count = row->count});
	}
	census_join_rows(plain);
	growth_add(watch->store->by_key, plain, elapsed_ns);
}

/* Of "untyped 56 B under cache", the part before the root; NULL for any other kind of key. */
static char *size_in(const char *key)
{
	const char *root = g_str_has_prefix(key, NAMES_UNTYPED) ? strstr(key, " under ") : NULL;
	return root ? g_strndup(key, root + strlen(" under ") - key) : NULL;
}

/* A cursor takes a structure from its owner now and then, so that neither's key grows steadily. */
static void add_sizes(struct watch *watch, const struct census *census, uint64_t elapsed_ns)
{
	OWNED(census) sizes = census_create();
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		g_autofree char *size = size_in(row->key);
		if (size)
			census_add(sizes,
				   &(struct census_row){size, row->total, .count = row->count});
		if (size && watch->sample_count == 1 && row->total >= LEAST_GROWTH)
			census_add(watch->store->first_by_root, row);
	}
	census_join_rows(sizes);
	growth_add(watch->store->by_size, sizes, elapsed_ns);
}

/* The larger of the key's rows with and without doubt; or NULL. */
static const struct census_row *find_either(const struct census *census, const char *key)
{
	FOR_EACH_IN (const struct census_row, row, census->rows)
		if (g_str_has_prefix(row->key, key) && forest_plain_length(row->key) == strlen(key))
			return row;
	return NULL;
}

/* The key that has most of a size's growth; NULL if none has, or one is a suspect already. */
static const struct census_row *find_carrier(const struct watch *watch, const struct census *census,
					     const struct trend *of_size)
{
	const struct census_row *carrier = NULL;
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		if (row->total < LEAST_GROWTH / 2 || !g_str_has_prefix(row->key, of_size->key))
			continue;
		if (is_suspect(watch, row->key))
			return NULL;
		g_autofree char *key = g_strndup(row->key, forest_plain_length(row->key));
		const struct census_row *first = find_either(watch->store->first_by_root, key);
		if (!carrier && row->total > (first ? first->total : 0) + of_size->growth / 2)
			carrier = row;
	}
	return carrier;
}

/* The keys that grow; those that grow only on one of their paths; those that take turns. */
static void judge_keys(struct watch *watch, const struct census *census)
{
	g_autoptr(GArray) of_keys = growth_find_trends(watch->store->by_key);
	g_autoptr(GArray) of_paths = by_path_trends(watch->store->by_path);
	g_autoptr(GArray) of_sizes = growth_find_trends(watch->store->by_size);
	g_array_set_size(watch->suspects, 0);
	const GArray *lists[] = {of_keys, of_paths, of_sizes};
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for (guint k = 0; lists[i] && k < MIN(lists[i]->len, MAX_SUSPECTS); k++) {
			struct suspect suspect = {.trend =
							  g_array_index(lists[i], struct trend, k)};
			const struct census_row *row =
				lists[i] == of_sizes ? find_carrier(watch, census, &suspect.trend)
						     : find_either(census, suspect.trend.key);
			if (!row || is_suspect(watch, row->key))
				continue;
			suspect.trend.key = row->key;
			suspect.trend.total = row->total;
			suspect.trend.count = row->count;
			suspect_list_add(watch->suspects, &suspect);
		}
}

static bool has_new_suspect(const struct watch *watch)
{
	FOR_EACH_IN (const struct suspect, suspect, watch->suspects) {
		const struct key_holders *held =
			watch->holders ? run_holders_find(watch->holders, suspect->trend.key)
				       : NULL;
		if (!held || !held->is_suspect)
			return true;
	}
	return false;
}

static int compare_changes(const void *left, const void *right)
{
	return ORDER((int64_t)((const struct census_row *)right)->total,
		     (int64_t)((const struct census_row *)left)->total);
}

/* These are the keys that a diff of two such samples would blame. */
static void note_growers(struct watch_store *store, const struct census *census)
{
	OWNED(census) changes = census_create();
	FOR_EACH_IN (const struct census_row, row, store->at_holders->rows)
		census_add(changes, &(struct census_row){row->key, .total = -row->total});
	census_add_all(changes, census);
	g_array_sort(changes->rows, compare_changes);
	for (guint i = 0; store->at_holders->rows->len && i < MIN(changes->rows->len, NEW_GROWERS);
	     i++) {
		const struct census_row *row = census_row(changes, i);
		if ((int64_t)row->total > 0 &&
		    !g_queue_find_custom(&store->growers, row->key, (GCompareFunc)g_strcmp0))
			g_queue_push_head(&store->growers, g_strdup(row->key));
	}
	while (store->growers.length > MAX_GROWERS)
		g_free(g_queue_pop_tail(&store->growers));
	census_destroy(store->at_holders);
	census_add_all(store->at_holders = census_create(), census);
}

static bool is_listed(const GQueue *keys, const char *key)
{
	return g_queue_find_custom((GQueue *)keys, key, (GCompareFunc)g_strcmp0);
}

static const struct group_by by_key = {{&by_type}, 1};

static struct run_holders *find_paths(struct watch *watch, struct analysis *analysis,
				      const struct tally *tally, const struct occasion *occasion)
{
	OWNED(census) census = group_by_run(&by_key, analysis, tally->selected);
	note_growers(watch->store, census);
	struct run_holders *holders =
		run_holders_create(occasion->sample->number, occasion->sample->elapsed_ns);
	for (guint i = 0; i < census->rows->len; i++) {
		const char *key = census_row(census, i)->key;
		struct key_holders held = {.is_suspect = is_suspect(watch, key)};
		if (i >= LARGEST_KEYS && !held.is_suspect && !is_listed(occasion->wishes, key) &&
		    !is_listed(&watch->store->growers, key))
			continue;
		held.key = g_strdup(key);
		held.paths = paths_create(tally, key, KEPT_PATHS);
		g_array_append_val(holders->keys, held);
	}
	return holders;
}

/* The image's bytes make room for the dominators, so that a run needs little more than a census
 * does. */
static void add_retained(struct run_holders *holders, struct analysis *analysis,
			 struct selection *selection)
{
	if (!analysis->has_dominators) {
		analysis_trim(analysis);
		analysis_release_image(analysis);
	}
	OWNED(census) census = selection_count(selection, &by_key);
	FOR_EACH_IN (struct key_holders, held, holders->keys)
		held->retained = census_find(census, held->key)->retained;
	holders->outline = outline_create(analysis_dominators(analysis), MAX_OUTLINE_NODES);
}

/* `census` is given if this sample counts towards growth. */
static void look_at_paths(struct watch *watch, struct analysis *analysis,
			  const struct census *census, bool wants_holders,
			  const struct occasion *occasion)
{
	struct watch_store *store = watch->store;
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), now_ns = occasion->sample->elapsed_ns;
	bool views_need_paths = analysis->has_forest;
	struct selection_options filters = *occasion->filters;
	filters.retained = true;
	g_autoptr(GError) error = NULL;
	OWNED(selection) selection = selection_create(&filters, analysis, &error);
	if (!selection) {
		message_say_once("the paths were not kept: %s", error->message);
		store->by_path_due_ns = store->holders_due_ns = now_ns + LEAST_REST_NS;
		return;
	}
	OWNED(tally)
	tally = tally_create(analysis_patterns(analysis), selection_mark(selection, &by_key, NULL));
	if (census) {
		by_path_add(store->by_path, tally, now_ns);
		judge_keys(watch, census);
	}
	if (!sample_is_at_exit(occasion->sample))
		by_path_find_holders(store->by_path, tally, watch->suspects);
	store->by_path_due_ns =
		analysis->heap->count < FEW_OBJECTS
			? 0
			: now_ns + REST_FACTOR * (clock_ns(CLOCK_MONOTONIC) - start_ns);

	if (wants_holders || has_new_suspect(watch)) {
		g_clear_pointer(&watch->holders, run_holders_destroy);
		watch->holders = find_paths(watch, analysis, tally, occasion);
		add_retained(watch->holders, analysis, selection);
		store->highest_allocated = MAX(store->highest_allocated, watch->allocated);
		store->holders_due_ns =
			now_ns +
			MAX(LEAST_REST_NS, REST_FACTOR * (clock_ns(CLOCK_MONOTONIC) - start_ns));
	}
	if (!views_need_paths)
		analysis_release_holders(analysis);
}

void watch_add(struct watch *watch, const struct counted *counted, const struct occasion *occasion)
{
	struct watch_store *store = watch->store;
	const struct sample *sample = occasion->sample;
	g_free(watch->name);
	watch->name = g_strdup(counted->process->name);
	watch->allocated = counted->process->memory.allocated;
	const struct census *census = sample_is_at_exit(sample) ? NULL : counted->census;
	if (census) {
		watch->sample_count++;
		add_keys(watch, census, sample->elapsed_ns);
		add_sizes(watch, census, sample->elapsed_ns);
		add_rows(watch, counted->process->rows, sample->elapsed_ns);
		judge_keys(watch, census);
		judge_rows(watch);
	}
	bool can_wait =
		watch->sample_count == 1 && counted->process->memory.objects > QUICK_OBJECTS;
	bool is_due = sample->elapsed_ns >= store->holders_due_ns ||
		      watch->allocated / 11 > store->highest_allocated / 10;
	bool wants_holders = sample->label || occasion->has_new_wish || (is_due && !can_wait);
	bool wants_paths = (sample->elapsed_ns >= store->by_path_due_ns && !can_wait) ||
			   has_new_suspect(watch) ||
			   by_path_needs_look(store->by_path, watch->suspects);
	if (wants_holders || wants_paths)
		look_at_paths(watch, counted->analysis, census, wants_holders, occasion);
	by_path_name_holders(store->by_path, watch->suspects);
}

void watch_finish(struct watch *watch, struct analysis *analysis, const struct occasion *occasion)
{
	look_at_paths(watch, analysis, NULL, true, occasion);
	by_path_name_holders(watch->store->by_path, watch->suspects);
}
