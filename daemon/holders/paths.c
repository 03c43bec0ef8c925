#include "holders/paths.h"

#include <string.h>

enum {
	MAX_LOOP_FIELDS = 4,
	SLIGHT_SHARE = 100, /* a path is slight if it has less than one byte in this many */
};

struct tally_row {
	struct amount by_evidence[EVIDENCE_COUNT];
};

static void tally_batch(void *context, unsigned worker, size_t batch)
{
	const struct tally *tally = context;
	const struct forest *forest = tally->forest;
	const struct heap *heap = forest->graph->heap;
	struct tally_row *rows = tally->rows[worker];
	object_id end = MIN((batch + 1) * EDGES_BATCH, heap->count);
	for (object_id id = batch * EDGES_BATCH; id < end; id++) {
		if ((tally->selected && !tally->selected[id]) || !graph_counts(forest->graph, id))
			continue;
		enum evidence evidence = names_of(forest->names, id)->evidence;
		amount_add(&rows[forest_pattern(forest, id)].by_evidence[evidence],
			   (struct amount){heap_size(heap, id), 1});
	}
}

struct tally *tally_create(const struct forest *forest, struct pool *pool, const uint8_t *selected)
{
	struct tally *tally = g_new(struct tally, 1);
	*tally = (struct tally){forest, selected, pool_workers(pool),
				g_new(struct tally_row *, pool_workers(pool))};
	for (unsigned i = 0; i < tally->workers; i++)
		tally->rows[i] = g_new0(struct tally_row, patterns_end(forest->patterns));
	pool_run(pool, pool_tasks_for(forest->graph->heap->count, EDGES_BATCH), tally_batch, tally);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	for (unsigned i = 0; i < tally->workers; i++)
		g_free(tally->rows[i]);
	g_free(tally->rows);
	g_free(tally);
}

static struct amount tally_at(const struct tally *tally, pattern_id pattern, enum evidence evidence)
{
	struct amount sum = {0};
	for (unsigned i = 0; i < tally->workers; i++)
		amount_add(&sum, tally->rows[i][pattern].by_evidence[evidence]);
	return sum;
}

static void clear_step(void *step)
{
	g_free(((struct path_step *)step)->text);
}

static struct path_step *step_at(const GArray *steps, size_t index)
{
	return &g_array_index(steps, struct path_step, index);
}

static void add_step(GArray *steps, struct path_step step)
{
	g_array_append_val(steps, step);
}

static const char *key_of(const struct forest *forest, pattern_id pattern)
{
	return keys_text(forest->keys, patterns_at(forest->patterns, pattern)->key);
}

static char *name_field(const char *key, const char *field)
{
	bool needs_space = field[0] == '+' || (field[0] && g_str_has_suffix(key, ":"));
	return g_strconcat(key, needs_space ? " " : "", field, NULL);
}

