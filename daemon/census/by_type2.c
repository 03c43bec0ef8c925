/* The 2-level key: an object's key, and then the keys of the objects that it points to. */
#include <string.h>

#include "base/key_cache.h"
#include "census/key_function.h"

enum {
	MAX_LISTED = 16,
	MAX_DISTINCT = 8,
	AHEAD = 32
};

/*
 * Most objects have few pointers, and most keys have low numbers. Such a tuple fits in two words,
 * which are looked up with no loop: a loop's end is mispredicted about once per object.
 */
enum {
	SHORT_TARGETS = 7,
	SHORT_KEY_BITS = 16,
	SHORT_SLOT_BITS = 10,
	SHORT_EDGES = 8 * KEY_BATCH
};

struct short_slot {
	uint64_t low, high;
	key_id key;
};

/* A tuple is the object's key and those of its targets, and then NO_KEY if they are abridged. */
struct by_type2_worker {
	_Alignas(CACHE_LINE) struct key_cache cache;
	key_id *tuple;
	size_t capacity, length;
	bool is_abridged, may_abridge;
	const struct analysis *analysis;
	object_id id;
	struct short_slot shorts[1 << SHORT_SLOT_BITS];
};

struct type2 {
	unsigned workers;
	struct by_type2_worker *per_worker;
};

static void *create(struct analysis *analysis)
{
	struct type2 *type2 = g_new(struct type2, 1);
	type2->workers = pool_workers(analysis->pool);
	type2->per_worker = pool_alloc_per_worker(analysis->pool, sizeof(struct by_type2_worker));
	for (struct by_type2_worker *local = type2->per_worker;
	     local < type2->per_worker + type2->workers; local++) {
		local->analysis = analysis;
		local->capacity = 4 * MAX_LISTED;
		local->tuple = g_new(key_id, local->capacity);
	}
	return type2;
}

static void destroy(void *state)
{
	struct type2 *type2 = state;
	for (unsigned i = 0; i < type2->workers; i++) {
		key_cache_release(&type2->per_worker[i].cache);
		g_free(type2->per_worker[i].tuple);
	}
	g_aligned_free(type2->per_worker);
	g_free(type2);
}

/* Keeps the first MAX_DISTINCT by their text. */
static void add_distinct(struct by_type2_worker *local, key_id key)
{
	const struct keys *keys = local->analysis->keys;
	key_id *listed = local->tuple + 1;
	size_t count = local->length - 1, place = count;
	for (size_t i = 0; i < count; i++)
		if (listed[i] == key)
			return;
	while (place && strcmp(keys_text(keys, listed[place - 1]), keys_text(keys, key)) > 0)
		place--;
	memmove(listed + place + 1, listed + place, (count - place) * sizeof(key));
	listed[place] = key;
	local->length = 1 + MIN(count + 1, MAX_DISTINCT);
}

static void add_beyond_list(struct by_type2_worker *local, key_id key)
{
	if (!local->may_abridge) {
		if (local->length == local->capacity) {
			local->capacity *= 2;
			local->tuple = g_renew(key_id, local->tuple, local->capacity);
		}
		local->tuple[local->length++] = key;
		return;
	}
	if (!local->is_abridged) {
		key_id listed[MAX_LISTED];
		memcpy(listed, local->tuple + 1, sizeof(listed));
		local->length = 1;
		local->is_abridged = true;
		for (size_t i = 0; i < MAX_LISTED; i++)
			add_distinct(local, listed[i]);
	}
	add_distinct(local, key);
}

static inline void add_target(struct by_type2_worker *local, edge to)
{
	key_id key = names_of(local->analysis->names, edge_target(to))->key;
	if (G_LIKELY(local->length <= MAX_LISTED && !local->is_abridged))
		local->tuple[local->length++] = key;
	else
		add_beyond_list(local, key);
}

static bool add_if_typed(void *context, target_addr slot, edge to)
{
	struct by_type2_worker *local = context;
	uint64_t offset = slot - heap_address(local->analysis->heap, local->id);
	if (!slot || names_may_point(local->analysis->names, local->id, offset))
		add_target(local, to);
	return true;
}

static inline void add_targets(struct by_type2_worker *local, const struct name *name)
{
	const struct analysis *analysis = local->analysis;
	const struct edges *edges = &analysis->graph->edges;
	struct edge_list list = edges_of(edges, local->id);
	unsigned words = edges->words[local->id];
	if (name->has_layout && !name->is_all_pointers && words & EDGE_WORDS_OTHER) {
		edges_visit(analysis->heap, local->id, add_if_typed, local);
		return;
	}
	unsigned left_out =
		name->has_layout && !name->is_all_pointers ? words & ~name->pointer_words : 0;
	for (uint32_t i = 0; i < list.count; i++, words &= words - 1) {
		if (i + AHEAD < list.count)
			PREFETCH(&analysis->names->of_object[edge_target(list.at[i + AHEAD])]);
		if (!(left_out & words & -words))
			add_target(local, list.at[i]);
	}
}

