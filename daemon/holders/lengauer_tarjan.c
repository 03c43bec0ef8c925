/*
 * Lengauer and Tarjan, "A fast algorithm for finding dominators in a flowgraph" (1979), in its
 * simple form and with explicit stacks. Semi-NCA is often quicker, but takes quadratic time on a
 * list whose payloads are in an index too, which is an everyday heap.
 */
#include "holders/lengauer_tarjan.h"

/* Vertices are numbered in depth-first order. TOP stands for all roots together. */
enum {
	NONE,
	TOP
};

struct vertex {
	uint32_t ancestor; /* its parent, until paths are compressed */
	uint32_t semi;
	uint32_t best, best_semi; /* of the least semidominator on the way to `ancestor` */
	uint32_t predecessors;    /* those with higher numbers: a list */
	uint32_t bucket;          /* a list, linked by `dominator` until that is known */
	uint32_t dominator;
	object_id id;
};

struct predecessor {
	uint32_t from, next;
};

struct frame {
	uint32_t vertex, edges_done;
};

struct solver {
	const struct graph *graph;
	const uint8_t *is_shared;
	object_id *parents;
	uint32_t *numbers; /* per object */
	struct vertex *vertices;
	uint32_t last, last_predecessor;
	struct big_array predecessors;
	struct frame *stack;
};

static uint32_t add_vertex(struct solver *solver, object_id id, uint32_t parent)
{
	uint32_t number = solver->numbers[id] = ++solver->last;
	solver->vertices[number] = (struct vertex){.ancestor = parent, .semi = parent, .id = id};
	return number;
}

static void add_edge(struct solver *solver, uint32_t from, uint32_t to)
{
	struct vertex *vertex = &solver->vertices[to];
	if (from <= to) {
		vertex->semi = MIN(vertex->semi, from);
		return;
	}
	if (++solver->last_predecessor == UINT32_MAX)
		g_error("cannot find dominators among more than 4 billion shared pointers");
	struct predecessor *all = big_array_reserve(
		&solver->predecessors, (solver->last_predecessor + (size_t)1) * sizeof(*all));
	all[solver->last_predecessor] = (struct predecessor){from, vertex->predecessors};
	vertex->predecessors = solver->last_predecessor;
}

PREFETCHER prefetch_object(const struct solver *solver, edge to)
{
	__builtin_prefetch(&solver->numbers[edge_target(to)]);
	__builtin_prefetch(&solver->parents[edge_target(to)]);
	edges_prefetch_start(&solver->graph->edges, edge_target(to));
}

/* Goes on through the frame's edges, up to one that leads to a new vertex. */
static uint32_t find_child(struct solver *solver, struct frame *frame)
{
	enum {
		AHEAD = 8
	};
	object_id id = solver->vertices[frame->vertex].id;
	struct edge_list list = edges_of(&solver->graph->edges, id);
	for (uint32_t i = 0; !frame->edges_done && i < MIN(list.count, AHEAD); i++)
		prefetch_object(solver, list.at[i]);
	while (frame->edges_done < list.count) {
		if (frame->edges_done + AHEAD < list.count)
			prefetch_object(solver, list.at[frame->edges_done + AHEAD]);
		object_id to = edge_target(list.at[frame->edges_done++]);
		if (!solver->is_shared[to] ||
		    !lengauer_tarjan_needs_edge(solver->graph, solver->parents, id, to))
			continue;
		if (!solver->numbers[to])
			return add_vertex(solver, to, frame->vertex);
		add_edge(solver, frame->vertex, solver->numbers[to]);
	}
	return NONE;
}

static void number_from(struct solver *solver, object_id start)
{
	solver->stack[0] = (struct frame){add_vertex(solver, start, TOP), 0};
	for (size_t depth = 1; depth;) {
		uint32_t child = find_child(solver, &solver->stack[depth - 1]);
		if (child)
			solver->stack[depth++] = (struct frame){child, 0};
		else
			depth--;
	}
}

/* Compresses the way up from a vertex through those that are done, which are `done` and higher. */
static const struct vertex *evaluate(struct solver *solver, uint32_t number, uint32_t done)
{
	struct vertex *vertices = solver->vertices;
	size_t depth = 0;
	for (uint32_t at = number; vertices[at].ancestor >= done; at = vertices[at].ancestor)
		solver->stack[depth++].vertex = at;
	while (depth--) {
		struct vertex *vertex = &vertices[solver->stack[depth].vertex];
		const struct vertex *above = &vertices[vertex->ancestor];
		if (above->best_semi < vertex->best_semi) {
			vertex->best = above->best;
			vertex->best_semi = above->best_semi;
		}
		vertex->ancestor = above->ancestor;
	}
	return &vertices[number];
}

/* Each gets its dominator, or else a vertex that has the same one. */
static void empty_bucket(struct solver *solver, uint32_t semi)
{
	for (uint32_t number = solver->vertices[semi].bucket, next; number; number = next) {
		const struct vertex *least = evaluate(solver, number, semi + 1);
		next = solver->vertices[number].dominator;
		solver->vertices[number].dominator = least->best_semi < semi ? least->best : semi;
	}
}

static void find_semidominators(struct solver *solver)
{
	const struct predecessor *predecessors = solver->predecessors.data;
	for (uint32_t number = solver->last; number > TOP; number--) {
		struct vertex *vertex = &solver->vertices[number];
		empty_bucket(solver, number);
		for (uint32_t at = vertex->predecessors; at; at = predecessors[at].next) {
			uint32_t semi =
				evaluate(solver, predecessors[at].from, number + 1)->best_semi;
			vertex->semi = MIN(vertex->semi, semi);
		}
		vertex->best = number;
		vertex->best_semi = vertex->semi;
		vertex->dominator = solver->vertices[vertex->semi].bucket;
		solver->vertices[vertex->semi].bucket = number;
	}
	empty_bucket(solver, TOP);
}

void lengauer_tarjan_solve(const struct graph *graph, const uint8_t *is_shared, size_t count,
			   object_id *parents)
{
	struct big_array numbers = {0}, vertices = {0}, stack = {0};
	struct solver solver = {
		.graph = graph,
		.is_shared = is_shared,
		.parents = parents,
		.numbers = big_array_zeroed(&numbers, graph->heap->count * sizeof(uint32_t)),
		.vertices = big_array_zeroed(&vertices, (TOP + 1 + count) * sizeof(struct vertex)),
		.last = TOP,
		.stack = big_array_reserve(&stack, count * sizeof(struct frame)),
	};
	solver.vertices[TOP].id = NO_OBJECT;
	for (object_id id = 0; id < graph->heap->count; id++)
		if (is_shared[id] && parents[id] == NO_OBJECT)
			number_from(&solver, id);
	find_semidominators(&solver);
	for (uint32_t number = TOP + 1; number <= solver.last; number++) {
		struct vertex *vertex = &solver.vertices[number];
		if (vertex->dominator != vertex->semi)
			vertex->dominator = solver.vertices[vertex->dominator].dominator;
		parents[vertex->id] = solver.vertices[vertex->dominator].id;
	}
	big_array_release(&numbers);
	big_array_release(&vertices);
	big_array_release(&stack);
	big_array_release(&solver.predecessors);
}
