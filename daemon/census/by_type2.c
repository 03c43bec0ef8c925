/* The 2-level key: an object's key, and then the keys of the objects that it points to. */
#include <string.h>

#include "base/key_cache.h"
#include "census/key_function.h"

enum {
	MAX_LISTED = 16,
	MAX_DISTINCT = 8,
	AHEAD = 32
};

/* A tuple is the object's key and those of its targets, and then NO_KEY if they are abridged. */
struct lane {
	_Alignas(CACHE_LINE) struct key_cache cache;
	key_id *tuple;
	size_t capacity, length;
	bool is_abridged, may_abridge;
	const struct analysis *analysis;
	object_id id;
};

struct type2 {
	unsigned workers;
	struct lane *lanes;
};

static void *create(struct analysis *analysis)
{
	struct type2 *type2 = g_new(struct type2, 1);
	type2->workers = pool_workers(analysis->pool);
	type2->lanes = pool_alloc_lanes(analysis->pool, sizeof(struct lane));
	for (struct lane *lane = type2->lanes; lane < type2->lanes + type2->workers; lane++) {
		lane->analysis = analysis;
		lane->capacity = 4 * MAX_LISTED;
		lane->tuple = g_new(key_id, lane->capacity);
	}
	return type2;
}

static void destroy(void *state)
{
	struct type2 *type2 = state;
	for (unsigned i = 0; i < type2->workers; i++) {
		key_cache_release(&type2->lanes[i].cache);
		g_free(type2->lanes[i].tuple);
	}
	g_aligned_free(type2->lanes);
	g_free(type2);
}

/* Keeps the first MAX_DISTINCT by their text. */
static void add_distinct(struct lane *lane, key_id key)
{
	const struct keys *keys = lane->analysis->keys;
	key_id *listed = lane->tuple + 1;
	size_t count = lane->length - 1, place = count;
	for (size_t i = 0; i < count; i++)
		if (listed[i] == key)
			return;
	while (place && strcmp(keys_text(keys, listed[place - 1]), keys_text(keys, key)) > 0)
		place--;
	memmove(listed + place + 1, listed + place, (count - place) * sizeof(key));
	listed[place] = key;
	lane->length = 1 + MIN(count + 1, MAX_DISTINCT);
}

static void add_beyond_list(struct lane *lane, key_id key)
{
	if (!lane->may_abridge) {
		if (lane->length == lane->capacity) {
			lane->capacity *= 2;
			lane->tuple = g_renew(key_id, lane->tuple, lane->capacity);
		}
		lane->tuple[lane->length++] = key;
		return;
	}
	if (!lane->is_abridged) {
		key_id listed[MAX_LISTED];
		memcpy(listed, lane->tuple + 1, sizeof(listed));
		lane->length = 1;
		lane->is_abridged = true;
		for (size_t i = 0; i < MAX_LISTED; i++)
			add_distinct(lane, listed[i]);
	}
	add_distinct(lane, key);
}

static inline void add_target(struct lane *lane, edge to)
{
	key_id key = names_of(lane->analysis->names, edge_target(to))->key;
	if (G_LIKELY(lane->length <= MAX_LISTED && !lane->is_abridged))
		lane->tuple[lane->length++] = key;
	else
		add_beyond_list(lane, key);
}

/* A pointer into the object itself, as a short string has, tells nothing of what it holds. */
static bool is_inward(const struct lane *lane, edge to)
{
	return to == (lane->id | OBJECT_INTERIOR);
}

static bool add_if_typed(void *context, target_addr slot, edge to)
{
	struct lane *lane = context;
	uint64_t offset = slot - heap_address(lane->analysis->heap, lane->id);
	if (!is_inward(lane, to) &&
	    (!slot || names_may_point(lane->analysis->names, lane->id, offset)))
		add_target(lane, to);
	return true;
}

static inline void add_targets(struct lane *lane, const struct name *name)
{
	const struct analysis *analysis = lane->analysis;
	const struct edges *edges = &analysis->graph->edges;
	struct edge_list list = edges_of(edges, lane->id);
	unsigned words = edges->words[lane->id];
	if (name->has_layout && words & EDGE_WORDS_OTHER) {
		edges_visit(analysis->heap, lane->id, add_if_typed, lane);
		return;
	}
	/* A runtime's tagged pointer to the object itself is a true one. */
	bool is_exact = name->evidence == EVIDENCE_RUNTIME;
	unsigned left_out = name->has_layout ? words & ~name->pointer_words : 0;
	for (uint32_t i = 0; i < list.count; i++, words &= words - 1) {
		if (i + AHEAD < list.count)
			__builtin_prefetch(
				&analysis->names->of_object[edge_target(list.at[i + AHEAD])]);
		if (!(left_out & words & -words) && (is_exact || !is_inward(lane, list.at[i])))
			add_target(lane, list.at[i]);
	}
}

static key_id intern_tuple(const struct lane *lane)
{
	struct keys *keys = lane->analysis->keys;
	g_autoptr(GString) text = g_string_new(keys_text(keys, lane->tuple[0]));
	g_string_append_c(text, '[');
	for (size_t i = 1; i < lane->length; i++) {
		if (i > 1)
			g_string_append_c(text, ',');
		g_string_append(text, lane->tuple[i] ? keys_text(keys, lane->tuple[i]) : "...");
	}
	g_string_append_c(text, ']');
	return keys_intern(keys, text->str);
}

static key_id key_of(struct lane *lane, object_id id)
{
	const struct name *name = names_of(lane->analysis->names, id);
	lane->id = id;
	lane->tuple[0] = name->key;
	lane->length = 1;
	lane->is_abridged = false;
	lane->may_abridge = !heap_reader_of(lane->analysis->heap, id)->lists_all_pointers;
	add_targets(lane, name);
	if (lane->is_abridged)
		lane->tuple[lane->length++] = NO_KEY;
	key_id *key = key_cache_find(&lane->cache, lane->tuple, lane->length);
	if (*key == NO_KEY)
		*key = intern_tuple(lane);
	return *key;
}

static void type2_keys(void *state, const struct analysis *analysis, unsigned worker,
		       object_id first, unsigned count, key_id *keys)
{
	struct lane *lane = &((struct type2 *)state)->lanes[worker];
	/* These objects' edges are one piece, and their targets' names lie all over memory. */
	G_STATIC_ASSERT(EDGES_BATCH % KEY_BATCH == 0);
	const edge *at = edges_of(&analysis->graph->edges, first).at;
	struct edge_list last = edges_of(&analysis->graph->edges, first + count - 1);
	for (size_t i = 0, end = MIN(last.at + last.count - at, 8 * KEY_BATCH); i < end; i++)
		__builtin_prefetch(&analysis->names->of_object[edge_target(at[i])]);
	for (unsigned i = 0; i < count; i++)
		keys[i] =
			graph_counts(analysis->graph, first + i) ? key_of(lane, first + i) : NO_KEY;
}

const struct key_function by_type2 = {"type2", create, type2_keys, destroy};
