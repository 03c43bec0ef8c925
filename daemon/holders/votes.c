/*
 * Sweeps count the pointers to each object, add up the votes by kind, and note the strongest
 * pointer to each object that has several. A kind that mostly loses there has its votes taken away,
 * as a buffer full of old pointers does, and the strongest are noted again.
 *
 * A heap can have millions of kinds, so their votes are
 * kept in a count-min sketch (Cormode and Muthukrishnan, 2005): two counters chosen by a hash, of
 * which the smaller is believed. The hash is made from texts, so every run has the same collisions.
 */
#include "holders/votes.h"

#include <string.h>

enum {
	ONE_VOTE = 240,
	MANY_VOTES = 6 * ONE_VOTE,
	/* A kind with this many pointers to each of its targets refers to what others own. */
	SHARED = 8,
	FURTHEST_INSIDE = 1024,
	ANY_FIELD = -1,
	PENDING = 256,
};

/* A strength is one of these, plus STRENGTH_TRUST for each step of trust above the worst. */
enum {
	STRENGTH_POOR = 1,
	STRENGTH_LONE = 3,
	STRENGTH_MANY = 5, /* and two more for each doubling of the votes */
	STRENGTH_MARGIN = 2,
	STRENGTH_TRUST = 64,
};

struct counter {
	uint64_t votes;
	uint32_t pointers, losses;
};

struct pending {
	uint64_t kind;
	struct counter sum;
};

/* What the votes say of all pointers that are alike. It holds for one sweep. */
struct rating {
	uint64_t likeness, kind;
	uint8_t strength;
	bool is_field;
};

struct votes_worker {
	_Alignas(CACHE_LINE) const struct votes *votes;
	bool has_losses;
	struct pending pending[PENDING]; /* spares most votes a locked instruction */
	struct rating ratings[PENDING];
	struct pointers pointers;
};

struct votes_store {
	struct pool *pool;
	struct votes_worker *per_worker;
	struct big_array sharers, best, counters;
	struct big_array is_linked; /* per object: a field with many votes leads to it */
	size_t counter_mask;
	bool has_losses;
};

struct votes *votes_create(struct pool *pool)
{
	struct votes *votes = g_new0(struct votes, 1);
	votes->store = g_new0(struct votes_store, 1);
	votes->store->pool = pool;
	votes->store->per_worker = pool_alloc_per_worker(pool, sizeof(struct votes_worker));
	return votes;
}

void votes_destroy(struct votes *votes)
{
	struct votes_store *store = votes->store;
	big_array_release(&store->sharers);
	big_array_release(&store->best);
	big_array_release(&store->is_linked);
	big_array_release(&store->counters);
	g_aligned_free(store->per_worker);
	g_free(store);
	g_free(votes);
}

