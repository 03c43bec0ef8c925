/*
 * A breadth-first walk in rounds, each of which admits weaker pointers. Visiting an object makes
 * bids for its children. Of one level's bids the lowest link wins, so the workers' timing decides
 * nothing. A bid that the round does not admit waits in a queue, ordered by round.
 *
 * Bids that are not plain are admitted one kind at a time, as in Prim's algorithm. Several may lead
 * into one structure, and the best must get all of it before the next is heard.
 */
#include "holders/forest.h"

#include <string.h>

#include "base/frontier.h"
#include "heap/cut.h"
#include "holders/lost.h"

enum {
	SETTLED_BATCH = 1024,
	AHEAD = 16,
	WIDE_LEVEL = 4096,
	MAX_ROOT_NAMES = (1 << 25) - 1, /* as in struct descent */
};

struct bid {
	union forest_link link;
	uint64_t turn; /* bids with the same one are admitted together, the lowest first */
	object_id child;
};

/* A part of `order`. */
struct stretch {
	size_t end;
	bool is_one_level;
};

struct forest_worker {
	_Alignas(CACHE_LINE) struct forest *forest;
	unsigned worker;
	GArray *waiting; /* struct bid */
	size_t settled_count;
	object_id settled[SETTLED_BATCH];
	struct pointers pointers;
};

struct forest_store {
	struct frontier *frontier;
	struct big_array links, descents, order;
	struct forest_worker *per_worker;
	GTree *queue; /* by turn, an array of struct bid */
	GArray *stretches;
	unsigned round;
	bool is_on_odd_level;
};

static int compare_turns(const void *left, const void *right)
{
	return ORDER((uintptr_t)left, (uintptr_t)right);
}

struct forest *forest_create(struct pool *pool)
{
	struct forest *forest = g_new0(struct forest, 1);
	struct forest_store *store = forest->store = g_new0(struct forest_store, 1);
	forest->pool = pool;
	forest->votes = votes_create(pool);
	store->frontier = frontier_create(pool);
	store->queue = g_tree_new(compare_turns);
	store->stretches = ARRAY_OF(struct stretch);
	store->per_worker = pool_alloc_per_worker(pool, sizeof(struct forest_worker));
	for (unsigned i = 0; i < pool_workers(pool); i++) {
		store->per_worker[i].forest = forest;
		store->per_worker[i].worker = i;
		store->per_worker[i].waiting = ARRAY_OF(struct bid);
	}
	return forest;
}

void forest_destroy(struct forest *forest)
{
	struct forest_store *store = forest->store;
	for (unsigned i = 0; i < pool_workers(forest->pool); i++)
		g_array_unref(store->per_worker[i].waiting);
	g_aligned_free(store->per_worker);
	g_array_unref(store->stretches);
	g_tree_unref(store->queue);
	frontier_destroy(store->frontier);
	big_array_release(&store->links);
	big_array_release(&store->descents);
	big_array_release(&store->order);
	g_free(store);
	g_clear_pointer(&forest->roots, root_names_destroy);
	votes_destroy(forest->votes);
	g_free(forest);
}

enum {
	ROUND_SHIFT = 56
};

/* `trust` is the worst on the path. */
static inline unsigned round_of(enum trust trust, enum root_class class, enum standing standing)
{
	// clang-format off
	static const uint8_t rounds[][CLASS_STALE + 1][STANDING_OUTVOTED + 1] = {
		/*                       declared      global        passing       system        stale */
		[TRUST_TYPED]        = {{0, 1, 6},    {2, 3, 6},    {4, 5, 7},    {12, 17, 17}, {24, 25, 25}},
		[TRUST_CONSERVATIVE] = {{8, 9, 15},   {10, 11, 15}, {13, 14, 16}, {12, 17, 17}, {24, 25, 25}},
		[TRUST_UNLIKELY]     = {{18, 19, 22}, {18, 19, 22}, {20, 21, 23}, {26, 27, 27}, {28, 29, 29}},
	};
	// clang-format on
	return rounds[trust][class][standing];
}

