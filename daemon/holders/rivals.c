#include "holders/rivals.h"

#include "base/frontier.h"

struct rivals_worker {
	_Alignas(CACHE_LINE) struct search *search;
	unsigned worker;
	struct pointers pointers;
};

struct search {
	struct forest *forest;
	bool wants_shared;
	struct frontier *frontier;
	struct rivals_worker *per_worker;
};

static struct descent descent_of(const struct forest *forest, object_id id)
{
	struct descent descent;
	__atomic_load(&forest->descents[id], &descent, __ATOMIC_RELAXED);
	return descent;
}

/* Returns the doubt that it had. */
static unsigned add_doubt(const struct forest *forest, object_id id, enum doubt doubt)
{
	struct descent old = descent_of(forest, id), new;
	do {
		new = old;
		new.doubt |= doubt;
	} while (!__atomic_compare_exchange(&forest->descents[id], &old, &new, true,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return old.doubt;
}

static void cast_doubt(const struct search *search, unsigned worker, object_id id, enum doubt doubt)
{
	if (!(add_doubt(search->forest, id, doubt) & doubt))
		frontier_push(search->frontier, worker, id);
}

/* Such as the head and the tail of one list. */
static bool are_neighbours(const struct root_name *a, const struct root_name *b)
{
	return a->module && a->module == b->module &&
	       a->slot - b->slot + 2 * TARGET_WORD <= 4 * TARGET_WORD;
}

/* Whether the link lies behind a string, in what is likely the unused end of a buffer. */
static bool lies_behind_text(const struct forest *forest, union forest_link link)
{
	enum {
		SHORTEST_TEXT = 7 /* the six bytes of an address may all look like characters */
	};
	if (!link.parent || link.trust == TRUST_TYPED)
		return false;
	const struct heap *heap = forest->graph->heap;
	const uint8_t *bytes = heap_bytes(heap, link.parent - 1);
	uint64_t end = MIN((uint64_t)link.place - 1, heap_size(heap, link.parent - 1)), length = 0;
	while (length < end && (g_ascii_isprint(bytes[length]) || g_ascii_isspace(bytes[length])))
		length++;
	return length >= SHORTEST_TEXT && length < end && !bytes[length];
}

/* Of two conservative pointers. */
static bool is_as_good(union forest_link rival, union forest_link link)
{
	if (rival.is_suspect && !link.is_suspect)
		return link.standing == STANDING_OUTVOTED || rival.standing < link.standing;
	/* An object at a structure's end may be its true start, though a link led the forest there.
	 */
	return rival.standing <=
	       MAX((unsigned)link.standing, rival.is_suspect ? STANDING_PLAIN : STANDING_SECOND);
}

/* `rival` is how the object would hang by the other pointer, and `other` that pointer's descent. */
static void consider(const struct search *search, unsigned worker, object_id id,
		     union forest_link rival, struct descent other)
{
	const struct forest *forest = search->forest;
	union forest_link link = forest->links[id];
	struct descent own = descent_of(forest, id);
	const struct root_name *root = root_names_at(forest->roots, own.root);
	const struct root_name *other_root = root_names_at(forest->roots, other.root);
	if (other.root == own.root || other_root->kind == ROOT_LOST || other.trust > own.trust ||
	    rival.trust > link.trust || (!rival.parent && are_neighbours(root, other_root)))
		return;
	/* Threads look at much that others own, so they only rival a word that looks left over. */
	if (other_root->class > MAX(root->class, CLASS_GLOBAL) &&
	    (other_root->class > CLASS_PASSING ||
	     !(link.is_suspect || lies_behind_text(forest, link))))
		return;
	if (link.trust == TRUST_TYPED) {
		if (rival.standing <= link.standing)
			add_doubt(forest, id, DOUBT_SHARED);
		return;
	}
	if ((is_as_good(rival, link) || (own.is_sideways && !rival.is_suspect)) &&
	    root->class != CLASS_PASSING)
		cast_doubt(search, worker, id, DOUBT_HERE);
}

static inline bool may_have_rival(const struct search *search, object_id from, object_id to)
{
	const struct forest *forest = search->forest;
	return (search->wants_shared || votes_are_split(forest->votes, to)) &&
	       forest_has(forest, to) &&
	       (search->wants_shared || forest->links[to].trust != TRUST_TYPED) &&
	       forest_parent(forest, to) != from &&
	       descent_of(forest, to).root != descent_of(forest, from).root;
}

static void consider_pointers(void *context, const struct pointer *pointers, size_t count)
{
	const struct rivals_worker *local = context;
	const struct forest *forest = local->search->forest;
	for (const struct pointer *pointer = pointers; pointer < pointers + count; pointer++) {
		if (!may_have_rival(local->search, pointer->from, edge_target(pointer->to)))
			continue;
		struct judgement judgement = forest_judge(forest, pointer);
		union forest_link rival = {
			.parent = pointer->from + 1,
			.is_suspect = (judgement.is_stray || pointer_is_suspect(pointer)) &&
				      !judgement.has_many_votes &&
				      !(judgement.is_common && !(pointer->to & OBJECT_INTERIOR)),
			judgement.standing,
			pointer->trust};
		struct descent other = descent_of(forest, pointer->from);
		other.trust = MAX((unsigned)other.trust, (unsigned)pointer->trust);
		/* A table's spare room may have old pointers that are just like those in use. */
		if (judgement.has_many_votes && !pointer->is_in_block &&
		    forest->links[edge_target(pointer->to)].is_suspect)
			rival.standing = STANDING_PLAIN;
		consider(local->search, local->worker, edge_target(pointer->to), rival, other);
	}
}

static void search_batch(void *context, unsigned worker, size_t batch)
{
	const struct search *search = context;
	const struct forest *forest = search->forest;
	struct pointers *pointers = &search->per_worker[worker].pointers;
	object_id end = MIN((batch + 1) * EDGES_BATCH, forest->graph->heap->count);
	for (object_id id = batch * EDGES_BATCH;
	     votes_cover_batch(forest->votes, batch) && id < end; id++) {
		if (!search->wants_shared &&
		    (id = votes_next_contender(forest->votes, id, end)) == end)
			break;
		struct edge_list list = edges_of(&forest->graph->edges, id);
		for (uint32_t i = 0; i < list.count && forest_has(forest, id); i++)
			if (may_have_rival(search, id, edge_target(list.at[i]))) {
				pointers_add_of(pointers, id);
				break;
			}
	}
	pointers_flush(pointers);
}

static void consider_roots(const struct search *search)
{
	const struct forest *forest = search->forest;
	const struct roots *roots = &forest->graph->roots;
	for (size_t i = 0; i < roots->count; i++) {
		edge to = roots->at[i].to;
		if (!forest_has(forest, edge_target(to)))
			continue;
		const struct root_name *name =
			root_names_at(forest->roots, forest->roots->of_root[i]);
		enum trust trust = name->trust;
		union forest_link rival = {
			.is_suspect = root_is_suspect(name, to),
			votes_judge_root(forest->votes, to, trust, root_is_suspect(name, to))
				.standing,
			trust};
		consider(search, 0, edge_target(to), rival,
			 (struct descent){.root = forest->roots->of_root[i], .trust = trust});
	}
}

static void spread_along(void *context, const struct pointer *pointers, size_t count)
{
	const struct rivals_worker *local = context;
	const struct forest *forest = local->search->forest;
	for (const struct pointer *pointer = pointers; pointer < pointers + count; pointer++) {
		object_id id = edge_target(pointer->to);
		if (!forest_has(forest, id))
			continue;
		if (forest_parent(forest, id) == pointer->from) {
			cast_doubt(local->search, local->worker, id, DOUBT_ABOVE);
			continue;
		}
		/* The rival may have come in at a list's other end, or at one that a table also
		 * holds. */
		union forest_link link = forest->links[id];
		if (link.trust == TRUST_TYPED || pointer->trust > link.trust)
			continue;
		struct judgement judgement = votes_judge(forest->votes, pointer);
		if (judgement.has_many_votes && (judgement.standing == STANDING_PLAIN ||
						 (link.is_suspect && !pointer_is_suspect(pointer))))
			cast_doubt(local->search, local->worker, id, DOUBT_HERE);
	}
}

static void spread_from(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	struct pointers *pointers = &((struct search *)context)->per_worker[worker].pointers;
	for (size_t i = 0; i < count; i++)
		pointers_add_of(pointers, ids[i]);
	pointers_flush(pointers);
}

static void deliver_to(struct search *search,
		       void (*deliver)(void *, const struct pointer *, size_t))
{
	for (unsigned i = 0; i < pool_workers(search->forest->pool); i++) {
		struct rivals_worker *local = &search->per_worker[i];
		local->search = search;
		local->worker = i;
		pointers_start(&local->pointers, search->forest->graph, search->forest->names,
			       deliver, local);
	}
}

void rivals_find(struct forest *forest, bool wants_shared)
{
	object_id count = forest->graph->heap->count;
	struct search search = {forest, wants_shared, frontier_create(forest->pool),
				pool_alloc_per_worker(forest->pool, sizeof(struct rivals_worker))};
	frontier_reset(search.frontier, count);
	consider_roots(&search);
	deliver_to(&search, consider_pointers);
	pool_run(forest->pool, pool_tasks_for(count, EDGES_BATCH), search_batch, &search);
	deliver_to(&search, spread_along);
	while (frontier_advance(search.frontier))
		frontier_visit(search.frontier, spread_from, &search);
	g_aligned_free(search.per_worker);
	frontier_destroy(search.frontier);
}
