#include "holders/paths.h"

#include <string.h>

enum {
	MAX_LOOP_FIELDS = 4,
	SLIGHT_SHARE = 100, /* a path is slight if it has less than one byte in this many */
};

static void clear_step(void *step)
{
	g_free(((struct path_step *)step)->text);
}

static GArray *create_steps(void)
{
	GArray *steps = g_array_new(FALSE, FALSE, sizeof(struct path_step));
	g_array_set_clear_func(steps, clear_step);
	return steps;
}

static struct path_step *step_at(const GArray *steps, size_t index)
{
	return &g_array_index(steps, struct path_step, index);
}

static void add_step(GArray *steps, struct path_step step)
{
	g_array_append_val(steps, step);
}

static const char *key_of(const struct forest *forest, trail_id trail)
{
	return keys_text(forest->keys, trails_at(forest->trails, trail)->key);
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
		if (!*fields[i] || g_str_equal(fields[i], TRAILS_ELLIPSIS))
			return g_strconcat(key, *fields[i] ? " " : "", fields[i], NULL);
		has_lead &= fields[i][0] == fields[0][0];
	}
	if (count == 1)
		return name_field(key, fields[0]);
	g_autoptr(GString) text = g_string_new_len(fields[0], has_lead);
	for (size_t i = 0; i < MIN(count, MAX_LOOP_FIELDS); i++)
		g_string_append_printf(text, "%c%s", i ? ',' : '{', fields[i] + has_lead);
	g_string_append(text, count > MAX_LOOP_FIELDS ? "," TRAILS_ELLIPSIS "}" : "}");
	return name_field(key, text->str);
}

/* An element reads as part of the expression that leads to its array, if there is one. */
static bool can_join(const struct forest *forest, const struct step *step)
{
	const struct trail *array = trails_at(forest->trails, step->from);
	const struct step *before = trails_step(forest->trails, array->step);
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

/* The trails from the root on, and for each whether its step is part of a cycle. */
static GArray *list_trails(const struct trails *trails, trail_id last, GArray *is_repeated)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(trail_id));
	trail_id cycle_start = NO_TRAIL;
	for (trail_id id = last; id; id = trails_step(trails, trails_at(trails, id)->step)->from) {
		if (id == cycle_start || !cycle_start)
			cycle_start = trails_at(trails, id)->cycle_start;
		bool repeats = cycle_start;
		g_array_prepend_val(list, id);
		g_array_prepend_val(is_repeated, repeats);
	}
	return list;
}

/* All steps but the objects' own. */
static GArray *list_steps(const struct forest *forest, trail_id last)
{
	GArray *steps = create_steps();
	g_autoptr(GArray) is_repeated = g_array_new(FALSE, FALSE, sizeof(bool));
	g_autoptr(GArray) trails = list_trails(forest->trails, last, is_repeated);
	for (guint i = 0; i < trails->len; i++) {
		trail_id id = g_array_index(trails, trail_id, i);
		const struct trail *trail = trails_at(forest->trails, id);
		add_entry(steps, forest, trails_step(forest->trails, trail->step),
			  g_array_index(is_repeated, bool, i));
		if (trail->is_elided)
			add_step(steps, (struct path_step){.text = g_strdup(TRAILS_ELLIPSIS)});
		else if (trail->loops)
			add_step(steps,
				 (struct path_step){name_loops(key_of(forest, id), trail->loops),
						    true, trail->has_conservative_loop});
	}
	return steps;
}

char *paths_holder_of(const struct forest *forest, trail_id trail)
{
	g_autoptr(GArray) steps = list_steps(forest, trail);
	bool has_loop = trails_at(forest->trails, trail)->loops;
	return g_strdup(step_at(steps, steps->len - 1 - has_loop)->text);
}

static const struct step *root_step(const struct forest *forest, trail_id trail)
{
	return trails_step(forest->trails, trails_at(forest->trails, trail)->root);
}

const char *paths_root_of(const struct forest *forest, trail_id trail)
{
	return root_step(forest, trail)->text;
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
	trail_id trail;
	struct amount amount;
};

static GArray *find_trails(const struct tally *tally, const char *type, struct paths *paths)
{
	const struct forest *forest = tally->forest;
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct found));
	for (trail_id trail = NO_TRAIL + 1; trail < trails_end(forest->trails); trail++) {
		if (type && !g_str_equal(key_of(forest, trail), type))
			continue;
		struct found found = {.trail = trail};
		for (enum evidence evidence = 0; evidence < EVIDENCE_COUNT; evidence++) {
			struct amount amount = tally_at(tally, trail, evidence);
			amount_add(&found.amount, amount);
			amount_add(&paths->by_evidence[evidence], amount);
		}
		amount_add(&paths->sum, found.amount);
		if (root_step(forest, trail)->root_kind == ROOT_LOST)
			amount_add(&paths->lost, found.amount);
		if (found.amount.count)
			g_array_append_val(list, found);
	}
	return list;
}

static GArray *elide_steps(const struct step *root)
{
	GArray *steps = create_steps();
	add_step(steps, (struct path_step){g_strdup(root->text), false, root->is_conservative});
	add_step(steps, (struct path_step){.text = g_strdup(TRAILS_ELLIPSIS)});
	return steps;
}

/* With no symbol to join them, each element of a global array is a root by itself. */
static void elide_offset(struct path_step *root)
{
	char *offset = root->is_conservative ? strstr(root->text, "+0x") : NULL;
	if (!offset)
		return;
	g_autofree char *whole = root->text;
	root->text = g_strdup_printf("%.*s+" TRAILS_ELLIPSIS, (int)(offset - whole), whole);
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
	for (guint i = 0; i < list->len; i++) {
		const struct found *found = &g_array_index(list, struct found, i);
		void *root = (void *)root_step(forest, found->trail);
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
	g_autoptr(GArray) list = find_trails(tally, type, paths);
	uint64_t slight = limit && list->len > limit ? paths->sum.total / SLIGHT_SHARE : 0;
	g_autoptr(GHashTable) slight_counts = count_slight(forest, list, slight);
	g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < list->len; i++) {
		const struct found *found = &g_array_index(list, struct found, i);
		const struct step *root = root_step(forest, found->trail);
		bool is_elided = found->amount.total < slight &&
				 GPOINTER_TO_SIZE(g_hash_table_lookup(slight_counts, root)) > 1;
		GArray *steps = is_elided ? elide_steps(root) : list_steps(forest, found->trail);
		if (found->amount.total < slight)
			elide_offset(step_at(steps, 0));
		add_path(by_text, (struct path){root->root_kind, steps, .amount = found->amount},
			 key_of(forest, found->trail));
	}

	paths->list = g_ptr_array_new_with_free_func(destroy_path);
	GHashTableIter each;
	g_hash_table_iter_init(&each, by_text);
	for (void *path; g_hash_table_iter_next(&each, NULL, &path);)
		g_ptr_array_add(paths->list, path);
	g_ptr_array_sort(paths->list, compare_paths);
	return paths;
}

void paths_destroy(struct paths *paths)
{
	g_ptr_array_unref(paths->list);
	g_free(paths);
}
