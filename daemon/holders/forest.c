/*
 * A breadth-first walk in rounds, each of which admits weaker roots and pointers. Visiting an
 * object claims its children, and of a level's claims the one from the lowest parent stands, so the
 * workers' timing decides nothing. A claim holds a step; the child's own visit makes that a
 * pattern.
 */
#include "holders/forest.h"

#include <pthread.h>
#include <string.h>

#include "base/frontier.h"
#include "base/key_cache.h"
#include "holders/lost.h"
#include "holders/trust.h"

/* A link is 0, or these, the parent, and a step or a pattern. */
#define LINK_SETTLED (UINT64_C(1) << 63)
#define LINK_ODD_LEVEL (UINT64_C(1) << 62)

enum {
	CLAIM_QUEUE = 64,
	SETTLED_BATCH = 2048,
	AHEAD = 8,
	TRUST_BITS = 2,
};

struct claim {
	object_id parent, child;
	uint32_t trusted_step; /* the step, and below it an enum trust */
};

struct forest_worker {
	_Alignas(CACHE_LINE) struct forest *forest;
	unsigned worker;
	struct key_cache steps, patterns;
	GString *text;
	GArray *waiting; /* objects with a pointer that this round did not admit */
	size_t queued, settled_count;
	struct claim claims[CLAIM_QUEUE];
	object_id settled[SETTLED_BATCH];
	struct scan scan;
};

struct forest_store {
	struct pool *pool;
	struct frontier *frontier;
	struct big_array links, order;
	struct forest_worker *per_worker;
	pthread_mutex_t lock; /* guards the patterns */
	enum trust admitted;
	uint64_t level; /* LINK_ODD_LEVEL or 0 */
};

struct forest *forest_create(struct pool *pool)
{
	struct forest *forest = g_new0(struct forest, 1);
	forest->store = g_new0(struct forest_store, 1);
	forest->store->pool = pool;
	forest->store->frontier = frontier_create(pool);
	pthread_mutex_init(&forest->store->lock, NULL);
	return forest;
}

void forest_destroy(struct forest *forest)
{
	g_clear_pointer(&forest->patterns, patterns_destroy);
	frontier_destroy(forest->store->frontier);
	big_array_release(&forest->store->links);
	big_array_release(&forest->store->order);
	pthread_mutex_destroy(&forest->store->lock);
	g_free(forest->store);
	g_free(forest);
}

static inline uint64_t *link_of(const struct forest *forest, object_id id)
{
	return (uint64_t *)&forest->links[id];
}

static inline pattern_id settled_pattern(const struct forest *forest, object_id id)
{
	return __atomic_load_n(link_of(forest, id), __ATOMIC_RELAXED) & NO_OBJECT;
}

/* Returns whether it is the first claim to the child. */
static inline bool make_claim(struct forest_worker *local, struct claim claim)
{
	const struct forest_store *store = local->forest->store;
	uint64_t *link = link_of(local->forest, claim.child);
	uint64_t old = __atomic_load_n(link, __ATOMIC_RELAXED);
	if ((claim.trusted_step & ((1 << TRUST_BITS) - 1)) > store->admitted) {
		GArray *waiting = local->waiting;
		if (!old && (!waiting->len ||
			     g_array_index(waiting, object_id, waiting->len - 1) != claim.parent))
			g_array_append_val(waiting, claim.parent);
		return false;
	}
	uint64_t new = store->level | (uint64_t)claim.parent << FOREST_PATTERN_BITS |
		       claim.trusted_step >> TRUST_BITS;
	do {
		bool is_of_this_level = (old & (LINK_SETTLED | LINK_ODD_LEVEL)) == store->level;
		if (old &&
		    !(is_of_this_level && new >> FOREST_PATTERN_BITS < old >> FOREST_PATTERN_BITS))
			return false;
	} while (!__atomic_compare_exchange_n(link, &old, new, false, __ATOMIC_RELAXED,
					      __ATOMIC_RELAXED));
	return !old;
}

static void flush_claims(struct forest_worker *local)
{
	/* A locked instruction waits for all stores before it, so the pushes come afterwards. */
	object_id children[CLAIM_QUEUE];
	size_t count = 0;
	for (size_t i = 0; i < local->queued; i++)
		if (make_claim(local, local->claims[i]))
			children[count++] = local->claims[i].child;
	if (count)
		frontier_push_all(local->forest->store->frontier, local->worker, children, count);
	local->queued = 0;
}