static inline uint64_t mix(uint64_t hash, uint64_t more)
{
	hash = (hash ^ more) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

/* A field stands for all kinds that start there. */
static inline uint64_t field_kind(const struct votes *votes, object_id from, uint32_t field)
{
	return mix(1, (uint64_t)names_of(votes->names, from)->hash << 32 | field);
}

static inline uint64_t target_of(const struct votes *votes, object_id from, uint32_t offset,
				 edge to)
{
	const struct heap *heap = votes->graph->heap;
	uint64_t inside = 0;
	if (to & OBJECT_INTERIOR && offset < OFFSET_FAR)
		inside = MIN(load_u64(heap_bytes(heap, from) + offset) % TARGET_ADDRESS_END -
				     heap_address(heap, edge_target(to)),
			     FURTHEST_INSIDE);
	return inside << 32 | names_of(votes->names, edge_target(to))->hash;
}

/* A block's first words may be a struct's fields as well as a table's elements. */
static inline bool has_own_field(const struct pointer *pointer)
{
	return !pointer->is_in_block || pointer->offset < EDGE_WORDS * TARGET_WORD;
}

static struct counter *counter_at(const struct votes *votes, uint64_t index)
{
	return (struct counter *)votes->store->counters.data + (index & votes->store->counter_mask);
}

static struct counter look_up(const struct votes *votes, uint64_t kind)
{
	const struct counter *a = counter_at(votes, kind), *b = counter_at(votes, kind >> 32);
	return (struct counter){MIN(a->votes, b->votes), MIN(a->pointers, b->pointers),
				MIN(__atomic_load_n(&a->losses, __ATOMIC_RELAXED),
				    __atomic_load_n(&b->losses, __ATOMIC_RELAXED))};
}

static void write_back(const struct votes *votes, struct pending *pending)
{
	for (unsigned shift = 0; pending->sum.pointers && shift <= 32; shift += 32) {
		struct counter *counter = counter_at(votes, pending->kind >> shift);
		__atomic_fetch_add(&counter->votes, pending->sum.votes, __ATOMIC_RELAXED);
		__atomic_fetch_add(&counter->pointers, pending->sum.pointers, __ATOMIC_RELAXED);
	}
	pending->sum = (struct counter){0};
}

static inline void vote(struct votes_worker *local, uint64_t kind, unsigned share)
{
	struct pending *pending = &local->pending[kind >> 56];
	if (G_UNLIKELY(pending->kind != kind)) {
		write_back(local->votes, pending);
		pending->kind = kind;
	}
	pending->sum.votes += share;
	pending->sum.pointers++;
}

static void cast_votes(void *context, const struct pointer *pointers, size_t count)
{
	struct votes_worker *local = context;
	const struct votes *votes = local->votes;
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(&votes->sharers[edge_target(pointers[i].to)]);
		__builtin_prefetch(&votes->names->of_object[edge_target(pointers[i].to)]);
	}
	for (const struct pointer *pointer = pointers; pointer < pointers + count; pointer++) {
		if (pointer->is_exact || !votes_cover(votes, edge_target(pointer->to)))
			continue;
		unsigned share = ONE_VOTE / MAX(votes->sharers[edge_target(pointer->to)], 1);
		uint64_t target = target_of(votes, pointer->from, pointer->offset, pointer->to);
		if (pointer->is_in_block)
			vote(local, mix(field_kind(votes, pointer->from, ANY_FIELD), target),
			     share);
		if (has_own_field(pointer)) {
			uint64_t field = field_kind(votes, pointer->from, pointer->field);
			vote(local, field, share);
			vote(local, mix(field, target), share);
		}
	}
}

static unsigned strength_by_trust(enum trust trust)
{
	return (TRUST_UNLIKELY - trust) * STRENGTH_TRUST;
}

/* A block's word counts as a field if that explains a good part of such pointers. */
static uint64_t kind_of(const struct votes *votes, const struct pointer *pointer, bool *is_field)
{
	uint64_t target = target_of(votes, pointer->from, pointer->offset, pointer->to);
	uint64_t own = mix(field_kind(votes, pointer->from, pointer->field), target);
	uint64_t any = mix(field_kind(votes, pointer->from, ANY_FIELD), target);
	*is_field =
		!pointer->is_in_block ||
		(has_own_field(pointer) &&
		 look_up(votes, own).votes >= MAX(MANY_VOTES, look_up(votes, any).votes / SHARED));
	return *is_field ? own : any;
}

static unsigned strength_of(const struct votes *votes, const struct pointer *pointer, uint64_t hash)
{
	struct counter kind = look_up(votes, hash);
	unsigned strength = STRENGTH_LONE;
	if (votes->store->has_losses && kind.pointers >= SHARED &&
	    kind.losses >= kind.pointers - kind.pointers / 4) {
		strength = STRENGTH_POOR;
	} else if (kind.votes >= MANY_VOTES) {
		uint64_t halves = 2 * kind.votes / MANY_VOTES;
		unsigned doublings = g_bit_storage(halves) - 2;
		strength = MIN(STRENGTH_MANY + 2 * doublings + (halves >> doublings & 1),
			       STRENGTH_TRUST - 1);
	} else if (pointer_is_suspect(pointer) ||
		   (kind.pointers >= SHARED &&
		    (uint64_t)kind.pointers * ONE_VOTE >= SHARED * kind.votes)) {
		strength = STRENGTH_POOR;
	}
	return strength_by_trust(pointer->trust) + strength;
}