/* For a pointer that leads to a pool's first item only because it leads to the pool. */
static const struct judgement for_the_pool = {.standing = STANDING_OUTVOTED};

static uint64_t turn_of(unsigned round, union forest_link link, struct judgement judgement,
			uint32_t kind)
{
	uint64_t turn = (uint64_t)round << ROUND_SHIFT;
	if (judgement.standing == STANDING_PLAIN)
		return turn;
	bool is_stray =
		link.is_suspect && !(link.standing == STANDING_SECOND && judgement.has_many_votes);
	return turn | (uint64_t)is_stray << 41 | (uint64_t)(link.parent != 0) << 40 |
	       (uint64_t)(UINT8_MAX - judgement.strength) << 32 | kind;
}

static inline union forest_link load_link(const struct forest *forest, object_id id)
{
	return (union forest_link){__atomic_load_n(&forest->links[id].value, __ATOMIC_RELAXED)};
}

/* Returns whether it is the first bid for the child. */
static inline bool place_bid(const struct forest *forest, object_id child, union forest_link link)
{
	link.is_on_odd_level = forest->store->is_on_odd_level;
	union forest_link old = load_link(forest, child);
	do {
		if (old.value && (old.is_settled || old.is_on_odd_level != link.is_on_odd_level ||
				  old.value <= link.value))
			return false;
	} while (!__atomic_compare_exchange_n((uint64_t *)&forest->links[child].value, &old.value,
					      link.value, false, __ATOMIC_RELAXED,
					      __ATOMIC_RELAXED));
	return !old.value;
}

/* Whether the object hangs by a pointer like many others. */
static bool is_one_of_many(const struct forest *forest, object_id id)
{
	union forest_link link = load_link(forest, id);
	if (!link.parent)
		return g_str_has_suffix(root_names_at(forest->roots, link.place - 1)->text, "[]");
	const struct heap *heap = forest->graph->heap;
	object_id parent = link.parent - 1;
	uint32_t offset = link.place - 1;
	if (link.trust == TRUST_TYPED || link.is_suspect || offset >= OFFSET_FAR)
		return true;
	struct pointer pointer = {
		parent, id,         offset,
		offset, link.trust, .is_in_block = trust_is_block(forest->names, heap, parent)};
	return votes_judge(forest->votes, &pointer).has_many_votes;
}

struct judgement forest_judge(const struct forest *forest, const struct pointer *pointer)
{
	struct judgement judgement = {.standing = STANDING_PLAIN};
	/* An item was found by its typed pointers, and its pool's hold on it skews the votes. */
	if (pointer->trust == TRUST_TYPED && heap_has_pools(forest->graph->heap) &&
	    heap_is_piece(forest->graph->heap, edge_target(pointer->to)))
		return judgement;
	if (votes_are_split(forest->votes, edge_target(pointer->to)))
		judgement = votes_judge(forest->votes, pointer);
	if (G_LIKELY(!judgement.is_stray && !votes_find_dead(forest->votes, pointer)))
		return judgement;
	/* What is known of the many objects of its size says nothing of a struct that stands alone.
	 */
	if (!pointer->is_in_block && !is_one_of_many(forest, pointer->from))
		return votes_judge_root(forest->votes, pointer->to, pointer->trust,
					pointer_is_suspect(pointer));
	return (struct judgement){STANDING_OUTVOTED, judgement.strength, .is_stray = true};
}

