#include "holders/patterns.h"

#include "base/key_cache.h"

enum {
	MAX_DEPTH = 24,
	/* A holder such as `App.state["users"][]` needs the elements after its field. */
	ALLOWANCES_FOR_ELEMENTS = 4
};

struct patterns {
	GArray *steps, *patterns; /* the first of each is unused */
	struct keys *texts;
	struct key_cache known_steps, known_patterns, known_elisions;
	bool is_full, is_full_for_elements;
};

static void clear_pattern(void *pattern)
{
	g_clear_pointer(&((struct pattern *)pattern)->loops, g_ptr_array_unref);
}

struct patterns *patterns_create(void)
{
	struct patterns *patterns = g_new0(struct patterns, 1);
	patterns->steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct step)), 1);
	patterns->patterns = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct pattern)), 1);
	g_array_set_clear_func(patterns->patterns, clear_pattern);
	patterns->texts = keys_create();
	return patterns;
}

void patterns_destroy(struct patterns *patterns)
{
	g_array_unref(patterns->steps);
	g_array_unref(patterns->patterns);
	keys_destroy(patterns->texts);
	key_cache_release(&patterns->known_steps);
	key_cache_release(&patterns->known_patterns);
	key_cache_release(&patterns->known_elisions);
	g_free(patterns);
}

pattern_id patterns_end(const struct patterns *patterns)
{
	return patterns->patterns->len;
}

static struct pattern *pattern_at(const struct patterns *patterns, pattern_id pattern)
{
	return &g_array_index(patterns->patterns, struct pattern, pattern);
}

const struct pattern *patterns_at(const struct patterns *patterns, pattern_id pattern)
{
	return pattern_at(patterns, pattern);
}

const struct step *patterns_step(const struct patterns *patterns, step_id step)
{
	return &g_array_index(patterns->steps, struct step, step);
}

static const struct step *step_into(const struct patterns *patterns, pattern_id pattern)
{
	return patterns_step(patterns, pattern_at(patterns, pattern)->step);
}

bool patterns_limit(struct patterns *patterns, pattern_id most)
{
	patterns->is_full_for_elements = patterns->patterns->len / ALLOWANCES_FOR_ELEMENTS > most;
	return patterns->is_full = patterns->patterns->len > most;
}

/* What an object's storage holds is written as held by the object itself. */
static struct step pass_over_storage(const struct patterns *patterns, struct step step)
{
	const struct step *before = step.from ? step_into(patterns, step.from) : NULL;
	if (before && before->from && g_str_equal(before->text, FIELD_STORAGE))
		step.from = before->from;
	return step;
}

step_id patterns_add_step(struct patterns *patterns, struct step step)
{
	step = pass_over_storage(patterns, step);
	key_id text = keys_intern(patterns->texts, step.text);
	uint32_t tuple[] = {step.from, text, step.is_conservative, step.root_name};
	step_id *known = key_cache_find(&patterns->known_steps, tuple, G_N_ELEMENTS(tuple));
	if (!*known) {
		*known = patterns->steps->len;
		step.text = keys_text(patterns->texts, text);
		g_array_append_val(patterns->steps, step);
	}
	return *known;
}

static void add_loop(struct patterns *patterns, pattern_id id, const char *field,
		     bool is_conservative)
{
	struct pattern *pattern = pattern_at(patterns, id);
	void *text = (void *)keys_text(patterns->texts, keys_intern(patterns->texts, field));
	pattern->loops = pattern->loops ?: g_ptr_array_new();
	if (!g_ptr_array_find(pattern->loops, text, NULL))
		g_ptr_array_add(pattern->loops, text);
	pattern->has_conservative_loop |= is_conservative;
}

/*
 * A link from an object to another of its kind, directly or through an array, as in a list or a
 * tree. A runtime's containers are no such thing: one dict in another is there for its own reason.
 * Nor are functions' variables, whose fields start with a space: "coroutine serve(): request".
 */
static pattern_id fold_link(struct patterns *patterns, const struct step *step, key_id key,
			    bool is_runtime)
{
	g_autoptr(GString) field = g_string_new(step->text);
	bool is_conservative = step->is_conservative;
	pattern_id owner = step->from;
	while (owner && pattern_at(patterns, owner)->key != key && field->str[0] == '[') {
		const struct step *before = step_into(patterns, owner);
		g_string_prepend(field, before->text);
		is_conservative |= before->is_conservative;
		owner = before->from;
	}
	if (!owner || pattern_at(patterns, owner)->key != key ||
	    (is_runtime && (field->str[0] == '[' || field->str[0] == ' ')))
		return NO_PATTERN;
	/* One stray pointer must not cast doubt on a whole typed structure. */
	if (is_conservative && !step_into(patterns, owner)->is_conservative)
		return NO_PATTERN;
	add_loop(patterns, owner, field->str, is_conservative);
	return owner;
}

