#include "holders/path_text.h"

#include <string.h>

enum {
	MAX_LOOP_FIELDS = 4
};

struct writing {
	const struct pattern_map *map;
	GArray *steps;
	unsigned tables; /* how many untyped ones, each in the last, wait for their elements' words
			  */
};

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

static const char *key_of(const struct pattern_map *map, pattern_id pattern)
{
	return keys_text(map->forest->keys, patterns_at(map->patterns, pattern)->key);
}

static const struct step *step_into(const struct pattern_map *map, pattern_id pattern)
{
	return patterns_step(map->patterns, patterns_at(map->patterns, pattern)->step);
}

static const struct pattern_counts *counts_of(const struct pattern_map *map, pattern_id pattern)
{
	static const struct pattern_counts none;
	return pattern < map->counts->len
		       ? &g_array_index(map->counts, struct pattern_counts, pattern)
		       : &none;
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

/* A list's objects nearly all hang from the same word. */
static bool is_list(const struct pattern_map *map, pattern_id pattern)
{
	const struct pattern_counts *counts = counts_of(map, pattern);
	uint64_t most = 0;
	for (size_t i = 0; i < PATTERN_LINK_WORDS; i++)
		most = MAX(most, counts->links[i]);
	return most * 4 >= (uint64_t)(counts->objects - counts->entries) * 3;
}

/* Whether the step into the pattern is from an untyped block that has many such pointers. */
static bool hangs_from_table(const struct pattern_map *map, pattern_id pattern)
{
	step_id id = patterns_at(map->patterns, pattern)->step;
	const struct step *step = patterns_step(map->patterns, id);
	const struct pattern *table = patterns_at(map->patterns, step->from);
	return table->is_untyped && !table->loops && !table->is_elided && step->text[0] == '[' &&
	       id < map->entries_by_step->len &&
	       g_array_index(map->entries_by_step, uint32_t, id) / 2 >=
		       counts_of(map, step->from)->objects;
}

/* An element reads as part of the expression that leads to its array, if there is one. */
static bool can_join(const struct pattern_map *map, const struct step *step)
{
	const struct pattern *array = patterns_at(map->patterns, step->from);
	const struct step *before = step_into(map, step->from);
	if (step->text[0] != '[' || array->loops || array->is_elided || array->cycle_start ||
	    array->is_untyped || before->is_conservative)
		return false;
	return before->from ? before->text[0]
			    : pattern_map_root(map, step->from)->kind != ROOT_LOST;
}

/* Takes over the text, and puts the tables that wait before it. */
static void write_step(struct writing *writing, struct path_step step)
{
	GString *text = g_string_new(NULL);
	for (unsigned i = 0; i < writing->tables; i++)
		g_string_append(text, i ? "tables of " : "a table of ");
	g_string_append(text, step.text);
	g_free(step.text);
	step.text = g_string_free(text, FALSE);
	add_step(writing->steps, step);
	writing->tables = 0;
}

/* "untyped 24 B", "a list of 24 B", or after a table "24 B" and "lists of 24 B". */
static char *name_untyped(const struct writing *writing, pattern_id id)
{
	const struct pattern *pattern = patterns_at(writing->map->patterns, id);
	const char *key = key_of(writing->map, id), *size = key + strlen(NAMES_UNTYPED);
	if (!pattern->loops)
		return g_strdup(writing->tables ? size : key);
	const char *form = is_list(writing->map, id) ? "list" : "tree";
	return g_strdup_printf("%s%s%s of %s", writing->tables ? "" : "a ", form,
			       writing->tables ? "s" : "",
			       pattern->is_mixed ? "various sizes" : size);
}

/* The way from the pattern before into this one. */
static void write_entry(struct writing *writing, pattern_id id, bool is_repeated)
{
	const struct pattern_map *map = writing->map;
	const struct step *step = step_into(map, id);
	char *text;
	if (!step->from) {
		text = g_strdup(step->text);
	} else if (!is_repeated && hangs_from_table(map, id)) {
		writing->tables++;
		return;
	} else if (patterns_at(map->patterns, step->from)->is_untyped) {
		g_autofree char *objects = name_untyped(writing, step->from);
		text = name_field(objects, step->text[0] == '[' ? "" : step->text);
	} else if (can_join(map, step)) {
		struct path_step *last = step_at(writing->steps, writing->steps->len - 1);
		g_autofree char *array = last->text;
		last->text = g_strconcat(array, step->text, NULL);
		last->is_conservative |= step->is_conservative;
		return;
	} else {
		text = name_field(key_of(map, step->from), step->text);
	}
	write_step(writing, (struct path_step){text, is_repeated, step->is_conservative, false});
}

struct stop {
	pattern_id pattern;
	pattern_id first; /* the same, but for a list of various sizes the pattern of its first
			     object */
	bool is_repeated; /* its step is part of a cycle */
};

/* From the root on. */
static GArray *list_stops(const struct pattern_map *map, pattern_id last)
{
	GArray *stops = ARRAY_OF(struct stop);
	pattern_id cycle_start = NO_PATTERN;
	for (pattern_id id = last; id; id = step_into(map, id)->from) {
		if (id == cycle_start || !cycle_start)
			cycle_start = patterns_at(map->patterns, id)->cycle_start;
		struct stop stop = {id, id, cycle_start};
		while (patterns_at(map->patterns, stop.pattern)->is_mixed &&
		       step_into(map, id)->text == step_into(map, stop.pattern)->text &&
		       patterns_at(map->patterns, step_into(map, id)->from)->is_untyped)
			stop.first = id = step_into(map, id)->from;
		g_array_prepend_val(stops, stop);
	}
	return stops;
}

/* All steps but the objects' own. */
static void write_way(struct writing *writing, pattern_id last)
{
	g_autoptr(GArray) stops = list_stops(writing->map, last);
	FOR_EACH_IN (const struct stop, stop, stops) {
		const struct pattern *pattern = patterns_at(writing->map->patterns, stop->pattern);
		write_entry(writing, stop->first, stop->is_repeated);
		if (pattern->is_elided)
			write_step(writing,
				   (struct path_step){.text = g_strdup(PATTERNS_ELLIPSIS)});
		else if (pattern->loops && !pattern->is_untyped)
			write_step(writing, (struct path_step){
						    name_loops(key_of(writing->map, stop->pattern),
							       pattern->loops),
						    true, pattern->has_conservative_loop, false});
	}
}

GArray *path_text_steps(const struct pattern_map *map, pattern_id id, const struct name *name,
			bool is_brief)
{
	struct writing writing = {map, ARRAY_WITH_CLEAR(struct path_step, clear_step), 0};
	const struct pattern *pattern = patterns_at(map->patterns, id);
	const char *key = keys_text(map->forest->keys, name->key);
	const char *plain = keys_text(map->forest->keys, name->plain_key);
	char *objects = NULL;
	if (is_brief) {
		const struct step *root = patterns_step(map->patterns, pattern->root);
		write_step(&writing, (struct path_step){g_strdup(root->text),
							.is_conservative = root->is_conservative});
		write_step(&writing, (struct path_step){.text = g_strdup(PATTERNS_ELLIPSIS)});
	} else {
		write_way(&writing, id);
	}
	/* A key that has no size stands for many, whose paths would otherwise be told apart. */
	bool has_size = g_str_has_prefix(key, plain);
	if (!is_brief && pattern->is_untyped && (has_size || pattern->loops))
		objects = name_untyped(&writing, id);
	else
		objects = g_strdup(has_size         ? plain
				   : writing.tables ? NAMES_UNTYPED "objects"
						    : key);
	write_step(&writing, (struct path_step){.text = objects});
	if (!g_str_equal(step_at(writing.steps, writing.steps->len - 1)->text, key))
		add_step(writing.steps, (struct path_step){g_strdup(key), .is_implied = true});
	return writing.steps;
}

char *path_text_join(const GArray *steps, bool is_doubtful)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < steps->len && !step_at(steps, i)->is_implied; i++) {
		if (i)
			g_string_append_printf(text, " %s ",
					       step_at(steps, i - 1)->is_conservative
						       ? PATHS_CONSERVATIVE_ARROW
						       : PATHS_ARROW);
		g_string_append(text, step_at(steps, i)->text);
		g_string_append(text, step_at(steps, i)->is_repeated ? PATHS_REPEATED : "");
	}
	if (is_doubtful && !g_str_has_suffix(text->str, FOREST_DOUBTFUL))
		g_string_append(text, FOREST_DOUBTFUL);
	return g_string_free(text, FALSE);
}