static void bid_for_children(void *context, const struct pointer *pointers, size_t count)
{
	struct forest_worker *local = context;
	const struct forest *forest = local->forest;
	for (size_t i = 0; i < count; i++) {
		PREFETCH(&forest->links[edge_target(pointers[i].to)]);
		if (votes_may_be_split(forest->votes, edge_target(pointers[i].to)))
			PREFETCH(&forest->votes->best[edge_target(pointers[i].to)]);
	}
	/* A locked instruction waits for all stores before it, so the pushes come afterwards. */
	object_id children[POINTERS_QUEUE];
	size_t child_count = 0;
	for (const struct pointer *pointer = pointers; pointer < pointers + count; pointer++) {
		object_id child = edge_target(pointer->to);
		if (load_link(forest, child).is_settled || !votes_cover(forest->votes, child))
			continue;
		struct judgement judgement = {.standing = STANDING_PLAIN};
		if (forest->votes->has_losses || votes_are_split(forest->votes, child))
			judgement = forest_judge(forest, pointer);
		if (heap_is_first_item(forest->graph->heap, child) &&
		    !names_field_means_item(forest->names, pointer->from, pointer->offset, child))
			judgement = for_the_pool;
		enum root_class class = forest_root(forest, pointer->from)->class;
		/* The blocks of the system's libraries are buffers, which they do not clear. */
		enum trust trust = class == CLASS_SYSTEM && pointer->is_in_block ? TRUST_UNLIKELY
										 : pointer->trust;
		union forest_link link = {.place = pointer->offset + 1,
					  pointer->from + 1,
					  judgement.is_stray || pointer_is_suspect(pointer),
					  judgement.standing,
					  trust};
		unsigned round = round_of(MAX(trust, forest->descents[pointer->from].trust), class,
					  judgement.standing);
		if (G_LIKELY(round <= forest->store->round &&
			     judgement.standing == STANDING_PLAIN)) {
			if (place_bid(forest, child, link))
				children[child_count++] = child;
			continue;
		}
		uint32_t kind = names_of(forest->names, pointer->from)->hash +
				(pointer->is_in_block ? 0 : pointer->field);
		struct bid bid = {link, turn_of(round, link, judgement, kind), child};
		g_array_append_val(local->waiting, bid);
	}
	frontier_push_all(forest->store->frontier, local->worker, children, child_count);
}

static void flush_settled(struct forest_worker *local)
{
	struct forest *forest = local->forest;
	size_t at = __atomic_fetch_add(&forest->count, local->settled_count, __ATOMIC_RELAXED);
	memcpy((object_id *)forest->order + at, local->settled,
	       local->settled_count * sizeof(object_id));
	local->settled_count = 0;
}

static inline void settle(struct forest_worker *local, object_id id)
{
	const struct forest *forest = local->forest;
	union forest_link link = load_link(forest, id);
	struct descent descent = link.parent ? forest->descents[link.parent - 1]
					     : (struct descent){.root = link.place - 1};
	descent.trust = MAX((unsigned)descent.trust, (unsigned)link.trust);
	descent.doubt = descent.doubt & (DOUBT_HERE | DOUBT_ABOVE) ? DOUBT_ABOVE : 0;
	if (link.trust == TRUST_UNLIKELY ||
	    (link.is_suspect && link.standing == STANDING_OUTVOTED) ||
	    (!link.parent && root_names_at(forest->roots, descent.root)->class == CLASS_STALE))
		descent.doubt |= DOUBT_HERE;
	descent.is_sideways |= link.trust != TRUST_TYPED &&
			       (link.standing + link.is_suspect >= STANDING_OUTVOTED ||
				(link.is_suspect && votes_is_linked(forest->votes, id)));
	descent.has_typed |= !names_is_untyped(forest->names, id);
	forest->descents[id] = descent;
	link.is_settled = true;
	__atomic_store_n((uint64_t *)&forest->links[id].value, link.value, __ATOMIC_RELAXED);
	local->settled[local->settled_count++] = id;
	if (local->settled_count == SETTLED_BATCH)
		flush_settled(local);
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
					    LOOKAHEAD_TABLE(forest->votes->best),
					    LOOKAHEAD_TABLE(forest->descents),
					    LOOKAHEAD_TABLE(forest->links)));
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * AHEAD < count) {
			object_id later = ids[i + 2 * AHEAD],
				  parent = load_link(forest, ids[i + AHEAD]).parent;
			edges_prefetch_start(edges, later);
			PREFETCH(&edges->words[later]);
			PREFETCH(&forest->names->of_object[later]);
			PREFETCH(&forest->graph->heap->objects.packed[later]);
			PREFETCH(&forest->links[later]);
			PREFETCH(&forest->descents[later]);
			PREFETCH(&forest->descents[parent - (parent > 0)]);
			PREFETCH(edges_of(edges, ids[i + AHEAD]).at);
		}
		settle(local, ids[i]);
		pointers_add_of(&local->pointers, ids[i]);
	}
	pointers_flush(&local->pointers);
	flush_settled(local);
	pool_count_objects(forest->pool, worker, count);
}

