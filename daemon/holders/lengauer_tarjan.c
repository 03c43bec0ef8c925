/*
 * Semidominators as in Lengauer and Tarjan, "A fast algorithm for finding dominators in a
 * flowgraph" (1979), and from those the dominators as in Georgiadis's Semi-NCA. That one climbs the
 * dominator tree, which takes quadratic time on a list whose payloads are in an index too; here it
 * is a binary search.
 *
 * The time goes to cache misses. So the depth-first search reads nothing but a bitmap for each
 * edge, all workers then sort the edges by their targets, and the rest goes through arrays in
 * order.
 */
#include "holders/lengauer_tarjan.h"

/* Vertices are numbered in depth-first order. TOP stands for all roots together. */
enum {
	NONE,
	TOP
};

enum {
	EDGE_QUEUE = 256
};

struct vertex {
	object_id id;
	uint32_t parent;
};

struct incoming {
	uint32_t semi;  /* at first, the lowest of the predecessors with lower numbers */
	uint32_t later; /* the other predecessors: their count, then where they start in the list */
};

/* A vertex whose semidominator is known, with a shortcut up the tree. */
struct shortcut {
	uint32_t ancestor;
	uint32_t least_semi; /* from here up to that, which is left out */
};

/* The three walks share one stack. */
union frame {
	struct searching {
		const edge *next;
		uint32_t left, vertex;
	} searching;
	/* The children of a vertex that are done, with all below them. */
	struct family {
		uint32_t parent, end, least_semi;
	} family;
	struct undo {
		uint32_t vertex, length, overwritten;
	} undo;
};

struct solver {
	const struct graph *graph;
	const uint64_t *shared;
	uint64_t *unvisited;
	uint32_t *numbers; /* per object */
	uint32_t last;
	uint32_t first_of_system, first_lost; /* numbers go from the firmest reach to none */
	struct vertex *vertices;
	struct incoming *incoming;
	uint32_t *predecessors; /* NULL while they are counted */
	union frame *stack;
};

static struct searching add_vertex(struct solver *solver, object_id id, uint32_t parent)
{
	const struct graph *graph = solver->graph;
	lookahead_prefetch(&graph->lookahead, &graph->edges, &id, 1,
			   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(solver->numbers)));
	bits_clear(solver->unvisited, id);
	solver->numbers[id] = ++solver->last;
	solver->vertices[solver->last] = (struct vertex){id, parent};
	struct edge_list list = edges_of(&graph->edges, id);
	return (struct searching){list.at, list.count, solver->last};
}

static void number_from(struct solver *solver, object_id start)
{
	const struct edges *edges = &solver->graph->edges;
	union frame *stack = solver->stack;
	struct searching at = add_vertex(solver, start, TOP);
	for (size_t depth = 0; at.left || depth;) {
		if (!at.left) {
			at = stack[--depth].searching;
			PREFETCH(stack[depth - MIN(depth, PREFETCH_AHEAD)].searching.next);
		}
		/* For a large array, whose elements are visited one after the other. */
		if (at.left > 2 * PREFETCH_AHEAD) {
			edges_prefetch_start(edges, edge_target(at.next[2 * PREFETCH_AHEAD]));
			PREFETCH(edges_of(edges, edge_target(at.next[PREFETCH_AHEAD])).at);
		}
		object_id to = edge_target(*at.next++);
		at.left--;
		if (!bits_test(solver->unvisited, to))
			continue;
		edges_prefetch_guess(edges, to);
		if (at.left)
			stack[depth++].searching = at;
		at = add_vertex(solver, to, at.vertex);
	}
}

static void number_all_with(struct solver *solver, const object_id *parents, enum reach reach)
{
	FOR_EACH_BIT (id, solver->shared, 0, solver->graph->heap->count)
		if (parents[id] == NO_OBJECT && solver->graph->reached[id] == reach)
			number_from(solver, id);
}

static void number_vertices(struct solver *solver, const object_id *parents)
{
	FOR_EACH_BIT (id, solver->shared, 0, solver->graph->heap->count)
		if (parents[id] != NO_OBJECT)
			bits_set(solver->unvisited, id);
	number_all_with(solver, parents, REACH_PROGRAM);
	solver->first_of_system = solver->last + 1;
	number_all_with(solver, parents, REACH_SYSTEM);
	solver->first_lost = solver->last + 1;
	number_all_with(solver, parents, REACH_NONE);
}