static int compare_fields(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* "node.next", or "node.{left,right}". */
static char *name_loops(const char *key, const GPtrArray *loops)
{
	g_autofree const char **fields = g_memdup2(loops->pdata, loops->len * sizeof(char *));
	size_t count = loops->len;
	qsort(fields, count, sizeof(char *), compare_fields);
	bool has_lead = strchr(".+", fields[0][0]);
	for (size_t i = 0; i < count; i++) {
		if (!*fields[i] || g_str_equal(fields[i], PATTERNS_ELLIPSIS))
			return g_strconcat(key, *fields[i] ? " " : "", fields[i], NULL);
		has_lead &= fields[i][0] == fields[0][0];
	}
	if (count == 1)
		return name_field(key, fields[0]);
	g_autoptr(GString) text = g_string_new_len(fields[0], has_lead);
	for (size_t i = 0; i < MIN(count, MAX_LOOP_FIELDS); i++)
		g_string_append_printf(text, "%c%s", i ? ',' : '{', fields[i] + has_lead);
	g_string_append(text, count > MAX_LOOP_FIELDS ? "," PATTERNS_ELLIPSIS "}" : "}");
	return name_field(key, text->str);
}

/* An element reads as part of the expression that leads to its array, if there is one. */
static bool can_join(const struct forest *forest, const struct step *step)
{
	const struct pattern *array = patterns_at(forest->patterns, step->from);
	const struct step *before = patterns_step(forest->patterns, array->step);
	if (step->text[0] != '[' || array->loops || array->is_elided || array->cycle_start)
		return false;
	if (before->from)
		return !before->is_conservative && before->text[0];
	return before->is_conservative ? before->root_kind == ROOT_GLOBAL
				       : before->root_kind != ROOT_LOST;
}

static void add_entry(GArray *steps, const struct forest *forest, const struct step *step,
		      bool is_repeated)
{
	struct path_step *last = steps->len ? step_at(steps, steps->len - 1) : NULL;
	if (last && can_join(forest, step)) {
		g_autofree char *array = last->text;
		last->text = g_strconcat(array, step->text, NULL);
		last->is_conservative |= step->is_conservative;
		return;
	}
	char *text =
		last ? name_field(key_of(forest, step->from), step->text) : g_strdup(step->text);
	add_step(steps, (struct path_step){text, is_repeated, step->is_conservative});
}

/* The patterns from the root on, and for each whether its step is part of a cycle. */
static GArray *list_patterns(const struct patterns *patterns, pattern_id last, GArray *is_repeated)
{
	GArray *list = ARRAY_OF(pattern_id);
	pattern_id cycle_start = NO_PATTERN;
	for (pattern_id id = last; id;
	     id = patterns_step(patterns, patterns_at(patterns, id)->step)->from) {
		if (id == cycle_start || !cycle_start)
			cycle_start = patterns_at(patterns, id)->cycle_start;
		bool repeats = cycle_start;
		g_array_prepend_val(list, id);
		g_array_prepend_val(is_repeated, repeats);
	}
	return list;
}

/* All steps but the objects' own. */
static GArray *list_steps(const struct forest *forest, pattern_id last)
{
	GArray *steps = ARRAY_WITH_CLEAR(struct path_step, clear_step);
	g_autoptr(GArray) is_repeated = ARRAY_OF(bool);
	g_autoptr(GArray) patterns = list_patterns(forest->patterns, last, is_repeated);
	for (guint i = 0; i < patterns->len; i++) {
		pattern_id id = g_array_index(patterns, pattern_id, i);
		const struct pattern *pattern = patterns_at(forest->patterns, id);
		add_entry(steps, forest, patterns_step(forest->patterns, pattern->step),
			  g_array_index(is_repeated, bool, i));
		if (pattern->is_elided)
			add_step(steps, (struct path_step){.text = g_strdup(PATTERNS_ELLIPSIS)});
		else if (pattern->loops)
			add_step(steps,
				 (struct path_step){name_loops(key_of(forest, id), pattern->loops),
						    true, pattern->has_conservative_loop});
	}
	return steps;
}

char *paths_holder_of(const struct forest *forest, pattern_id pattern)
{
	g_autoptr(GArray) steps = list_steps(forest, pattern);
	bool has_loop = patterns_at(forest->patterns, pattern)->loops;
	return g_strdup(step_at(steps, steps->len - 1 - has_loop)->text);
}

static const struct step *root_step(const struct forest *forest, pattern_id pattern)
{
	return patterns_step(forest->patterns, patterns_at(forest->patterns, pattern)->root);
}

const char *paths_root_of(const struct forest *forest, pattern_id pattern)
{
	return root_step(forest, pattern)->text;
}

static void destroy_path(void *data)
{
	struct path *path = data;
	g_array_unref(path->steps);
	g_free(path->text);
	g_free(path);
}

/* It takes over the steps, and ends them with the key. */
static void add_path(GHashTable *by_text, struct path path, const char *key)
{
	add_step(path.steps, (struct path_step){.text = g_strdup(key)});
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < path.steps->len; i++) {
		const struct path_step *step = step_at(path.steps, i);
		g_string_append(text, step->text);
		g_string_append(text, step->is_repeated ? PATHS_REPEATED : "");
		if (i + 1 < path.steps->len)
			g_string_append_printf(text, " %s ",
					       step->is_conservative ? PATHS_CONSERVATIVE_ARROW
								     : PATHS_ARROW);
	}
	path.text = g_string_free(text, FALSE);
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

struct found {
	pattern_id pattern;
	struct amount amount;
};

static GArray *find_patterns(const struct tally *tally, const char *type, struct paths *paths)
{
	const struct forest *forest = tally->forest;
	GArray *list = ARRAY_OF(struct found);
	for (pattern_id pattern = NO_PATTERN + 1; pattern < patterns_end(forest->patterns);
	     pattern++) {
		if (type && !g_str_equal(key_of(forest, pattern), type))
			continue;
		struct found found = {.pattern = pattern};
		for (enum evidence evidence = 0; evidence < EVIDENCE_COUNT; evidence++) {
			struct amount amount = tally_at(tally, pattern, evidence);
			amount_add(&found.amount, amount);
			amount_add(&paths->by_evidence[evidence], amount);
		}
		amount_add(&paths->sum, found.amount);
		if (root_step(forest, pattern)->root_kind == ROOT_LOST)
			amount_add(&paths->lost, found.amount);
		if (found.amount.count)
			g_array_append_val(list, found);
	}
	return list;
}

static GArray *elide_steps(const struct step *root)
{
	GArray *steps = ARRAY_WITH_CLEAR(struct path_step, clear_step);
	add_step(steps, (struct path_step){g_strdup(root->text), false, root->is_conservative});
	add_step(steps, (struct path_step){.text = g_strdup(PATTERNS_ELLIPSIS)});
	return steps;
}

/* With no symbol to join them, each element of a global array is a root by itself. */
static void elide_offset(struct path_step *root)
{
	char *offset = root->is_conservative ? strstr(root->text, "+0x") : NULL;
	if (!offset)
		return;
	g_autofree char *whole = root->text;
	root->text = g_strdup_printf("%.*s+" PATTERNS_ELLIPSIS, (int)(offset - whole), whole);
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = *(struct path *const *)left, *b = *(struct path *const *)right;
	if (a->amount.total != b->amount.total)
		return a->amount.total > b->amount.total ? -1 : 1;
	return strcmp(a->text, b->text);
}

/* How many slight paths each root has. */
static GHashTable *count_slight(const struct forest *forest, const GArray *list, uint64_t below)
{
	GHashTable *counts = g_hash_table_new(NULL, NULL);
	FOR_EACH_IN (const struct found, found, list) {
		void *root = (void *)root_step(forest, found->pattern);
		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, root));
		if (found->amount.total < below)
			g_hash_table_insert(counts, root, GSIZE_TO_POINTER(count + 1));
	}
	return counts;
}