static bool is_same_step(const struct patterns *patterns, const struct step *a,
			 const struct step *b)
{
	return a->from && b->from && a->text == b->text &&
	       a->is_conservative == b->is_conservative &&
	       pattern_at(patterns, a->from)->key == pattern_at(patterns, b->from)->key;
}

/* The nearest pattern before the step that ends in the same step and key. */
static pattern_id find_earlier(const struct patterns *patterns, const struct step *step, key_id key)
{
	pattern_id earlier = step->from;
	while (earlier && (pattern_at(patterns, earlier)->key != key ||
			   !is_same_step(patterns, step_into(patterns, earlier), step)))
		earlier = step_into(patterns, earlier)->from;
	return earlier;
}

/*
 * A longer round, such as node, payload, node. It folds only when it begins for the third time, as
 * two rounds are often two different things: a table of tables.
 */
static pattern_id fold_cycle(struct patterns *patterns, const struct step *step, key_id key)
{
	pattern_id second = find_earlier(patterns, step, key);
	pattern_id first =
		second ? find_earlier(patterns, step_into(patterns, second), key) : NO_PATTERN;
	if (!first)
		return NO_PATTERN;
	const struct step *later = step, *earlier = step_into(patterns, second);
	while (later->from != second && is_same_step(patterns, later, earlier)) {
		later = step_into(patterns, later->from);
		earlier = step_into(patterns, earlier->from);
	}
	if (earlier->from == first && is_same_step(patterns, later, earlier))
		pattern_at(patterns, second)->cycle_start = first;
	else
		add_loop(patterns, second, PATTERNS_ELLIPSIS, false);
	return second;
}

/* The third step in a row by one offset is a list's link, though the sizes differ. */
static pattern_id fold_mixed(struct patterns *patterns, const struct step *step)
{
	pattern_id from = step->from;
	for (int i = 0; i < 3; i++, from = step_into(patterns, from)->from)
		if (!from || !pattern_at(patterns, from)->is_untyped || step->text[0] != '+' ||
		    (i < 2 && step_into(patterns, from)->text != step->text))
			return NO_PATTERN;
	pattern_at(patterns, step->from)->is_mixed = true;
	add_loop(patterns, step->from, step->text, true);
	return step->from;
}

static pattern_id add_pattern(struct patterns *patterns, struct pattern pattern)
{
	g_array_append_val(patterns->patterns, pattern);
	return patterns->patterns->len - 1;
}

/* The same step, from a pattern that tells only the root and the key. */
static step_id elide(struct patterns *patterns, struct step step)
{
	struct pattern from = *pattern_at(patterns, step.from);
	bool is_cut = from.is_cut || from.depth < MAX_DEPTH;
	pattern_id *known = key_cache_find(&patterns->known_elisions,
					   (uint32_t[]){from.root, from.key, is_cut}, 3);
	if (!*known)
		*known = add_pattern(patterns,
				     (struct pattern){from.root, from.root, from.key,
						      from.is_untyped, .depth = 1, true, is_cut});
	step.from = *known;
	return patterns_add_step(patterns, step);
}

/* NO_PATTERN if the step needs a new pattern and may not have one. */
static pattern_id follow(struct patterns *patterns, step_id id, struct members members)
{
	pattern_id *known = key_cache_find(&patterns->known_patterns,
					   (uint32_t[]){id, members.key, members.kind}, 3);
	const struct step *step = patterns_step(patterns, id);
	bool is_untyped = members.kind == MEMBERS_UNTYPED;
	if (!*known)
		*known = fold_link(patterns, step, members.key, members.kind == MEMBERS_RUNTIME);
	if (!*known && is_untyped)
		*known = fold_mixed(patterns, step);
	if (!*known)
		*known = fold_cycle(patterns, step, members.key);
	struct pattern from = *pattern_at(patterns, step->from);
	bool is_full = step->text[0] == '[' ? patterns->is_full_for_elements : patterns->is_full;
	bool has_room = from.depth < MAX_DEPTH && (!is_full || from.depth <= 1);
	if (!*known && has_room)
		*known = add_pattern(patterns, (struct pattern){id, from.root ?: id, members.key,
								is_untyped, .depth = from.depth + 1,
								.is_cut = from.is_cut});
	return *known;
}

pattern_id patterns_follow(struct patterns *patterns, step_id step, struct members members)
{
	return follow(patterns, step, members)
		       ?: follow(patterns, elide(patterns, *patterns_step(patterns, step)),
				 members);
}
