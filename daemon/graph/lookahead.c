#include "graph/lookahead.h"

#include <string.h>

enum {
	CELLS_PER_TASK = 1024,
	SCOUTS = 32,
	MAX_EDGES = 8, /* an object with more is no link of a list */
	MAX_STEPS = 4 << LOOKAHEAD_CELL_SHIFT,
	MAX_ROUTE = 2 * MAX_STEPS,
};

struct lookahead_route {
	uint32_t first;
	uint16_t count, worker;
};

/* Goes from a milestone along each of its fields in turn, and keeps to that field. */
struct scout {
	object_id milestone, before, at;
	struct edge_list list; /* of `at` */
	unsigned ordinal;      /* of the field, among the milestone's edges */
	unsigned word;         /* its bit in edges.words; 0 if those do not tell */
	unsigned steps, count;
	object_id met[MAX_ROUTE + MAX_EDGES];
};

struct lookahead_worker {
	_Alignas(CACHE_LINE) struct big_array ids;
	size_t count;
	struct scout scouts[SCOUTS];
};

struct scouting {
	struct lookahead *lookahead;
	const struct edges *edges;
	const uint8_t *reached;
	object_id count;
	size_t ids_per_worker;
};

/* Starts the scout from its milestone along that edge. False if the milestone has no such edge. */
static bool set_out(struct scout *scout, const struct edges *edges, unsigned ordinal)
{
	unsigned words = edges->words[scout->milestone];
	for (unsigned i = 0; i < ordinal; i++)
		words &= words - 1;
	scout->word = words & EDGE_WORDS_OTHER ? 0 : words & -words;
	scout->ordinal = ordinal;
	scout->before = scout->at = scout->milestone;
	scout->steps = 0;
	return ordinal < MIN(edges_of(edges, scout->milestone).count, MAX_EDGES);
}

/* NO_OBJECT where the list ends. */
static inline object_id find_next(const struct scout *scout, const struct edges *edges)
{
	unsigned words = edges->words[scout->at], ordinal = scout->ordinal;
	if (scout->word && !(words & EDGE_WORDS_OTHER))
		ordinal = words & scout->word ? bits_count(words & (scout->word - 1)) : MAX_EDGES;
	return ordinal < scout->list.count && scout->list.count <= MAX_EDGES
		       ? edge_target(scout->list.at[ordinal])
		       : NO_OBJECT;
}

/* False when its route is whole. */
static inline bool step(struct scout *scout, const struct edges *edges)
{
	object_id next = find_next(scout, edges);
	for (unsigned i = 0; i < MIN(scout->list.count, MAX_EDGES); i++) {
		object_id to = scout->met[scout->count] = edge_target(scout->list.at[i]);
		scout->count += to != scout->before;
	}
	if (scout->count >= MAX_ROUTE)
		return false;
	if (next == NO_OBJECT || lookahead_is_milestone(next) || ++scout->steps == MAX_STEPS)
		return set_out(scout, edges, scout->ordinal + 1);
	scout->before = scout->at;
	scout->at = next;
	edges_prefetch_start(edges, next);
	PREFETCH(&edges->words[next]);
	return true;
}

static void keep_route(const struct scouting *scouting, unsigned worker, const struct scout *scout)
{
	struct lookahead *lookahead = scouting->lookahead;
	struct lookahead_worker *local = &lookahead->per_worker[worker];
	if (local->count + scout->count > scouting->ids_per_worker)
		return;
	object_id *ids =
		big_array_reserve(&local->ids, (local->count + scout->count) * sizeof(*ids));
	memcpy(ids + local->count, scout->met, scout->count * sizeof(*ids));
	lookahead->routes[scout->milestone >> LOOKAHEAD_CELL_SHIFT] =
		(struct lookahead_route){local->count, scout->count, worker};
	local->count += scout->count;
}

static bool start_scout(const struct scouting *scouting, struct scout *scout, uint32_t cell)
{
	scout->milestone = lookahead_milestone(cell);
	scout->count = 0;
	return scout->milestone < scouting->count && !scouting->reached[scout->milestone] &&
	       set_out(scout, scouting->edges, 0);
}

static void scout_cells(void *context, unsigned worker, size_t task)
{
	const struct scouting *scouting = context;
	const struct edges edges = *scouting->edges;
	struct scout *scouts[SCOUTS]; /* the busy ones first */
	for (size_t i = 0; i < SCOUTS; i++)
		scouts[i] = &scouting->lookahead->per_worker[worker].scouts[i];
	size_t busy = 0, cell = task * CELLS_PER_TASK, end = cell + CELLS_PER_TASK;
	while (busy || cell < end) {
		while (busy < SCOUTS && cell < end)
			busy += start_scout(scouting, scouts[busy], cell++);
		for (size_t i = 0; i < busy; i++) {
			scouts[i]->list = edges_of(&edges, scouts[i]->at);
			PREFETCH(scouts[i]->list.at);
		}
		for (size_t i = busy; i-- > 0;) {
			struct scout *scout = scouts[i];
			if (step(scout, &edges))
				continue;
			keep_route(scouting, worker, scout);
			scouts[i] = scouts[--busy];
			scouts[busy] = scout;
		}
	}
}

void lookahead_build(struct lookahead *lookahead, struct pool *pool, const struct edges *edges,
		     const uint8_t *reached, object_id count, uint64_t max_bytes)
{
	size_t ids_per_worker = MIN(max_bytes / sizeof(object_id) / pool_workers(pool), UINT32_MAX);
	size_t cells = pool_tasks_for(count, 1 << LOOKAHEAD_CELL_SHIFT);
	*lookahead = (struct lookahead){
		g_new0(struct lookahead_route, cells),
		pool_alloc_per_worker(pool, sizeof(struct lookahead_worker)), pool_workers(pool)};
	pool_run(pool, pool_tasks_for(cells, CELLS_PER_TASK), scout_cells,
		 &(struct scouting){lookahead, edges, reached, count, ids_per_worker});
}

void lookahead_release(struct lookahead *lookahead)
{
	for (unsigned i = 0; i < lookahead->workers; i++)
		big_array_release(&lookahead->per_worker[i].ids);
	g_aligned_free(lookahead->per_worker);
	g_free(lookahead->routes);
	*lookahead = (struct lookahead){0};
}

void lookahead_load(const struct lookahead *lookahead, const struct edges *edges,
		    object_id milestone, const struct lookahead_table *tables)
{
	struct lookahead_route route = lookahead->routes[milestone >> LOOKAHEAD_CELL_SHIFT];
	if (!route.count)
		return;
	const object_id *ids =
		(object_id *)lookahead->per_worker[route.worker].ids.data + route.first;
	for (size_t i = 0; i < route.count; i++)
		edges_prefetch_start(edges, ids[i]);
	for (; tables->entries; tables++)
		for (size_t i = 0; i < route.count; i++)
			PREFETCH((const char *)tables->entries + ids[i] * tables->size);
	for (size_t i = 0; i < route.count; i++)
		PREFETCH(edges_of(edges, ids[i]).at);
}