static inline void queue_claim(struct forest_worker *local, object_id parent, edge to,
			       uint32_t trusted_step)
{
	__builtin_prefetch(link_of(local->forest, edge_target(to)), 1);
	local->claims[local->queued++] = (struct claim){parent, edge_target(to), trusted_step};
	if (local->queued == CLAIM_QUEUE)
		flush_claims(local);
}

/* Call it with the lock held, and the field's text in the worker's `text`. */
static uint32_t add_step(const struct forest_worker *local, pattern_id from, enum trust trust)
{
	struct step step = {from, local->text->str, .is_conservative = trust != TRUST_TYPED};
	return patterns_add_step(local->forest->patterns, step) << TRUST_BITS | trust;
}

static inline uint32_t native_step(struct forest_worker *local, object_id id, pattern_id from,
				   uint64_t offset, uint64_t folded)
{
	const struct forest *forest = local->forest;
	uint32_t tuple[] = {from, forest->names->of_object[id], folded, folded >> 32};
	uint32_t *known = key_cache_find(&local->steps, tuple, G_N_ELEMENTS(tuple));
	if (G_UNLIKELY(!*known)) {
		const struct heap *heap = forest->graph->heap;
		pthread_mutex_lock(&forest->store->lock);
		*known = add_step(local, from,
				  trust_of_field(forest->names, heap, id,
						 heap_address(heap, id) + offset,
						 g_string_truncate(local->text, 0)));
		pthread_mutex_unlock(&forest->store->lock);
	}
	return *known;
}

/* A runtime may name each object's fields differently, so only the words tell steps apart. */
static uint32_t runtime_step(struct forest_worker *local, object_id id, pattern_id from,
			     target_addr slot)
{
	enum {
		TEXT_WORDS = 64
	};
	const struct heap *heap = local->forest->graph->heap;
	GString *text = g_string_truncate(local->text, 0);
	if (heap_reader_of(heap, id)->field)
		heap_reader_of(heap, id)->field(heap_reading_of(heap, id), id, slot, text);
	g_string_truncate(text, MIN(text->len, TEXT_WORDS * sizeof(uint32_t) - 1));

	/* The second word keeps these tuples apart from those of native steps. */
	uint32_t tuple[2 + TEXT_WORDS];
	size_t words = text->len / sizeof(uint32_t) + 1;
	tuple[0] = from;
	tuple[1] = UINT32_MAX;
	tuple[1 + words] = 0;
	memcpy(tuple + 2, text->str, text->len);
	uint32_t *known = key_cache_find(&local->steps, tuple, 2 + words);
	if (!*known) {
		pthread_mutex_lock(&local->forest->store->lock);
		*known = add_step(local, from, TRUST_TYPED);
		pthread_mutex_unlock(&local->forest->store->lock);
	}
	return *known;
}

static void claim_scanned(struct scan *scan, const struct found_pointer *found, size_t count)
{
	struct forest_worker *local = scan->context;
	const struct forest *forest = local->forest;
	const struct heap *heap = forest->graph->heap;
	for (; count--; found++) {
		object_id id = found->owner;
		pattern_id from = settled_pattern(forest, id);
		uint64_t offset = found->slot - heap_address(heap, id);
		queue_claim(
			local, id, found->to,
			found->kind == POINTER_EXACT
				? runtime_step(local, id, from, found->slot)
				: native_step(local, id, from, offset,
					      trust_fold_offset(forest->names, heap, id, offset)));
	}
}

static inline void claim_children(struct forest_worker *local, object_id id, pattern_id from)
{
	const struct forest *forest = local->forest;
	const struct edges *edges = &forest->graph->edges;
	unsigned words = edges->words[id];
	if (words & EDGE_WORDS_OTHER) {
		scan_objects(&local->scan, id, id + 1);
		return;
	}
	for (const edge *to = words ? edges_of(edges, id).at : NULL; words; words &= words - 1) {
		uint64_t offset = __builtin_ctz(words) * TARGET_WORD;
		queue_claim(local, id, *to++,
			    native_step(local, id, from, offset,
					trust_fold_offset(forest->names, forest->graph->heap, id,
							  offset)));
	}
}