static void end_stretch(struct forest *forest, size_t end, bool is_one_level)
{
	g_array_append_val(forest->store->stretches, ((struct stretch){end, is_one_level}));
}

static void flood(struct forest *forest)
{
	struct forest_store *store = forest->store;
	while (frontier_advance(store->frontier)) {
		size_t before = forest->count;
		store->is_on_odd_level = !store->is_on_odd_level;
		frontier_visit(store->frontier, visit, forest);
		if (forest->count - before >= WIDE_LEVEL) {
			end_stretch(forest, before, false);
			end_stretch(forest, forest->count, true);
		} else if (before / WIDE_LEVEL != forest->count / WIDE_LEVEL) {
			end_stretch(forest, forest->count, false);
		}
	}
}

static void queue_waiting_bids(struct forest *forest)
{
	for (unsigned i = 0; i < pool_workers(forest->pool); i++) {
		GArray *waiting = forest->store->per_worker[i].waiting;
		FOR_EACH_IN (const struct bid, bid, waiting) {
			if (forest_has(forest, bid->child))
				continue;
			GArray *same = g_tree_lookup(forest->store->queue, (void *)bid->turn);
			if (!same)
				g_tree_insert(forest->store->queue, (void *)bid->turn,
					      same = ARRAY_OF(struct bid));
			g_array_append_val(same, *bid);
		}
		g_array_set_size(waiting, 0);
	}
}

static void walk(struct forest *forest)
{
	struct forest_store *store = forest->store;
	for (GTreeNode *next;
	     queue_waiting_bids(forest), (next = g_tree_node_first(store->queue));) {
		g_autoptr(GArray) bids = g_tree_node_value(next);
		store->round = (uintptr_t)g_tree_node_key(next) >> ROUND_SHIFT;
		g_tree_remove(store->queue, g_tree_node_key(next));
		FOR_EACH_IN (const struct bid, bid, bids)
			if (place_bid(forest, bid->child, bid->link))
				frontier_push(store->frontier, 0, bid->child);
		flood(forest);
	}
	end_stretch(forest, forest->count, false);
}

static void bid_from_root(struct forest *forest, uint32_t index, edge to,
			  struct judgement judgement)
{
	index = MIN(index, MAX_ROOT_NAMES);
	const struct root_name *root = root_names_at(forest->roots, index);
	union forest_link link = {
		.place = index + 1, 0, root_is_suspect(root, to), judgement.standing, root->trust};
	unsigned round = round_of(root->trust, root->class, judgement.standing);
	struct bid bid = {link, turn_of(round, link, judgement, index), edge_target(to)};
	g_array_append_val(forest->store->per_worker->waiting, bid);
}

