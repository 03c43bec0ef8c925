#include "holders/paths.h"

#include <string.h>

enum {
	SLIGHT_SHARE = 100 /* a path is slight if it has less than one byte in this many */
};

static void destroy_path(void *data)
{
	struct path *path = data;
	g_array_unref(path->steps);
	g_free(path->text);
	g_free(path);
}

/* It takes over the steps and the text. */
static void add_path(GHashTable *by_text, struct path path)
{
	struct path *added = g_memdup2(&path, sizeof(path));
	struct path *same = g_hash_table_lookup(by_text, path.text);
	if (!same) {
		g_hash_table_insert(by_text, added->text, added);
		return;
	}
	amount_add(&same->amount, path.amount);
	same->root_kind = MIN(same->root_kind, path.root_kind);
	destroy_path(added);
}

static bool is_guess(const struct name *name)
{
	return name->evidence == EVIDENCE_GUESS;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct tally_row *a = left, *b = right;
	const struct name *table = context;
	return ORDER(a->pattern, b->pattern) ?: ORDER(a->is_doubtful, b->is_doubtful)
		?: ORDER(table[a->name].key, table[b->name].key)
		?: ORDER(is_guess(&table[a->name]), is_guess(&table[b->name]));
}

/* Leaves one row for each pattern, key, guess and doubt, and adds them all up. */
static void merge_rows(const struct pattern_map *map, GArray *rows, struct paths *paths)
{
	void *table = (void *)map->forest->names->table;
	g_array_sort_with_data(rows, compare_rows, table);
	struct tally_row *first = (struct tally_row *)rows->data, *last = NULL;
	FOR_EACH_IN (const struct tally_row, row, rows) {
		amount_add(&paths->sum, row->amount);
		amount_add(&paths->by_evidence[name_evidence_shown(
				   &map->forest->names->table[row->name])],
			   row->amount);
		if (pattern_map_root(map, row->pattern)->kind == ROOT_LOST)
			amount_add(&paths->lost, row->amount);
		if (last && compare_rows(last, row, table) == 0) {
			amount_add(&last->amount, row->amount);
			last->shared += row->shared;
		} else {
			*(last = last ? last + 1 : first) = *row;
		}
	}
	g_array_set_size(rows, last ? last - first + 1 : 0);
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = *(struct path *const *)left, *b = *(struct path *const *)right;
	if (a->amount.total != b->amount.total)
		return a->amount.total > b->amount.total ? -1 : 1;
	return strcmp(a->text, b->text);
}

/* How many slight paths each root has. */
static GHashTable *count_slight(const struct pattern_map *map, const GArray *rows, uint64_t below)
{
	GHashTable *counts = g_hash_table_new(NULL, NULL);
	FOR_EACH_IN (const struct tally_row, row, rows) {
		void *root = (void *)pattern_map_root(map, row->pattern);
		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, root));
		if (row->amount.total < below)
			g_hash_table_insert(counts, root, GSIZE_TO_POINTER(count + 1));
	}
	return counts;
}

/* One mark will do, and a lost head that is a guess has it already. */
static char *join_steps(const GArray *steps, const struct name *name, bool is_doubtful)
{
	g_autofree char *text = path_text_join(steps, is_doubtful);
	return g_strconcat(text, is_guess(name) && !strstr(text, NAMES_GUESS) ? NAMES_GUESS : "",
			   NULL);
}

/* By text, the paths of the rows. Those with less than `slight` bytes may lose their middle. */
static GHashTable *write_paths(const struct pattern_map *map, const GArray *rows, uint64_t slight)
{
	g_autoptr(GHashTable) slight_counts = count_slight(map, rows, slight);
	GHashTable *by_text = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_EACH_IN (const struct tally_row, row, rows) {
		const struct root_name *root = pattern_map_root(map, row->pattern);
		bool is_brief = row->amount.total < slight &&
				GPOINTER_TO_SIZE(g_hash_table_lookup(slight_counts, root)) > 1;
		const struct name *name = &map->forest->names->table[row->name];
		GArray *steps = path_text_steps(map, row->pattern, name, is_brief);
		bool is_doubtful =
			row->is_doubtful || paths_are_shared(row->amount.count, row->shared);
		add_path(by_text,
			 (struct path){root->kind, steps, join_steps(steps, name, is_doubtful),
				       is_doubtful, row->amount});
	}
	return by_text;
}

/* Takes over the paths. */
static void list_largest(struct paths *paths, GHashTable *by_text, unsigned limit)
{
	paths->list = g_ptr_array_new_with_free_func(destroy_path);
	GHashTableIter each;
	g_hash_table_iter_init(&each, by_text);
	for (void *path; g_hash_table_iter_next(&each, NULL, &path);)
		g_ptr_array_add(paths->list, path);
	g_ptr_array_sort(paths->list, compare_paths);
	paths->count += paths->list->len;
	if (limit && paths->list->len > limit)
		g_ptr_array_set_size(paths->list, (gint)limit);
}

struct paths *paths_create(const struct tally *tally, const char *type, unsigned limit)
{
	g_autoptr(GArray) rows = tally_rows_of(tally, type);
	return paths_of_rows(tally->map, rows, limit);
}

struct paths *paths_of_rows(const struct pattern_map *map, GArray *rows, unsigned limit)
{
	struct paths *paths = g_new0(struct paths, 1);
	merge_rows(map, rows, paths);
	uint64_t slight = limit && rows->len > limit ? paths->sum.total / SLIGHT_SHARE : 0;
	g_autoptr(GHashTable) by_text = write_paths(map, rows, slight);

	list_largest(paths, by_text, limit);
	return paths;
}

struct paths *paths_add(struct paths *sum, const struct paths *more, unsigned limit)
{
	struct paths *both = g_new0(struct paths, 1);
	g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
	const struct paths *parts[] = {more, sum};
	for (size_t i = 0; i < G_N_ELEMENTS(parts) && parts[i]; i++) {
		FOR_EACH_POINTER (const struct path, path, parts[i]->list) {
			struct path copy = *path;
			copy.steps = g_array_ref(path->steps);
			copy.text = g_strdup(path->text);
			add_path(by_text, copy);
		}
		amount_add(&both->sum, parts[i]->sum);
		amount_add(&both->lost, parts[i]->lost);
		for (enum evidence kind = 0; kind < EVIDENCE_COUNT; kind++)
			amount_add(&both->by_evidence[kind], parts[i]->by_evidence[kind]);
		/* Those that neither lists are most likely the same. */
		both->count = MAX(both->count, parts[i]->count - parts[i]->list->len);
	}
	list_largest(both, by_text, limit);
	g_clear_pointer(&sum, paths_destroy);
	return both;
}

void paths_destroy(struct paths *paths)
{
	g_ptr_array_unref(paths->list);
	g_free(paths);
}