static void flush_settled(struct forest_worker *local)
{
	struct forest *forest = local->forest;
	size_t at = __atomic_fetch_add(&forest->count, local->settled_count, __ATOMIC_RELAXED);
	memcpy((object_id *)forest->order + at, local->settled,
	       local->settled_count * sizeof(object_id));
	local->settled_count = 0;
}

static inline pattern_id settle(struct forest_worker *local, object_id id)
{
	const struct forest *forest = local->forest;
	uint64_t link = __atomic_load_n(link_of(forest, id), __ATOMIC_RELAXED);
	uint32_t low = link & NO_OBJECT;
	if (link & LINK_SETTLED)
		return low;
	pattern_id *pattern = key_cache_find(&local->patterns,
					     (uint32_t[]){low, forest->names->of_object[id]}, 2);
	if (G_UNLIKELY(!*pattern)) {
		const struct name *name = names_of(forest->names, id);
		pthread_mutex_lock(&forest->store->lock);
		*pattern = patterns_follow(forest->patterns, low, name->key,
					   name->evidence == EVIDENCE_RUNTIME);
		pthread_mutex_unlock(&forest->store->lock);
	}
	__atomic_store_n(link_of(forest, id), (link - low) | LINK_SETTLED | *pattern,
			 __ATOMIC_RELAXED);
	local->settled[local->settled_count++] = id;
	if (local->settled_count == SETTLED_BATCH)
		flush_settled(local);
	return *pattern;
}

static void visit(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	const struct forest *forest = context;
	const struct edges *edges = &forest->graph->edges;
	struct forest_worker *local = &forest->store->per_worker[worker];
	lookahead_prefetch(&forest->graph->lookahead, edges, ids, count,
			   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(edges->words),
					    LOOKAHEAD_TABLE(forest->names->of_object),
					    LOOKAHEAD_TABLE(forest->graph->heap->objects.packed),
					    LOOKAHEAD_TABLE(forest->links)));
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * AHEAD < count) {
			object_id later = ids[i + 2 * AHEAD];
			edges_prefetch_start(edges, later);
			__builtin_prefetch(&edges->words[later]);
			__builtin_prefetch(&forest->names->of_object[later]);
			__builtin_prefetch(&forest->graph->heap->objects.packed[later]);
			__builtin_prefetch(link_of(forest, later), 1);
			__builtin_prefetch(edges_of(edges, ids[i + AHEAD]).at);
		}
		claim_children(local, ids[i], settle(local, ids[i]));
	}
	scan_flush(&local->scan);
	flush_claims(local);
	flush_settled(local);
	pool_count_objects(forest->store->pool, worker, count);
}

static void walk(struct forest *forest, enum trust admitted)
{
	struct forest_store *store = forest->store;
	for (unsigned i = 0; i < pool_workers(store->pool) && admitted > store->admitted; i++) {
		GArray *waiting = store->per_worker[i].waiting;
		for (guint k = 0; k < waiting->len; k++)
			frontier_push(store->frontier, 0, g_array_index(waiting, object_id, k));
		g_array_set_size(waiting, 0);
	}
	store->admitted = admitted;
	while (frontier_advance(store->frontier)) {
		store->level ^= LINK_ODD_LEVEL;
		patterns_limit(forest->patterns);
		frontier_visit(store->frontier, visit, forest);
	}
}

static void start_at(struct forest *forest, object_id id, step_id step)
{
	if (make_claim(forest->store->per_worker,
		       (struct claim){NO_OBJECT, id, step << TRUST_BITS}))
		frontier_push(forest->store->frontier, 0, id);
}

static void start_at_roots(struct forest *forest, enum root_kind kind, enum trust admitted)
{
	const struct roots *roots = &forest->graph->roots;
	GString *text = forest->store->per_worker->text;
	for (size_t i = 0; i < roots->count; i++) {
		const struct root *root = &roots->at[i];
		if (roots_area(roots, root)->kind != kind || forest->links[edge_target(root->to)])
			continue;
		enum trust trust = trust_of_root(forest->names, forest->graph, root,
						 g_string_truncate(text, 0));
		struct step step = {NO_PATTERN, text->str, trust != TRUST_TYPED, kind};
		if (trust <= admitted)
			start_at(forest, edge_target(root->to),
				 patterns_add_step(forest->patterns, step));
	}
}