static inline const struct rating *rate(struct votes_worker *local, const struct pointer *pointer)
{
	const struct votes *votes = local->votes;
	uint64_t likeness = mix(mix(field_kind(votes, pointer->from, pointer->field),
				    target_of(votes, pointer->from, pointer->offset, pointer->to)),
				pointer->trust << 3 | pointer->is_in_block << 2 |
					has_own_field(pointer) << 1 | pointer_is_suspect(pointer));
	struct rating *rating = &local->ratings[likeness >> 56];
	if (G_UNLIKELY(rating->likeness != likeness)) {
		rating->likeness = likeness;
		rating->kind = kind_of(votes, pointer, &rating->is_field);
		rating->strength = strength_of(votes, pointer, rating->kind);
	}
	return rating;
}

static bool has_many_votes(unsigned strength)
{
	return strength % STRENGTH_TRUST >= STRENGTH_MANY;
}

/* Whether a root points to it too is marked in `best` beforehand. */
static inline bool is_contested(const struct votes *votes, object_id id)
{
	return votes->sharers[id] > 1 || __atomic_load_n(&votes->best[id], __ATOMIC_RELAXED);
}

PREFETCHER prefetch_targets(const struct votes *votes, const struct pointer *pointers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(&votes->names->of_object[edge_target(pointers[i].to)]);
		__builtin_prefetch(&votes->best[edge_target(pointers[i].to)]);
	}
}

static void note_best(void *context, const struct pointer *pointers, size_t count)
{
	const struct votes *votes = ((struct votes_worker *)context)->votes;
	prefetch_targets(votes, pointers, count);
	for (const struct pointer *pointer = pointers; pointer < pointers + count; pointer++) {
		object_id id = edge_target(pointer->to);
		if (pointer->is_exact || !is_contested(votes, id))
			continue;
		const struct rating *rating = rate(context, pointer);
		uint8_t *best = (uint8_t *)&votes->best[id], strength = rating->strength;
		if (rating->is_field && has_many_votes(strength))
			__atomic_store_n((bool *)votes->store->is_linked.data + id, true,
					 __ATOMIC_RELAXED);
		uint8_t old = __atomic_load_n(best, __ATOMIC_RELAXED);
		while (old < strength &&
		       !__atomic_compare_exchange_n(best, &old, strength, true, __ATOMIC_RELAXED,
						    __ATOMIC_RELAXED))
			;
	}
}

static void note_losses(void *context, const struct pointer *pointers, size_t count)
{
	struct votes_worker *local = context;
	const struct votes *votes = local->votes;
	prefetch_targets(votes, pointers, count);
	for (const struct pointer *pointer = pointers; pointer < pointers + count; pointer++) {
		unsigned best = votes->best[edge_target(pointer->to)];
		if (pointer->is_exact || !has_many_votes(best))
			continue;
		const struct rating *rating = rate(local, pointer);
		if (best < (unsigned)rating->strength + STRENGTH_MARGIN)
			continue;
		for (unsigned shift = 0; shift <= 32; shift += 32)
			__atomic_fetch_add(&counter_at(votes, rating->kind >> shift)->losses, 1,
					   __ATOMIC_RELAXED);
		local->has_losses = true;
	}
}

static object_id batch_end(const struct votes *votes, size_t batch)
{
	return MIN((batch + 1) * EDGES_BATCH, votes->graph->heap->count);
}