char *path_text_holder(const struct pattern_map *map, pattern_id pattern)
{
	for (pattern_id from; (from = step_into(map, pattern)->from) &&
			      patterns_at(map->patterns, from)->is_untyped;)
		pattern = from;
	const struct step *step = step_into(map, pattern);
	if (!step->from)
		return g_strdup(step->text);
	if (!can_join(map, step) ||
	    patterns_at(map->patterns, step_into(map, step->from)->from)->is_untyped)
		return name_field(key_of(map, step->from), step->text);
	g_autofree char *array = path_text_holder(map, step->from);
	return g_strconcat(array, step->text, NULL);
}

char *path_text_fields(const struct pattern_map *map, pattern_id last, size_t *container)
{
	GString *text = g_string_new(NULL);
	g_autoptr(GArray) stops = list_stops(map, last);
	FOR_EACH_IN (const struct stop, stop, stops) {
		const struct pattern *pattern = patterns_at(map->patterns, stop->pattern);
		const struct step *step = step_into(map, stop->first);
		const char *element = g_strrstr(step->text, "[]") ?: g_strrstr(step->text, "[…]");
		bool is_table = !patterns_at(map->patterns, step->from)->is_untyped ||
				hangs_from_table(map, stop->first);
		if (element && is_table)
			*container = text->len + (size_t)(element - step->text) + 1;
		g_string_append_printf(text, "%s%s ", step->text,
				       pattern->is_elided ? PATTERNS_ELLIPSIS : "");
		if (pattern->loops || stop->is_repeated || (!step->from && !element))
			*container = text->len;
	}
	return g_string_free(text, FALSE);
}