struct queued_edge {
	uint32_t from, to; /* `to` is an object, then its number, then a place in the list */
};

static void lower_semi(struct incoming *incoming, uint32_t from)
{
	uint32_t semi = __atomic_load_n(&incoming->semi, __ATOMIC_RELAXED);
	while (from < semi && !__atomic_compare_exchange_n(&incoming->semi, &semi, from, true,
							   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

/* Each loop starts the loads that the next one needs. */
static void take_edges(const struct solver *solver, struct queued_edge *queue, size_t count)
{
	struct queued_edge forward[EDGE_QUEUE] = {0};
	size_t forward_count = 0, back_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct queued_edge found = {queue[i].from, solver->numbers[queue[i].to]};
		uint32_t lowest = found.from >= solver->first_lost        ? solver->first_lost
				  : found.from >= solver->first_of_system ? solver->first_of_system
									  : TOP;
		forward[forward_count] = queue[back_count] = found;
		forward_count += found.from < found.to;
		back_count += (found.from > found.to) & (found.to >= lowest);
	}
	for (size_t i = 0; i < back_count; i++)
		PREFETCH(&solver->incoming[queue[i].to]);
	if (!solver->predecessors) {
		for (size_t i = 0; i < forward_count; i++)
			PREFETCH(&solver->incoming[forward[i].to]);
		for (size_t i = 0; i < back_count; i++)
			__atomic_add_fetch(&solver->incoming[queue[i].to].later, 1,
					   __ATOMIC_RELAXED);
		for (size_t i = 0; i < forward_count; i++)
			lower_semi(&solver->incoming[forward[i].to], forward[i].from);
		return;
	}
	for (size_t i = 0; i < back_count; i++) {
		queue[i].to = __atomic_sub_fetch(&solver->incoming[queue[i].to].later, 1,
						 __ATOMIC_RELAXED);
		PREFETCH(&solver->predecessors[queue[i].to]);
	}
	for (size_t i = 0; i < back_count; i++)
		solver->predecessors[queue[i].to] = queue[i].from;
}

static void take_edges_of_batch(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct solver *solver = context;
	struct queued_edge queue[EDGE_QUEUE] = {0};
	size_t count = 0, end = MIN((batch + 1) * EDGES_BATCH, solver->graph->heap->count);
	FOR_EACH_BIT (id, solver->shared, batch * EDGES_BATCH, end) {
		struct edge_list list = edges_of(&solver->graph->edges, id);
		for (uint32_t i = 0; i < list.count; i++) {
			object_id to = edge_target(list.at[i]);
			PREFETCH(&solver->numbers[to]);
			queue[count++] = (struct queued_edge){solver->numbers[id], to};
			if (count == EDGE_QUEUE) {
				take_edges(solver, queue, count);
				count = 0;
			}
		}
	}
	take_edges(solver, queue, count);
}

/* A counting sort of the edges that lead to a lower number. */
static void list_predecessors(struct solver *solver, struct pool *pool, struct big_array *list)
{
	size_t batches = pool_tasks_for(solver->graph->heap->count, EDGES_BATCH);
	for (uint32_t number = TOP + 1; number <= solver->last; number++)
		solver->incoming[number] = (struct incoming){solver->vertices[number].parent, 0};
	pool_run(pool, batches, take_edges_of_batch, solver);
	uint64_t end = 0;
	for (uint32_t number = TOP + 1; number <= solver->last; number++)
		solver->incoming[number].later = end += solver->incoming[number].later;
	if (end > UINT32_MAX)
		g_error("cannot find dominators among more than 4 billion shared pointers");
	solver->incoming[solver->last + 1].later = end;
	solver->predecessors = big_array_scattered(list, end * sizeof(uint32_t));
	if (end)
		pool_run(pool, batches, take_edges_of_batch, solver);
}

/*
 * Lowers `semi` to the least semidominator on the way up from `at`, while that is above `number`.
 * It halves the path as it goes, and stops at `floor`, below which there is known to be none.
 */
static inline uint32_t climb(struct shortcut *shortcuts, uint32_t at, uint32_t number,
			     uint32_t semi, uint32_t floor)
{
	for (; at > number && semi > floor; at = shortcuts[at].ancestor) {
		struct shortcut *here = &shortcuts[at];
		if (here->ancestor > number && here->least_semi > floor) {
			struct shortcut above = shortcuts[here->ancestor];
			*here = (struct shortcut){above.ancestor,
						  MIN(here->least_semi, above.least_semi)};
		}
		semi = MIN(semi, here->least_semi);
	}
	return semi;
}

/*
 * In a dense graph nearly all vertices have the same semidominator. The least one in a vertex's
 * subtree is a floor for the climbs from there, and so spares most of them.
 */
static void find_semidominators(struct solver *solver, struct shortcut *shortcuts)
{
	const uint32_t *predecessors = solver->predecessors;
	struct incoming *incoming = solver->incoming;
	union frame *top = solver->stack;
	top->family = (struct family){NONE, 0, 0};
	for (uint32_t number = solver->last; number > TOP; number--) {
		struct family below = {number, number + 1, UINT32_MAX};
		if (top->family.parent == number)
			below = top--->family;
		uint32_t semi = incoming[number].semi, parent = solver->vertices[number].parent;
		for (uint32_t i = incoming[number + 1].later; i-- > incoming[number].later;) {
			if (i >= 4 * PREFETCH_AHEAD) {
				PREFETCH(&shortcuts[predecessors[i - 4 * PREFETCH_AHEAD]]);
				uint32_t soon = predecessors[i - PREFETCH_AHEAD];
				PREFETCH(&shortcuts[shortcuts[MAX(soon, number)].ancestor]);
			}
			semi = climb(shortcuts, predecessors[i], number, semi,
				     predecessors[i] < below.end ? below.least_semi : TOP);
		}
		incoming[number].semi = semi;
		shortcuts[number] = (struct shortcut){parent, semi};
		if (top->family.parent != parent)
			(++top)->family = (struct family){parent, below.end, UINT32_MAX};
		top->family.least_semi = MIN(top->family.least_semi, MIN(semi, below.least_semi));
	}
}

/*
 * A vertex's dominator is the last of its parent's dominators, the parent included, that is not
 * past its semidominator. `chain` has those of the current vertex. Going down to a child overwrites
 * one entry, which going back up restores.
 */
static void find_dominators(const struct solver *solver, uint32_t *chain, object_id *parents)
{
	union frame *top = solver->stack;
	top->undo.vertex = chain[0] = TOP;
	uint32_t length = 1;
	for (uint32_t number = TOP + 1; number <= solver->last; number++) {
		const struct vertex *vertex = &solver->vertices[number];
		if (number + 2 * PREFETCH_AHEAD <= solver->last)
			PREFETCH(&parents[vertex[2 * PREFETCH_AHEAD].id]);
		for (; top->undo.vertex != vertex->parent; top--) {
			chain[length - 1] = top->undo.overwritten;
			length = top->undo.length;
		}
		uint32_t semi = solver->incoming[number].semi;
		uint32_t kept = semi == vertex->parent ? length
						       : COUNT_LEADING(i, length, chain[i] <= semi);
		parents[vertex->id] = solver->vertices[chain[kept - 1]].id;
		(++top)->undo = (struct undo){number, length, chain[kept]};
		chain[kept] = number;
		length = kept + 1;
	}
}

void lengauer_tarjan_solve(const struct graph *graph, struct pool *pool, const uint64_t *shared,
			   size_t count, object_id *parents)
{
	struct big_array numbers = {0}, unvisited = {0}, vertices = {0}, stack = {0};
	struct big_array incoming = {0}, predecessors = {0}, scratch = {0};
	size_t objects = graph->heap->count, entries = TOP + count + 2;
	struct solver solver = {.graph = graph, .shared = shared, .last = TOP};
	solver.numbers = big_array_zeroed(&numbers, objects * sizeof(uint32_t));
	solver.unvisited = big_array_zeroed(&unvisited, bits_size(objects));
	solver.vertices = big_array_reserve(&vertices, entries * sizeof(struct vertex));
	solver.stack = big_array_reserve(&stack, entries * sizeof(union frame));
	solver.vertices[TOP].id = NO_OBJECT;
	number_vertices(&solver, parents);
	big_array_release(&unvisited);

	solver.incoming = big_array_scattered(&incoming, entries * sizeof(struct incoming));
	list_predecessors(&solver, pool, &predecessors);
	big_array_release(&numbers);
	find_semidominators(&solver, big_array_zeroed(&scratch, entries * sizeof(struct shortcut)));
	big_array_release(&predecessors);
	find_dominators(&solver, scratch.data, parents);
	big_array_release(&scratch);
	big_array_release(&incoming);
	big_array_release(&vertices);
	big_array_release(&stack);
}
