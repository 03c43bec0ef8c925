#include "holders/tally.h"

struct tally_row {
	struct amount by_evidence[EVIDENCE_COUNT];
};

static void tally_batch(void *context, unsigned worker, size_t batch)
{
	const struct tally *tally = context;
	const struct forest *forest = tally->forest;
	const struct heap *heap = forest->graph->heap;
	struct tally_row *rows = tally->rows[worker];
	object_id end = MIN((batch + 1) * EDGES_BATCH, heap->count);
	for (object_id id = batch * EDGES_BATCH; id < end; id++) {
		if ((tally->selected && !tally->selected[id]) || !graph_counts(forest->graph, id))
			continue;
		enum evidence evidence = names_of(forest->names, id)->evidence;
		amount_add(&rows[forest_trail(forest, id)].by_evidence[evidence],
			   (struct amount){heap_size(heap, id), 1});
	}
}

struct tally *tally_create(const struct forest *forest, struct pool *pool, const uint8_t *selected)
{
	struct tally *tally = g_new(struct tally, 1);
	*tally = (struct tally){forest, selected, pool_workers(pool),
				g_new(struct tally_row *, pool_workers(pool))};
	for (unsigned i = 0; i < tally->workers; i++)
		tally->rows[i] = g_new0(struct tally_row, trails_end(forest->trails));
	pool_run(pool, pool_tasks_for(forest->graph->heap->count, EDGES_BATCH), tally_batch, tally);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	for (unsigned i = 0; i < tally->workers; i++)
		g_free(tally->rows[i]);
	g_free(tally->rows);
	g_free(tally);
}

struct amount tally_at(const struct tally *tally, trail_id trail, enum evidence evidence)
{
	struct amount sum = {0};
	for (unsigned i = 0; i < tally->workers; i++)
		amount_add(&sum, tally->rows[i][trail].by_evidence[evidence]);
	return sum;
}