/* A runtime's objects need no votes, and its garbage has none. */
static inline bool may_vote(const struct votes *votes, object_id id)
{
	const struct graph *graph = votes->graph;
	return graph->edges.words[id] && votes_cover(votes, id) &&
	       !(heap_reader_of(graph->heap, id)->pointers &&
		 names_of(votes->names, id)->evidence == EVIDENCE_RUNTIME) &&
	       graph_counts(graph, id);
}

static void count_sharers(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct votes *votes = context;
	const struct edges *edges = &votes->graph->edges;
	uint8_t *sharers = (uint8_t *)votes->sharers;
	if (!votes_cover_batch(votes, batch))
		return;
	const edge *last = edges_batch_end(edges, votes->graph->heap, batch * EDGES_BATCH);
	for (object_id id = batch * EDGES_BATCH; id < batch_end(votes, batch); id++) {
		struct edge_list list =
			may_vote(votes, id) ? edges_of(edges, id) : (struct edge_list){0};
		for (uint32_t i = 0; i < list.count; i++) {
			if (last - (list.at + i) > 2 * PREFETCH_AHEAD)
				__builtin_prefetch(
					&sharers[edge_target(list.at[i + 2 * PREFETCH_AHEAD])], 1);
			uint8_t *count = &sharers[edge_target(list.at[i])], old = 0;
			while (!__atomic_compare_exchange_n(count, &old, old + 1, true,
							    __ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
			       old < UINT8_MAX)
				;
		}
	}
}

static bool points_to_contested(const struct votes *votes, object_id id)
{
	struct edge_list list = edges_of(&votes->graph->edges, id);
	for (uint32_t i = 0; i < list.count; i++)
		if (is_contested(votes, edge_target(list.at[i])))
			return true;
	return false;
}

static void vote_in_batch(void *context, unsigned worker, size_t batch)
{
	const struct votes *votes = context;
	struct votes_worker *local = &votes->store->per_worker[worker];
	for (object_id id = batch * EDGES_BATCH;
	     votes_cover_batch(votes, batch) && id < batch_end(votes, batch); id++)
		if (may_vote(votes, id))
			pointers_add_of(&local->pointers, id);
	pointers_flush(&local->pointers);
}

static void weigh_in_batch(void *context, unsigned worker, size_t batch)
{
	const struct votes *votes = context;
	struct votes_worker *local = &votes->store->per_worker[worker];
	for (object_id id = batch * EDGES_BATCH;
	     votes_cover_batch(votes, batch) && id < batch_end(votes, batch); id++)
		if (may_vote(votes, id) && points_to_contested(votes, id))
			pointers_add_of(&local->pointers, id);
	pointers_flush(&local->pointers);
}

static void sweep(struct votes *votes, pool_task *task,
		  void (*deliver)(void *, const struct pointer *, size_t))
{
	struct votes_store *store = votes->store;
	struct votes_worker *end = store->per_worker + pool_workers(store->pool);
	for (struct votes_worker *local = store->per_worker; local < end; local++) {
		local->votes = votes;
		local->has_losses = false;
		memset(local->ratings, 0, sizeof(local->ratings));
		pointers_start(&local->pointers, votes->graph, votes->names, deliver, local);
	}
	pool_run(store->pool, pool_tasks_for(votes->graph->heap->count, EDGES_BATCH), task, votes);
	for (struct votes_worker *local = store->per_worker; local < end; local++)
		for (size_t i = 0; i < PENDING; i++)
			write_back(votes, &local->pending[i]);
}

static void find_best(struct votes *votes)
{
	const struct graph *graph = votes->graph;
	uint8_t *best = big_array_zeroed(&votes->store->best, graph->heap->count);
	votes->best = best;
	big_array_zeroed(&votes->store->is_linked, graph->heap->count);
	for (size_t i = 0; i < graph->roots.count; i++) {
		object_id id = edge_target(graph->roots.at[i].to);
		best[id] = votes->sharers[id] > 0;
	}
	sweep(votes, weigh_in_batch, note_best);
}

void votes_count(struct votes *votes, const struct graph *graph, const struct names *names,
		 bool skips_typed)
{
	enum {
		FEWEST_COUNTERS = 1 << 14,
		MOST_COUNTERS = 1 << 20,
	};
	struct votes_store *store = votes->store;
	size_t count = graph->heap->count;
	size_t counters = CLAMP(1u << g_bit_storage(count / 2), FEWEST_COUNTERS, MOST_COUNTERS);
	store->counter_mask = counters - 1;
	big_array_zeroed(&store->counters, counters * sizeof(struct counter));
	*votes = (struct votes){graph, names, skips_typed, big_array_zeroed(&store->sharers, count),
				.store = store};

	sweep(votes, count_sharers, cast_votes);
	sweep(votes, vote_in_batch, cast_votes);
	store->has_losses = false;
	find_best(votes);
	sweep(votes, weigh_in_batch, note_losses);
	for (unsigned i = 0; i < pool_workers(store->pool); i++)
		store->has_losses |= store->per_worker[i].has_losses;
	if (store->has_losses)
		find_best(votes);
}

/*
 * Whether a structure may be entered here. The object lacks a link that its like mostly have, as
 * the head of a list with back links or the root of a tree with parent links does; or it links to
 * another of its like, and none links to it.
 */
static bool is_at_an_end(const struct votes *votes, object_id id)
{
	const struct heap *heap = votes->graph->heap;
	unsigned words = MIN(heap_size(heap, id) / TARGET_WORD, EDGE_WORDS);
	uint64_t of_word[EDGE_WORDS], most = MANY_VOTES;
	for (unsigned word = 0; word < words; word++) {
		of_word[word] = look_up(votes, field_kind(votes, id, word * TARGET_WORD)).votes;
		most = MAX(most, of_word[word]);
	}
	for (uint32_t word = 0, offset = 0; word < words; word++, offset += TARGET_WORD) {
		if (of_word[word] < most / 4 * 3)
			continue;
		edge to = object_index_find(&heap->index, load_u64(heap_bytes(heap, id) + offset) %
								  TARGET_ADDRESS_END);
		if (edge_target(to) == NO_OBJECT || edge_target(to) == id ||
		    look_up(votes,
			    mix(field_kind(votes, id, offset), target_of(votes, id, offset, to)))
				    .votes < MANY_VOTES)
			return true;
		if (names_of(votes->names, edge_target(to))->hash ==
			    names_of(votes->names, id)->hash &&
		    !((const bool *)votes->store->is_linked.data)[id])
			return true;
	}
	return false;
}

static struct judgement judge(const struct votes *votes, object_id id, unsigned strength)
{
	struct judgement judgement = {STANDING_PLAIN, strength, has_many_votes(strength)};
	unsigned best = votes->best[id];
	if (best >= strength + STRENGTH_MARGIN)
		judgement.standing = has_many_votes(best) && graph_counts(votes->graph, id) &&
						     !is_at_an_end(votes, id)
					     ? STANDING_OUTVOTED
					     : STANDING_SECOND;
	return judgement;
}

struct judgement votes_judge(const struct votes *votes, const struct pointer *pointer)
{
	if (pointer->is_exact)
		return (struct judgement){STANDING_PLAIN,
					  strength_by_trust(TRUST_TYPED) + STRENGTH_LONE, false};
	bool is_field;
	return judge(votes, edge_target(pointer->to),
		     strength_of(votes, pointer, kind_of(votes, pointer, &is_field)));
}

struct judgement votes_judge_root(const struct votes *votes, edge to, enum trust trust)
{
	bool is_suspect = trust != TRUST_TYPED && to & OBJECT_INTERIOR;
	return judge(votes, edge_target(to),
		     strength_by_trust(trust) + (is_suspect ? STRENGTH_POOR : STRENGTH_LONE));
}