static void walk_from_roots(struct forest *forest)
{
	/* A bit for each kind of root. Within a round the kinds go in their own order. */
	static const struct {
		unsigned kinds;
		enum trust admitted;
	} rounds[] = {
		{1 << ROOT_NAMED | 1 << ROOT_RUNTIME | 1 << ROOT_GLOBAL | 1 << ROOT_TLS,
		 TRUST_TYPED},
		{1 << ROOT_STACK | 1 << ROOT_REGISTER, TRUST_TYPED},
		{1 << ROOT_GLOBAL | 1 << ROOT_TLS, TRUST_CONSERVATIVE},
		{1 << ROOT_STACK | 1 << ROOT_UNCLAIMED, TRUST_CONSERVATIVE},
		{1 << ROOT_REGISTER, TRUST_CONSERVATIVE},
		{0, TRUST_UNLIKELY},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rounds); i++) {
		for (enum root_kind kind = ROOT_NAMED; kind <= ROOT_UNCLAIMED; kind++)
			if (rounds[i].kinds & 1 << kind)
				start_at_roots(forest, kind, rounds[i].admitted);
		walk(forest, rounds[i].admitted);
	}
}

static void walk_from_lost_heads(struct forest *forest)
{
	g_autoptr(GArray) heads = lost_find_heads(forest->graph, forest->names, forest->keys);
	step_id *of_key = g_new0(step_id, keys_end(forest->keys));
	GString *text = forest->store->per_worker->text;
	for (guint i = 0; i < heads->len; i++) {
		struct lost_head head = g_array_index(heads, struct lost_head, i);
		step_id of_cycle = 0;
		step_id *step = head.is_in_cycle ? &of_cycle
						 : &of_key[names_of(forest->names, head.id)->key];
		if (!*step) {
			lost_append_head(forest->graph, forest->names, forest->keys, head,
					 g_string_truncate(text, 0));
			*step = patterns_add_step(
				forest->patterns,
				(struct step){.text = text->str, .root_kind = ROOT_LOST});
		}
		start_at(forest, head.id, *step);
	}
	g_free(of_key);
	forest->store->admitted = TRUST_TYPED;
	for (enum trust admitted = TRUST_TYPED; admitted <= TRUST_UNLIKELY; admitted++)
		walk(forest, admitted);
}

static void create_per_worker(struct forest *forest)
{
	struct forest_store *store = forest->store;
	store->per_worker = pool_alloc_per_worker(store->pool, sizeof(struct forest_worker));
	for (unsigned i = 0; i < pool_workers(store->pool); i++) {
		struct forest_worker *local = &store->per_worker[i];
		local->forest = forest;
		local->worker = i;
		local->text = g_string_new(NULL);
		local->waiting = ARRAY_OF(object_id);
		scan_start(&local->scan, forest->graph->heap, claim_scanned, local);
	}
}

static void destroy_per_worker(struct forest_store *store)
{
	for (unsigned i = 0; i < pool_workers(store->pool); i++) {
		key_cache_release(&store->per_worker[i].steps);
		key_cache_release(&store->per_worker[i].patterns);
		g_string_free(store->per_worker[i].text, TRUE);
		g_array_unref(store->per_worker[i].waiting);
	}
	g_clear_pointer(&store->per_worker, g_aligned_free);
}

void forest_build(struct forest *forest, const struct graph *graph, const struct names *names,
		  const struct keys *keys)
{
	struct forest_store *store = forest->store;
	size_t count = graph->heap->count;
	pool_enter_phase(store->pool, "paths");
	g_clear_pointer(&forest->patterns, patterns_destroy);
	*forest = (struct forest){graph,
				  names,
				  keys,
				  patterns_create(),
				  big_array_zeroed(&store->links, count * sizeof(uint64_t)),
				  big_array_reserve(&store->order, count * sizeof(object_id)),
				  .store = store};
	store->admitted = TRUST_TYPED;
	frontier_reset(store->frontier, count);
	create_per_worker(forest);
	walk_from_roots(forest);
	walk_from_lost_heads(forest);
	destroy_per_worker(store);
	pool_enter_phase(store->pool, NULL);
}
