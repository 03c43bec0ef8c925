#include "run/by_path.h"

#include <string.h>

/* A row's key here is the objects' key, this, and the fields. */
#define SEPARATOR "\n\n"

enum {
	/* Of more rows than this, the small ones are not worth their words. */
	MANY_ROWS = 4096,
	SMALL_ROW = 1024,
};

struct by_path {
	struct growth *growth;
	GArray *trends;
	GStringChunk *keys; /* of those */
	struct census *latest, *earlier;
	uint64_t latest_ns, earlier_ns;
	GArray *known;       /* struct suspect: only the keys and their paths */
	GHashTable *guessed; /* of those, the keys whose path is just their largest of several */
};

struct by_path *by_path_create(uint64_t least_growth)
{
	struct by_path by_path = {growth_create(least_growth),
				  .keys = g_string_chunk_new(256),
				  census_create(),
				  census_create(),
				  .known = suspect_list_create(),
				  g_hash_table_new(g_str_hash, g_str_equal)};
	return g_memdup2(&by_path, sizeof(by_path));
}

void by_path_destroy(struct by_path *by_path)
{
	growth_destroy(by_path->growth);
	g_clear_pointer(&by_path->trends, g_array_unref);
	g_string_chunk_free(by_path->keys);
	census_destroy(by_path->latest);
	census_destroy(by_path->earlier);
	g_hash_table_unref(by_path->guessed);
	g_array_unref(by_path->known);
	g_free(by_path);
}

static char *identify(const struct pattern_map *map, const struct tally_row *row, size_t *container)
{
	const struct forest *forest = map->forest;
	g_autofree char *fields = path_text_fields(map, row->pattern, container);
	const char *key = keys_text(forest->keys, forest->names->table[row->name].key);
	return g_strdup_printf("%.*s" SEPARATOR "%s", (int)forest_plain_length(key), key, fields);
}

static struct census *count_rows(const struct pattern_map *map, const GArray *rows)
{
	struct census *census = census_create();
	FOR_EACH_IN (const struct tally_row, row, rows) {
		size_t container;
		g_autofree char *key = rows->len <= MANY_ROWS || row->amount.total >= SMALL_ROW
					       ? identify(map, row, &container)
					       : NULL;
		if (key)
			census_add(census, &(struct census_row){key, row->amount.total,
								.count = row->amount.count});
	}
	census_join_rows(census);
	return census;
}

void by_path_add(struct by_path *by_path, const struct tally *tally, uint64_t elapsed_ns)
{
	OWNED(census) census = count_rows(tally->map, tally->rows);
	growth_add(by_path->growth, census, elapsed_ns);
	g_clear_pointer(&by_path->trends, g_array_unref);
	by_path->trends = growth_find_trends(by_path->growth);

	census_destroy(by_path->earlier);
	by_path->earlier = by_path->latest;
	by_path->earlier_ns = by_path->latest_ns;
	by_path->latest_ns = elapsed_ns;
	by_path->latest = census_create();
	for (guint i = 0; i < census->rows->len && census_row(census, i)->total >= SMALL_ROW; i++)
		census_add(by_path->latest, census_row(census, i));
}

GArray *by_path_trends(const struct by_path *by_path)
{
	GArray *trends = by_path->trends ? g_array_copy(by_path->trends) : ARRAY_OF(struct trend);
	g_string_chunk_clear(by_path->keys);
	FOR_EACH_IN (struct trend, trend, trends)
		trend->key = g_string_chunk_insert_len(by_path->keys, trend->key,
						       strstr(trend->key, SEPARATOR) - trend->key);
	return trends;
}

