#include "holders/trails.h"

#include "base/key_cache.h"

enum {
	MAX_DEPTH = 24,
	MAX_TRAILS = 1 << 16
};

struct trails {
	GArray *steps, *trails; /* the first of each is unused */
	struct keys *texts;
	struct key_cache known_steps, known_trails, known_elisions;
	bool is_full;
};

static void clear_trail(void *trail)
{
	g_clear_pointer(&((struct trail *)trail)->loops, g_ptr_array_unref);
}

struct trails *trails_create(void)
{
	struct trails *trails = g_new0(struct trails, 1);
	trails->steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct step)), 1);
	trails->trails = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct trail)), 1);
	g_array_set_clear_func(trails->trails, clear_trail);
	trails->texts = keys_create();
	return trails;
}

void trails_destroy(struct trails *trails)
{
	g_array_unref(trails->steps);
	g_array_unref(trails->trails);
	keys_destroy(trails->texts);
	key_cache_release(&trails->known_steps);
	key_cache_release(&trails->known_trails);
	key_cache_release(&trails->known_elisions);
	g_free(trails);
}

trail_id trails_end(const struct trails *trails)
{
	return trails->trails->len;
}

static struct trail *trail_at(const struct trails *trails, trail_id trail)
{
	return &g_array_index(trails->trails, struct trail, trail);
}

const struct trail *trails_at(const struct trails *trails, trail_id trail)
{
	return trail_at(trails, trail);
}

const struct step *trails_step(const struct trails *trails, step_id step)
{
	return &g_array_index(trails->steps, struct step, step);
}

static const struct step *step_into(const struct trails *trails, trail_id trail)
{
	return trails_step(trails, trail_at(trails, trail)->step);
}

void trails_limit(struct trails *trails)
{
	trails->is_full = trails->trails->len > MAX_TRAILS;
}

step_id trails_add_step(struct trails *trails, struct step step)
{
	key_id text = keys_intern(trails->texts, step.text);
	uint32_t tuple[] = {step.from, text, step.is_conservative, step.root_kind};
	step_id *known = key_cache_find(&trails->known_steps, tuple, G_N_ELEMENTS(tuple));
	if (!*known) {
		*known = trails->steps->len;
		step.text = keys_text(trails->texts, text);
		g_array_append_val(trails->steps, step);
	}
	return *known;
}

static void add_loop(struct trails *trails, trail_id id, const char *field, bool is_conservative)
{
	struct trail *trail = trail_at(trails, id);
	void *text = (void *)keys_text(trails->texts, keys_intern(trails->texts, field));
	trail->loops = trail->loops ?: g_ptr_array_new();
	if (!g_ptr_array_find(trail->loops, text, NULL))
		g_ptr_array_add(trail->loops, text);
	trail->has_conservative_loop |= is_conservative;
}

/*
 * A link from an object to another of its kind, directly or through an array, as in a list or a
 * tree. A runtime's containers are no such thing: one dict in another is there for its own reason.
 */
static trail_id fold_link(struct trails *trails, const struct step *step, key_id key,
			  bool is_runtime)
{
	g_autoptr(GString) field = g_string_new(step->text);
	bool is_conservative = step->is_conservative;
	trail_id owner = step->from;
	while (owner && trail_at(trails, owner)->key != key && field->str[0] == '[') {
		const struct step *before = step_into(trails, owner);
		g_string_prepend(field, before->text);
		is_conservative |= before->is_conservative;
		owner = before->from;
	}
	if (!owner || trail_at(trails, owner)->key != key || (is_runtime && field->str[0] == '['))
		return NO_TRAIL;
	/* One stray pointer must not cast doubt on a whole typed structure. */
	if (is_conservative && !step_into(trails, owner)->is_conservative)
		return NO_TRAIL;
	add_loop(trails, owner, field->str, is_conservative);
	return owner;
}

static bool is_same_step(const struct trails *trails, const struct step *a, const struct step *b)
{
	return a->from && b->from && a->text == b->text &&
	       a->is_conservative == b->is_conservative &&
	       trail_at(trails, a->from)->key == trail_at(trails, b->from)->key;
}

/* The nearest trail before the step that ends in the same step and key. */
static trail_id find_earlier(const struct trails *trails, const struct step *step, key_id key)
{
	trail_id earlier = step->from;
	while (earlier && (trail_at(trails, earlier)->key != key ||
			   !is_same_step(trails, step_into(trails, earlier), step)))
		earlier = step_into(trails, earlier)->from;
	return earlier;
}

/*
 * A longer round, such as node, payload, node. It folds only when it begins for the third time, as
 * two rounds are often two different things: a table of tables.
 */
static trail_id fold_cycle(struct trails *trails, const struct step *step, key_id key)
{
	trail_id second = find_earlier(trails, step, key);
	trail_id first = second ? find_earlier(trails, step_into(trails, second), key) : NO_TRAIL;
	if (!first)
		return NO_TRAIL;
	const struct step *later = step, *earlier = step_into(trails, second);
	while (later->from != second && is_same_step(trails, later, earlier)) {
		later = step_into(trails, later->from);
		earlier = step_into(trails, earlier->from);
	}
	if (earlier->from == first && is_same_step(trails, later, earlier))
		trail_at(trails, second)->cycle_start = first;
	else
		add_loop(trails, second, TRAILS_ELLIPSIS, false);
	return second;
}

static trail_id add_trail(struct trails *trails, struct trail trail)
{
	g_array_append_val(trails->trails, trail);
	return trails->trails->len - 1;
}

/* The same step, from a trail that tells only the root and the key. */
static step_id elide(struct trails *trails, struct step step)
{
	struct trail from = *trail_at(trails, step.from);
	trail_id *known =
		key_cache_find(&trails->known_elisions, (uint32_t[]){from.root, from.key}, 2);
	if (!*known)
		*known = add_trail(trails, (struct trail){from.root, from.root, from.key,
							  .depth = 1, .is_elided = true});
	step.from = *known;
	return trails_add_step(trails, step);
}

/* NO_TRAIL if the step needs a new trail and may not have one. */
static trail_id follow(struct trails *trails, step_id id, key_id key, bool is_runtime)
{
	trail_id *known =
		key_cache_find(&trails->known_trails, (uint32_t[]){id, key, is_runtime}, 3);
	const struct step *step = trails_step(trails, id);
	if (!*known)
		*known = fold_link(trails, step, key, is_runtime) ?: fold_cycle(trails, step, key);
	struct trail from = *trail_at(trails, step->from);
	bool has_room = from.depth < MAX_DEPTH && (!trails->is_full || from.depth <= 1);
	if (!*known && has_room)
		*known = add_trail(
			trails, (struct trail){id, from.root ?: id, key, .depth = from.depth + 1});
	return *known;
}

trail_id trails_follow(struct trails *trails, step_id step, key_id key, bool is_runtime)
{
	return follow(trails, step, key, is_runtime)
		       ?: follow(trails, elide(trails, *trails_step(trails, step)), key,
				 is_runtime);
}
