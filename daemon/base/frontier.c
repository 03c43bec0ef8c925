#include "base/frontier.h"

#include <string.h>

#include "base/address.h"
#include "base/big_array.h"

enum {
	IDS_PER_TASK = 1 << 16, /* of all ids, in a wide level */
	IDS_PER_CALL = 1024,
	/* A level of fewer than one id in this many is cheaper to sort than to sweep for. */
	WIDE_SHARE = 512,
	FEW_IDS = 32,
};

/* What one worker has pushed, for as long as that is little. */
struct lane {
	_Alignas(CACHE_LINE) size_t count; /* it goes on counting past the limit */
	uint32_t *ids;
};

struct frontier {
	struct pool *pool;
	uint32_t id_count;
	size_t narrow_limit;

	/* The next level. Bytes, unlike bits, can be set with no locked instruction. */
	struct big_array pushed;
	struct lane *lanes;

	/* The current level: a bit per id if it is wide, else a list. */
	bool is_wide;
	struct big_array bits;
	uint32_t *ids, *spare;
	size_t count;

	frontier_visitor *visit;
	void *context;
};

struct frontier *frontier_create(struct pool *pool)
{
	struct frontier *frontier = g_new0(struct frontier, 1);
	frontier->pool = pool;
	frontier->lanes = pool_alloc_lanes(pool, sizeof(struct lane));
	return frontier;
}

void frontier_destroy(struct frontier *frontier)
{
	for (unsigned i = 0; i < pool_workers(frontier->pool); i++)
		g_free(frontier->lanes[i].ids);
	g_aligned_free(frontier->lanes);
	big_array_release(&frontier->pushed);
	big_array_release(&frontier->bits);
	g_free(frontier->ids);
	g_free(frontier->spare);
	g_free(frontier);
}

void frontier_reset(struct frontier *frontier, uint32_t id_count)
{
	size_t limit = MAX(id_count / WIDE_SHARE, FEW_IDS);
	frontier->id_count = id_count;
	frontier->narrow_limit = limit;
	frontier->is_wide = false;
	frontier->count = 0;
	frontier->ids = g_renew(uint32_t, frontier->ids, limit);
	frontier->spare = g_renew(uint32_t, frontier->spare, limit);
	for (unsigned i = 0; i < pool_workers(frontier->pool); i++)
		frontier->lanes[i] =
			(struct lane){.ids = g_renew(uint32_t, frontier->lanes[i].ids, limit)};
	big_array_zeroed(&frontier->pushed, align_up(id_count, 64));
	big_array_reserve(&frontier->bits, align_up(id_count, 64) / 8);
}

void frontier_push(struct frontier *frontier, unsigned worker, uint32_t id)
{
	struct lane *lane = &frontier->lanes[worker];
	uint8_t *pushed = (uint8_t *)frontier->pushed.data + id;
	/* Once the level is sure to be wide, a blind store spares the wait for the cache line. */
	if (lane->count <= frontier->narrow_limit) {
		if (__atomic_load_n(pushed, __ATOMIC_RELAXED))
			return;
		if (lane->count < frontier->narrow_limit)
			lane->ids[lane->count] = id;
		lane->count++;
	}
	__atomic_store_n(pushed, 1, __ATOMIC_RELAXED);
}

static void sort_few(uint32_t *ids, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		uint32_t id = ids[i];
		size_t place = i;
		for (; place && ids[place - 1] > id; place--)
			ids[place] = ids[place - 1];
		ids[place] = id;
	}
}

static void sort_by_digits(struct frontier *frontier)
{
	for (unsigned shift = 0; shift < 32 && frontier->id_count >> shift; shift += 8) {
		uint32_t *from = frontier->ids, *to = frontier->spare;
		size_t places[256 + 1] = {0};
		for (size_t i = 0; i < frontier->count; i++)
			places[(from[i] >> shift & 0xff) + 1]++;
		for (size_t digit = 1; digit < 256; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < frontier->count; i++)
			to[places[from[i] >> shift & 0xff]++] = from[i];
		frontier->ids = to;
		frontier->spare = from;
	}
}

static void gather_list(struct frontier *frontier, unsigned workers)
{
	uint8_t *pushed = frontier->pushed.data;
	frontier->count = 0;
	for (const struct lane *lane = frontier->lanes; lane < frontier->lanes + workers; lane++) {
		for (size_t i = 0; i < lane->count; i++) {
			/* Two workers may have raced to push one id. */
			if (pushed[lane->ids[i]])
				frontier->ids[frontier->count++] = lane->ids[i];
			pushed[lane->ids[i]] = 0;
		}
	}
	if (frontier->count <= FEW_IDS)
		sort_few(frontier->ids, frontier->count);
	else
		sort_by_digits(frontier);
}

static size_t task_end(const struct frontier *frontier, size_t task)
{
	return MIN((task + 1) * IDS_PER_TASK, align_up(frontier->id_count, 64));
}

static void gather_bits(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct frontier *frontier = context;
	uint8_t *pushed = frontier->pushed.data, *bits = frontier->bits.data;
	size_t first = task * IDS_PER_TASK, end = task_end(frontier, task);
	/* The product moves the low bit of each of eight bytes into the top byte. */
	for (size_t id = first; id < end; id += 8)
		bits[id / 8] = load_u64(pushed + id) * UINT64_C(0x0102040810204080) >> 56;
	memset(pushed + first, 0, end - first);
}

bool frontier_advance(struct frontier *frontier)
{
	unsigned workers = pool_workers(frontier->pool);
	size_t count = 0;
	for (unsigned i = 0; i < workers; i++)
		count += frontier->lanes[i].count;
	frontier->is_wide = count > frontier->narrow_limit;
	if (frontier->is_wide)
		pool_run(frontier->pool, pool_tasks_for(frontier->id_count, IDS_PER_TASK),
			 gather_bits, frontier);
	else
		gather_list(frontier, workers);
	for (unsigned i = 0; i < workers; i++)
		frontier->lanes[i].count = 0;
	return count > 0;
}

static void visit_bits(void *context, unsigned worker, size_t task)
{
	struct frontier *frontier = context;
	const uint64_t *bits = frontier->bits.data;
	uint32_t ids[IDS_PER_CALL + 64];
	size_t count = 0, end = task_end(frontier, task);
	for (size_t id = task * IDS_PER_TASK; id < end; id += 64) {
		for (uint64_t word = bits[id / 64]; word; word &= word - 1)
			ids[count++] = id + __builtin_ctzll(word);
		if (count >= IDS_PER_CALL || (count && id + 64 == end)) {
			frontier->visit(frontier->context, worker, ids, count);
			count = 0;
		}
	}
}

static void visit_list(void *context, unsigned worker, size_t task)
{
	struct frontier *frontier = context;
	size_t first = task * IDS_PER_CALL;
	frontier->visit(frontier->context, worker, frontier->ids + first,
			MIN(frontier->count - first, IDS_PER_CALL));
}

void frontier_visit(struct frontier *frontier, frontier_visitor *visit, void *context)
{
	frontier->visit = visit;
	frontier->context = context;
	if (frontier->is_wide)
		pool_run(frontier->pool, pool_tasks_for(frontier->id_count, IDS_PER_TASK),
			 visit_bits, frontier);
	else
		pool_run(frontier->pool, pool_tasks_for(frontier->count, IDS_PER_CALL), visit_list,
			 frontier);
}