/* Of the rows of one key. */
static const char *choose_path(const struct by_path *by_path, const struct census *rows,
			       const struct suspect *suspect, bool *is_guess)
{
	for (guint i = 0; by_path->trends && i < by_path->trends->len; i++) {
		const struct census_row *row =
			census_find(rows, g_array_index(by_path->trends, struct trend, i).key);
		if (row)
			return row->key;
	}
	const char *chosen = census_row(rows, 0)->key;
	int64_t most = 0;
	/* Before the growth began, other paths may have filled. */
	*is_guess = rows->rows->len > 1 &&
		    (!by_path->earlier->rows->len || by_path->earlier_ns < suspect->trend.since_ns);
	for (guint i = 0; i < rows->rows->len && (int64_t)census_row(rows, i)->total > most; i++) {
		const struct census_row *row = census_row(rows, i),
					*earlier = census_find(by_path->earlier, row->key);
		int64_t growth = (int64_t)(row->total - (earlier ? earlier->total : 0));
		if (growth > most) {
			most = growth;
			chosen = row->key;
		}
	}
	return chosen;
}

static void find_holder(struct by_path *by_path, const struct tally *tally,
			const struct suspect *suspect)
{
	g_autoptr(GArray) rows = tally_rows_of(tally, suspect->trend.key);
	OWNED(census) by_fields = count_rows(tally->map, rows);
	if (!by_fields->rows->len)
		return;
	bool is_guess = false;
	const char *chosen = choose_path(by_path, by_fields, suspect, &is_guess);
	struct suspect found = {.trend.key = suspect->trend.key,
				.fields = strstr(chosen, SEPARATOR) + strlen(SEPARATOR)};
	g_autoptr(GArray) on_path = ARRAY_OF(struct tally_row);
	FOR_EACH_IN (const struct tally_row, row, rows) {
		size_t container = 0;
		g_autofree char *identity = identify(tally->map, row, &container);
		if (!g_str_equal(identity, chosen))
			continue;
		g_array_append_val(on_path, *row);
		found.container = MAX(found.container, container);
	}
	OWNED(paths) paths = paths_of_rows(tally->map, on_path, 0);
	const struct path *largest = paths->list->pdata[0];
	found.holder = largest->text;
	found.is_doubtful = largest->is_doubtful;
	/* One object that grows, such as a table, is itself the container of what it holds. */
	if (paths->sum.count == 1)
		found.container = strlen(found.fields);
	const struct suspect *known = suspect_list_add(by_path->known, &found);
	if (is_guess)
		g_hash_table_add(by_path->guessed, (void *)known->trend.key);
}

void by_path_find_holders(struct by_path *by_path, const struct tally *tally,
			  const GArray *suspects)
{
	g_hash_table_remove_all(by_path->guessed);
	g_array_set_size(by_path->known, 0);
	FOR_EACH_IN (const struct suspect, suspect, suspects)
		find_holder(by_path, tally, suspect);
}

static const struct suspect *find_known(const struct by_path *by_path, const char *key)
{
	FOR_EACH_IN (const struct suspect, known, by_path->known)
		if (g_str_equal(known->trend.key, key))
			return known;
	return NULL;
}

bool by_path_needs_look(const struct by_path *by_path, const GArray *suspects)
{
	FOR_EACH_IN (const struct suspect, suspect, suspects)
		if (g_hash_table_contains(by_path->guessed, suspect->trend.key) ||
		    !find_known(by_path, suspect->trend.key))
			return true;
	return false;
}

void by_path_name_holders(const struct by_path *by_path, GArray *suspects)
{
	FOR_EACH_IN (struct suspect, suspect, suspects) {
		const struct suspect *known = find_known(by_path, suspect->trend.key);
		if (!known)
			continue;
		bool is_guess = g_hash_table_contains(by_path->guessed, known->trend.key);
		g_free(suspect->holder);
		g_free(suspect->fields);
		suspect->holder =
			g_strconcat(known->holder,
				    is_guess && !known->is_doubtful ? FOREST_DOUBTFUL : "", NULL);
		suspect->fields = g_strdup(known->fields);
		suspect->container = known->container;
		suspect->is_doubtful = known->is_doubtful || is_guess;
	}
}