static key_id intern_tuple(const struct by_type2_worker *local)
{
	struct keys *keys = local->analysis->keys;
	g_autoptr(GString) text = g_string_new(keys_text(keys, local->tuple[0]));
	g_string_append_c(text, '[');
	for (size_t i = 1; i < local->length; i++) {
		if (i > 1)
			g_string_append_c(text, ',');
		g_string_append(text, local->tuple[i] ? keys_text(keys, local->tuple[i]) : "...");
	}
	g_string_append_c(text, ']');
	return keys_intern(keys, text->str);
}

static key_id key_of(struct by_type2_worker *local, object_id id)
{
	const struct name *name = names_of(local->analysis->names, id);
	local->id = id;
	local->tuple[0] = name->key;
	local->length = 1;
	local->is_abridged = false;
	local->may_abridge = !heap_reader_of(local->analysis->heap, id)->lists_all_pointers;
	add_targets(local, name);
	if (local->is_abridged)
		local->tuple[local->length++] = NO_KEY;
	key_id *key = key_cache_find(&local->cache, local->tuple, local->length);
	if (*key == NO_KEY)
		*key = intern_tuple(local);
	return *key;
}

static inline key_id short_key_of(struct by_type2_worker *local, object_id id, key_id own,
				  const uint16_t *targets, uint32_t count)
{
	/* By count, the tuple's bits among the first four keys and among the later three. */
	static const uint64_t first[] = {0,          0xffff,     0xffffffff, 0xffffffffffff,
					 UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
	static const uint64_t later[] = {0, 0, 0, 0, 0, 0xffff, 0xffffffff, 0xffffffffffff};
	uint64_t low = load_u64(targets) & first[count];
	uint64_t high = (load_u64(targets + 4) & later[count]) << SHORT_KEY_BITS | own;
	uint64_t hash = low * UINT64_C(0x9e3779b97f4a7c15) + high * UINT64_C(0xc2b2ae3d27d4eb4f);
	struct short_slot *slot = &local->shorts[hash >> (64 - SHORT_SLOT_BITS)];
	if (G_UNLIKELY(slot->low != low || slot->high != high))
		*slot = (struct short_slot){low, high, key_of(local, id)};
	return slot->key;
}

/* Returns how many of the edges now have their target's key: none, if one's number is too high. */
static size_t look_up_targets(const struct names *names, const edge *edges, size_t count,
			      uint16_t *targets)
{
	key_id all = 0;
	for (size_t i = 0; i < count; i++)
		PREFETCH(&names->of_object[edge_target(edges[i])]);
	for (size_t i = 0; i < count; i++) {
		key_id key = names_of(names, edge_target(edges[i]))->key;
		targets[i] = key;
		all |= key;
	}
	memset(targets + count, 0, (SHORT_TARGETS + 1) * sizeof(*targets));
	return all >> SHORT_KEY_BITS ? 0 : count;
}

static void type2_keys(void *state, const struct analysis *analysis, unsigned worker,
		       object_id first, unsigned count, key_id *keys)
{
	struct by_type2_worker *local = &((struct type2 *)state)->per_worker[worker];
	const struct edges edges = analysis->graph->edges;
	const struct names names = *analysis->names;
	/* So these objects' edges are one piece. */
	G_STATIC_ASSERT(EDGES_BATCH % KEY_BATCH == 0);
	const edge *start = edges_of(&edges, first).at;
	struct edge_list last = edges_of(&edges, first + count - 1);
	uint16_t targets[SHORT_EDGES + SHORT_TARGETS + 1];
	size_t known = look_up_targets(&names, start,
				       MIN(last.at + last.count - start, SHORT_EDGES), targets);
	/* The next call's misses overlap with this one's work. */
	const edge *later = last.at + last.count,
		   *end = edges_batch_end(&edges, analysis->heap, first);

	for (object_id id = first; id < first + count; id++) {
		if (later < end)
			PREFETCH(&names.of_object[edge_target(*later++)]);
		const struct name *name = names_of(&names, id);
		struct edge_list list = edges_of(&edges, id);
		size_t place = list.at - start;
		bool all_count = !name->has_layout ||
				 !(edges.words[id] & (~name->pointer_words | EDGE_WORDS_OTHER));
		if (G_LIKELY(all_count && list.count <= SHORT_TARGETS &&
			     place + list.count <= known && !(name->key >> SHORT_KEY_BITS)))
			*keys++ = short_key_of(local, id, name->key, targets + place, list.count);
		else
			*keys++ = graph_counts(analysis->graph, id) ? key_of(local, id) : NO_KEY;
	}
}

const struct key_function by_type2 = {"type2", create, type2_keys, .destroy = destroy};