void forest_build(struct forest *forest, const struct graph *graph, const struct names *names,
		  const struct keys *keys, bool skips_typed)
{
	struct forest_store *store = forest->store;
	size_t count = graph->heap->count;
	votes_count(forest->votes, graph, names, skips_typed);
	g_clear_pointer(&forest->roots, root_names_destroy);
	*forest =
		(struct forest){graph,
				names,
				keys,
				forest->pool,
				forest->votes,
				root_names_create(graph, names, skips_typed),
				big_array_zeroed(&store->links, count * sizeof(union forest_link)),
				big_array_reserve(&store->descents, count * sizeof(struct descent)),
				big_array_reserve(&store->order, count * sizeof(object_id)),
				.store = store};
	g_array_set_size(store->stretches, 0);
	frontier_reset(store->frontier, count);
	for (struct forest_worker *local = store->per_worker;
	     local < store->per_worker + pool_workers(forest->pool); local++)
		pointers_start(&local->pointers, graph, names, bid_for_children, local);

	for (size_t i = 0; i < graph->roots.count; i++) {
		edge to = graph->roots.at[i].to;
		if (!votes_cover(forest->votes, edge_target(to)))
			continue;
		uint32_t index = forest->roots->of_root[i];
		const struct root_name *root = root_names_at(forest->roots, index);
		struct judgement judgement = {.standing = STANDING_PLAIN};
		if (root->class != CLASS_DECLARED)
			judgement = votes_judge_root(forest->votes, to, root->trust,
						     root_is_suspect(root, to));
		if (heap_is_first_item(graph->heap, edge_target(to)) &&
		    !names_root_means_item(names, &graph->roots.at[i]))
			judgement = for_the_pool;
		bid_from_root(forest, index, to, judgement);
	}
	walk(forest);
}

void forest_add_lost(struct forest *forest)
{
	g_autoptr(GArray) heads = lost_find_heads(forest->graph, forest->names, forest->keys);
	uint32_t *of_key = g_new0(uint32_t, keys_end(forest->keys)); /* plus one */
	g_autoptr(GString) text = g_string_new(NULL);
	FOR_EACH_IN (const struct lost_head, head, heads) {
		uint32_t of_cycle = 0;
		uint32_t *name = head->is_in_cycle
					 ? &of_cycle
					 : &of_key[names_of(forest->names, head->id)->plain_key];
		if (!*name) {
			lost_append_head(forest->graph, forest->names, forest->keys, *head,
					 g_string_truncate(text, 0));
			*name = 1 +
				root_names_add(forest->roots,
					       (struct root_name){text->str, .kind = ROOT_LOST});
		}
		bid_from_root(forest, *name - 1, head->id,
			      (struct judgement){.standing = STANDING_PLAIN});
	}
	g_free(of_key);
	walk(forest);
	forest->has_lost = true;
}

struct descending {
	forest_visitor *visit;
	void *context;
	const object_id *ids;
	size_t count;
};

static void descend_part(void *context, unsigned worker, size_t task)
{
	const struct descending *level = context;
	size_t first = task * SETTLED_BATCH;
	level->visit(level->context, worker, level->ids + first,
		     MIN(level->count - first, SETTLED_BATCH));
}

void forest_descend(const struct forest *forest, forest_visitor *visitor, void (*pause)(void *),
		    void *context)
{
	size_t first = 0;
	FOR_EACH_IN (const struct stretch, stretch, forest->store->stretches) {
		struct descending part = {visitor, context, forest->order + first,
					  stretch->end - first};
		if (pause)
			pause(context);
		if (stretch->is_one_level)
			pool_run(forest->pool, pool_tasks_for(part.count, SETTLED_BATCH),
				 descend_part, &part);
		else
			visitor(context, 0, part.ids, part.count);
		first = stretch->end;
	}
}

void forest_append_field(const struct forest *forest, object_id id, GString *text)
{
	const struct heap *heap = forest->graph->heap;
	object_id parent = forest_parent(forest, id);
	uint32_t offset = forest_offset(forest, id);
	if (offset == OFFSET_FAR)
		g_string_append(text, "[]");
	else
		trust_append_field(
			forest->names, heap, parent,
			offset == OFFSET_IMPLIED ? 0 : heap_address(heap, parent) + offset, text);
}

size_t forest_plain_length(const char *key)
{
	return strlen(key) - (g_str_has_suffix(key, FOREST_DOUBTFUL) ? strlen(FOREST_DOUBTFUL) : 0);
}