struct paths *paths_create(const struct tally *tally, const char *type, unsigned limit)
{
	const struct forest *forest = tally->forest;
	struct paths *paths = g_new0(struct paths, 1);
	g_autoptr(GArray) list = find_patterns(tally, type, paths);
	uint64_t slight = limit && list->len > limit ? paths->sum.total / SLIGHT_SHARE : 0;
	g_autoptr(GHashTable) slight_counts = count_slight(forest, list, slight);
	g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_EACH_IN (const struct found, found, list) {
		const struct step *root = root_step(forest, found->pattern);
		bool is_elided = found->amount.total < slight &&
				 GPOINTER_TO_SIZE(g_hash_table_lookup(slight_counts, root)) > 1;
		GArray *steps = is_elided ? elide_steps(root) : list_steps(forest, found->pattern);
		if (found->amount.total < slight)
			elide_offset(step_at(steps, 0));
		add_path(by_text, (struct path){root->root_kind, steps, .amount = found->amount},
			 key_of(forest, found->pattern));
	}

	paths->list = g_ptr_array_new_with_free_func(destroy_path);
	GHashTableIter each;
	g_hash_table_iter_init(&each, by_text);
	for (void *path; g_hash_table_iter_next(&each, NULL, &path);)
		g_ptr_array_add(paths->list, path);
	g_ptr_array_sort(paths->list, compare_paths);
	paths->count = paths->list->len;
	if (limit && paths->count > limit)
		g_ptr_array_set_size(paths->list, (gint)limit);
	return paths;
}

void paths_destroy(struct paths *paths)
{
	g_ptr_array_unref(paths->list);
	g_free(paths);
}
