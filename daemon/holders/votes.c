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
	STRENGTH_STRAY = 1, /* its kind mostly leads into the middle of others' structures */
	STRENGTH_POOR = 2,
	STRENGTH_LONE = 4,
	STRENGTH_MANY = 6, /* and two more for each doubling of the votes */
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

struct kind {
	uint64_t field, hash;
	bool is_in_table;
};

/* What the votes say of all pointers that are alike. It holds for one sweep. */
struct rating {
	uint64_t likeness;
	struct kind kind;
	uint8_t strength;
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
	struct big_array sharers, best, has_contested, counters;
	struct big_array best_link; /* as `best`, of the fields of its like that have many votes */
	size_t counter_mask;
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
	big_array_release(&store->has_contested);
	big_array_release(&store->best_link);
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

static inline void vote_for_both(struct votes_worker *local, uint64_t field, uint64_t target,
				 unsigned share)
{
	vote(local, field, share);
	vote(local, mix(field, target), share);
}

static void cast_votes(void *context, const struct pointer *pointers, size_t count)
{
	struct votes_worker *local = context;
	const struct votes *votes = local->votes;
	for (size_t i = 0; i < count; i++) {
		if (votes_may_be_split(votes, edge_target(pointers[i].to)))
			PREFETCH(&votes->sharers[edge_target(pointers[i].to)]);
		PREFETCH(&votes->names->of_object[edge_target(pointers[i].to)]);
	}
	for (const struct pointer *pointer = pointers; pointer < pointers + count; pointer++) {
		if (pointer->is_exact || !votes_cover(votes, edge_target(pointer->to)))
			continue;
		unsigned share = ONE_VOTE;
		if (votes_may_be_split(votes, edge_target(pointer->to)))
			share /= MAX(votes->sharers[edge_target(pointer->to)], 1);
		uint64_t target = target_of(votes, pointer->from, pointer->offset, pointer->to);
		if (pointer->is_in_block)
			vote_for_both(local, field_kind(votes, pointer->from, ANY_FIELD), target,
				      share);
		if (has_own_field(pointer))
			vote_for_both(local, field_kind(votes, pointer->from, pointer->field),
				      target, share);
	}
}

static unsigned strength_by_trust(enum trust trust)
{
	return (TRUST_UNLIKELY - trust) * STRENGTH_TRUST;
}

/* A block's word counts as a field if that explains a good part of such pointers. */
static struct kind kind_of(const struct votes *votes, const struct pointer *pointer)
{
	uint64_t target = target_of(votes, pointer->from, pointer->offset, pointer->to);
	uint64_t own = field_kind(votes, pointer->from, pointer->field),
		 any = field_kind(votes, pointer->from, ANY_FIELD);
	bool is_field = !pointer->is_in_block ||
			(has_own_field(pointer) &&
			 look_up(votes, mix(own, target)).votes >=
				 MAX(MANY_VOTES, look_up(votes, mix(any, target)).votes / SHARED));
	return (struct kind){is_field ? own : any, mix(is_field ? own : any, target), !is_field};
}

/* Its field leads to all sorts of places, and often into the middle of others' structures. */
static bool is_dead_word(struct counter field, struct counter kind)
{
	return field.losses >= MAX(SHARED, field.pointers / 5) &&
	       kind.pointers < field.pointers / 2;
}

static unsigned strength_of(const struct votes *votes, const struct pointer *pointer,
			    struct kind which)
{
	struct counter kind = look_up(votes, which.hash), field = look_up(votes, which.field);
	/* A true field mostly leads to one kind of place, and a word that is left over to any. */
	uint64_t weight = (unsigned __int128)kind.votes * kind.pointers / MAX(field.pointers, 1);
	unsigned strength = STRENGTH_LONE;
	if (votes->has_losses && ((kind.pointers >= SHARED && kind.losses > kind.pointers / 2) ||
				  (!which.is_in_table && is_dead_word(field, kind)))) {
		strength = STRENGTH_STRAY;
	} else if (weight >= MANY_VOTES) {
		uint64_t halves = 2 * weight / MANY_VOTES;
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
	uint64_t likeness =
		mix(mix(field_kind(votes, pointer->from,
				   has_own_field(pointer) ? pointer->field : (uint32_t)ANY_FIELD),
			target_of(votes, pointer->from, pointer->offset, pointer->to)),
		    pointer->trust << 2 | pointer->is_in_block << 1 | pointer_is_suspect(pointer));
	struct rating *rating = &local->ratings[likeness >> 56];
	if (G_UNLIKELY(rating->likeness != likeness)) {
		rating->likeness = likeness;
		rating->kind = kind_of(votes, pointer);
		rating->strength = strength_of(votes, pointer, rating->kind);
	}
	return rating;
}

PREFETCHER prefetch_targets(const struct votes *votes, const struct pointer *pointers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		PREFETCH(&votes->names->of_object[edge_target(pointers[i].to)]);
		PREFETCH(&votes->best[edge_target(pointers[i].to)]);
	}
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

static inline void raise_to(uint8_t *place, uint8_t strength)
{
	uint8_t old = __atomic_load_n(place, __ATOMIC_RELAXED);
	while (old < strength && !__atomic_compare_exchange_n(place, &old, strength, true,
							      __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

bool votes_is_linked(const struct votes *votes, object_id id)
{
	unsigned link = ((const uint8_t *)votes->store->best_link.data)[id];
	return link && link + 3 * STRENGTH_MARGIN > votes->best[id];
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
		uint8_t strength = rating->strength;
		raise_to((uint8_t *)&votes->best[id], strength);
		if (!rating->kind.is_in_table && has_many_votes(strength) &&
		    names_of(votes->names, id)->hash == names_of(votes->names, pointer->from)->hash)
			raise_to((uint8_t *)votes->store->best_link.data + id, strength);
	}
}

/* The commonest kind that links that word of the object's like to another such, at its start or its
 * link. */
static uint64_t link_kind(const struct votes *votes, object_id id, uint32_t offset)
{
	uint64_t field = field_kind(votes, id, offset), name = names_of(votes->names, id)->hash;
	uint64_t commonest = mix(field, name);
	for (uint64_t inside = MAX(offset, 2 * TARGET_WORD) - TARGET_WORD; inside <= offset;
	     inside += TARGET_WORD)
		if (look_up(votes, mix(field, inside << 32 | name)).pointers >
		    look_up(votes, commonest).pointers)
			commonest = mix(field, inside << 32 | name);
	return commonest;
}

static bool has_link(const struct votes *votes, object_id id, uint32_t offset)
{
	const struct heap *heap = votes->graph->heap;
	edge to = object_index_find(&heap->index,
				    load_u64(heap_bytes(heap, id) + offset) % TARGET_ADDRESS_END);
	return edge_target(to) != NO_OBJECT && edge_target(to) != id &&
	       look_up(votes, mix(field_kind(votes, id, offset), target_of(votes, id, offset, to)))
			       .votes >= MANY_VOTES;
}

/*
 * Whether a structure may be entered here. The object links to its like, and lacks a link that they
 * mostly have, as the head of a list with back links or the root of a tree with parent links does.
 * A pointer with few of its kind may also enter where no link leads in.
 */
static bool is_at_an_end(const struct votes *votes, object_id id, bool is_lone)
{
	unsigned words = MIN(heap_size(votes->graph->heap, id) / TARGET_WORD, EDGE_WORDS);
	uint32_t links[EDGE_WORDS], most = 0;
	for (unsigned word = 0; word < words; word++) {
		links[word] = 0;
		if (look_up(votes, field_kind(votes, id, word * TARGET_WORD)).votes < MANY_VOTES)
			continue;
		struct counter link = look_up(votes, link_kind(votes, id, word * TARGET_WORD));
		links[word] = link.votes >= MANY_VOTES ? link.pointers : 0;
		most = MAX(most, links[word]);
	}
	bool has_one = false, lacks_one = false;
	for (unsigned word = 0; word < words; word++) {
		bool has = links[word] && links[word] >= most / 4 &&
			   has_link(votes, id, word * TARGET_WORD);
		has_one |= has;
		lacks_one |= !has && links[word] >= most - most / 4;
	}
	return has_one && (votes_is_linked(votes, id) ? lacks_one : is_lone);
}

/* A word that is left over seldom has one that points back. */
static bool is_mutual(const struct votes *votes, const struct pointer *pointer)
{
	enum {
		SEARCHED = 64
	};
	struct edge_list list = edges_of(&votes->graph->edges, edge_target(pointer->to));
	for (uint32_t i = 0; i < MIN(list.count, SEARCHED); i++)
		if (edge_target(list.at[i]) == pointer->from)
			return true;
	return false;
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
		struct kind kind = rating->kind;
		if (best < (unsigned)rating->strength + STRENGTH_MARGIN ||
		    is_mutual(votes, pointer) ||
		    is_at_an_end(votes, edge_target(pointer->to), false))
			continue;
		for (unsigned shift = 0; shift <= 32; shift += 32) {
			__atomic_fetch_add(&counter_at(votes, kind.hash >> shift)->losses, 1,
					   __ATOMIC_RELAXED);
			__atomic_fetch_add(&counter_at(votes, kind.field >> shift)->losses, 1,
					   __ATOMIC_RELAXED);
		}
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

static inline void mark_contested(const struct votes *votes, object_id id)
{
	uint8_t *mark = (uint8_t *)&votes->has_contested[id / VOTES_REGION];
	if (!__atomic_load_n(mark, __ATOMIC_RELAXED))
		__atomic_store_n(mark, true, __ATOMIC_RELAXED);
}

static void count_sharers(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct votes *votes = context;
	const struct edges *edges = &votes->graph->edges;
	uint8_t *sharers = (uint8_t *)votes->sharers;
	if (!votes_cover_batch(votes, batch))
		return;
	const edge *last = edges_batch_end(edges, votes->graph->heap, batch * EDGES_BATCH);
	for (object_id id = batch * EDGES_BATCH, end = batch_end(votes, batch); id < end; id++) {
		struct edge_list list =
			may_vote(votes, id) ? edges_of(edges, id) : (struct edge_list){0};
		for (uint32_t i = 0; i < list.count; i++) {
			if (last - (list.at + i) > 2 * PREFETCH_AHEAD)
				PREFETCH(&sharers[edge_target(list.at[i + 2 * PREFETCH_AHEAD])]);
			uint8_t *count = &sharers[edge_target(list.at[i])], old = 0;
			while (!__atomic_compare_exchange_n(count, &old, old + 1, true,
							    __ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
			       old < UINT8_MAX)
				;
			if (old)
				mark_contested(votes, edge_target(list.at[i]));
		}
	}
}

object_id votes_next_contender(const struct votes *votes, object_id id, object_id end)
{
	if (id == end)
		return end;
	const uint32_t *starts = &votes->graph->edges.starts[id / EDGES_BATCH];
	const edge *to = votes->graph->edges.batches[id / EDGES_BATCH];
	uint32_t at = starts[id];
	while (at < starts[end] && !votes_may_be_split(votes, edge_target(to[at])))
		at++;
	if (at == starts[end])
		return end;
	while (starts[id + 1] <= at)
		id++;
	return id;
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
	const uint16_t *words = votes->graph->edges.words;
	object_id end = votes_cover_batch(votes, batch) ? batch_end(votes, batch) : 0;
	for (object_id id = batch * EDGES_BATCH; id < end; id++)
		if (words[id] && may_vote(votes, id))
			pointers_add_of(&local->pointers, id);
	pointers_flush(&local->pointers);
}

static void weigh_in_batch(void *context, unsigned worker, size_t batch)
{
	const struct votes *votes = context;
	struct votes_worker *local = &votes->store->per_worker[worker];
	object_id id = batch * EDGES_BATCH, end = batch_end(votes, batch);
	for (; votes_cover_batch(votes, batch) && (id = votes_next_contender(votes, id, end)) < end;
	     id++)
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
	big_array_zeroed(&votes->store->best_link, graph->heap->count);
	for (size_t i = 0; i < graph->roots.count; i++) {
		object_id id = edge_target(graph->roots.at[i].to);
		best[id] = votes->sharers[id] > 0;
		if (best[id])
			mark_contested(votes, id);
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
	*votes = (struct votes){
		graph,
		names,
		skips_typed,
		big_array_zeroed(&store->sharers, count),
		.has_contested = big_array_zeroed(&store->has_contested, count / VOTES_REGION + 1),
		.store = store};

	sweep(votes, count_sharers, cast_votes);
	sweep(votes, vote_in_batch, cast_votes);
	find_best(votes);
	sweep(votes, weigh_in_batch, note_losses);
	for (unsigned i = 0; i < pool_workers(store->pool); i++)
		votes->has_losses |= store->per_worker[i].has_losses;
	if (votes->has_losses)
		find_best(votes);
}

static struct judgement judge(const struct votes *votes, object_id id, unsigned strength)
{
	struct judgement judgement = {STANDING_PLAIN, strength, has_many_votes(strength),
				      strength % STRENGTH_TRUST == STRENGTH_STRAY, false};
	unsigned best = votes->best[id];
	if (best < strength + STRENGTH_MARGIN)
		return judgement;
	bool is_astray =
		judgement.is_stray || (has_many_votes(best) && graph_counts(votes->graph, id) &&
				       !is_at_an_end(votes, id, !judgement.has_many_votes));
	judgement.standing = is_astray ? STANDING_OUTVOTED : STANDING_SECOND;
	return judgement;
}

bool votes_find_dead(const struct votes *votes, const struct pointer *pointer)
{
	if (!votes->has_losses || pointer->trust == TRUST_TYPED ||
	    look_up(votes, field_kind(votes, pointer->from,
				      pointer->is_in_block ? (uint32_t)ANY_FIELD : pointer->field))
			    .losses < SHARED)
		return false;
	struct kind kind = kind_of(votes, pointer);
	return is_dead_word(look_up(votes, kind.field), look_up(votes, kind.hash)) &&
	       (!kind.is_in_table ||
		look_up(votes, kind.hash).pointers < look_up(votes, kind.field).pointers / SHARED);
}

struct judgement votes_judge(const struct votes *votes, const struct pointer *pointer)
{
	if (pointer->is_exact)
		return (struct judgement){STANDING_PLAIN,
					  strength_by_trust(TRUST_TYPED) + STRENGTH_LONE,
					  .is_stray = false};
	struct kind kind = kind_of(votes, pointer);
	unsigned strength = strength_of(votes, pointer, kind);
	struct judgement judgement = judge(votes, edge_target(pointer->to), strength);
	if (judgement.standing != STANDING_PLAIN && !judgement.is_stray &&
	    is_mutual(votes, pointer))
		judgement.standing = STANDING_PLAIN;
	judgement.is_common = !judgement.is_stray && look_up(votes, kind.hash).pointers >= SHARED;
	return judgement;
}

struct judgement votes_judge_root(const struct votes *votes, edge to, enum trust trust,
				  bool is_suspect)
{
	return judge(votes, edge_target(to),
		     strength_by_trust(trust) + (is_suspect ? STRENGTH_POOR : STRENGTH_LONE));
}
