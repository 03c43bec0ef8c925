/*
 * A narrow level is a sorted list of ids, and a wide one a bitmap. Each worker pushes to a list of
 * its own and, once that is full, to a bitmap. Advancing sorts the lists together, or ORs the
 * bitmaps.
 */
#include "base/frontier.h"

#include <string.h>

#include "base/address.h"
#include "base/big_array.h"
#include "base/bits.h"

enum {
	IDS_PER_TASK = 1 << 16, /* of all ids, in a wide level */
	IDS_PER_CALL = 1024,
	/* A level of fewer than one id in this many is cheaper to sort than to sweep for. */
	WIDE_SHARE = 512,
	FEW_IDS = 32,
	/* Up to this many workers have a bitmap each, and so need no locked instruction. */
	MAX_BITMAPS = 8,
};

/* What one worker has pushed: a list until that is full, and then bits. */
struct frontier_worker {
	_Alignas(CACHE_LINE) size_t count;
	uint32_t *ids;
	uint64_t *bits;
	bool shares_bits;
};

struct frontier {
	struct pool *pool;
	unsigned workers;
	uint32_t id_count;
	size_t word_count, narrow_limit;

	/* The next level. */
	struct big_array pushed;
	struct frontier_worker *per_worker;
	bool has_wide_push;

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
	frontier->workers = pool_workers(pool);
	frontier->per_worker = pool_alloc_per_worker(pool, sizeof(struct frontier_worker));
	return frontier;
}

void frontier_trim(struct frontier *frontier)
{
	big_array_release(&frontier->pushed);
	big_array_release(&frontier->bits);
}

void frontier_destroy(struct frontier *frontier)
{
	for (unsigned i = 0; i < frontier->workers; i++)
		g_free(frontier->per_worker[i].ids);
	g_aligned_free(frontier->per_worker);
	frontier_trim(frontier);
	g_free(frontier->ids);
	g_free(frontier->spare);
	g_free(frontier);
}

void frontier_reset(struct frontier *frontier, uint32_t id_count)
{
	size_t limit = MAX(id_count / WIDE_SHARE, FEW_IDS);
	frontier->id_count = id_count;
	frontier->narrow_limit = limit;
	frontier->is_wide = frontier->has_wide_push = false;
	frontier->count = 0;
	frontier->ids = g_renew(uint32_t, frontier->ids, limit);
	frontier->spare = g_renew(uint32_t, frontier->spare, limit);
	size_t words = frontier->word_count = align_up(id_count, 8 * CACHE_LINE) / 64;
	big_array_reserve(&frontier->bits, words * sizeof(uint64_t));
	uint64_t *pushed = big_array_zeroed(&frontier->pushed, MIN(frontier->workers, MAX_BITMAPS) *
								       words * sizeof(uint64_t));
	for (unsigned i = 0; i < frontier->workers; i++)
		frontier->per_worker[i] = (struct frontier_worker){
			.ids = g_renew(uint32_t, frontier->per_worker[i].ids, limit),
			.bits = pushed + i % MAX_BITMAPS * words,
			.shares_bits = frontier->workers > MAX_BITMAPS};
}

static inline void set_bit(const struct frontier_worker *local, uint32_t id)
{
	if (local->shares_bits)
		__atomic_fetch_or(&local->bits[id / 64], UINT64_C(1) << id % 64, __ATOMIC_RELAXED);
	else
		local->bits[id / 64] |= UINT64_C(1) << id % 64;
}

void frontier_push(struct frontier *frontier, unsigned worker, uint32_t id)
{
	struct frontier_worker *local = &frontier->per_worker[worker];
	if (local->count < frontier->narrow_limit)
		local->ids[local->count++] = id;
	else
		set_bit(local, id);
}

void frontier_push_all(struct frontier *frontier, unsigned worker, const uint32_t *ids,
		       size_t count)
{
	struct frontier_worker local = frontier->per_worker[worker];
	size_t i = 0;
	for (; i < count && local.count < frontier->narrow_limit; i++)
		local.ids[local.count++] = ids[i] & INT32_MAX;
	frontier->per_worker[worker].count = local.count;
	for (size_t k = i; k < count; k++)
		PREFETCH(&local.bits[(ids[k] & INT32_MAX) / 64]);
	for (; i < count; i++)
		set_bit(&local, ids[i] & INT32_MAX);
}

void frontier_push_level(struct frontier *frontier, const struct frontier *other)
{
	if (!other->is_wide)
		return frontier_push_all(frontier, 0, other->ids, other->count);
	const uint64_t *bits = other->bits.data;
	uint64_t *pushed = frontier->per_worker[0].bits;
	for (size_t word = 0, count = frontier->word_count; word < count; word++)
		pushed[word] |= bits[word];
	frontier->has_wide_push = true;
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

/* A radix sort, from the least significant byte up. */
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

/* Makes the workers' lists the current level: sorted, and without duplicates. */
static void gather_list(struct frontier *frontier)
{
	size_t count = 0;
	for (unsigned worker = 0; worker < frontier->workers; worker++) {
		struct frontier_worker *local = &frontier->per_worker[worker];
		for (; local->count; local->count--)
			frontier->ids[count++] = local->ids[local->count - 1];
	}
	frontier->count = count;
	if (count <= FEW_IDS)
		sort_few(frontier->ids, count);
	else
		sort_by_digits(frontier);
	frontier->count = count > 0;
	for (size_t i = 1; i < count; i++)
		if (frontier->ids[i] != frontier->ids[frontier->count - 1])
			frontier->ids[frontier->count++] = frontier->ids[i];
}

static size_t task_end(const struct frontier *frontier, size_t task)
{
	return MIN((task + 1) * IDS_PER_TASK, frontier->word_count * 64);
}

static void gather_bits(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct frontier *frontier = context;
	size_t first = task * IDS_PER_TASK / 64, count = task_end(frontier, task) / 64 - first;
	uint64_t *bits = memset((uint64_t *)frontier->bits.data + first, 0, count * sizeof(*bits));
	for (unsigned i = 0; i < MIN(frontier->workers, MAX_BITMAPS); i++) {
		uint64_t *pushed = frontier->per_worker[i].bits + first;
		for (size_t word = 0; word < count; word++)
			bits[word] |= pushed[word];
		memset(pushed, 0, count * sizeof(*pushed));
	}
}

bool frontier_advance(struct frontier *frontier)
{
	size_t count = 0;
	for (unsigned i = 0; i < frontier->workers; i++)
		count += frontier->per_worker[i].count;
	frontier->is_wide = count >= frontier->narrow_limit || frontier->has_wide_push;
	frontier->has_wide_push = false;
	if (!frontier->is_wide) {
		gather_list(frontier);
		return count > 0;
	}
	for (struct frontier_worker *local = frontier->per_worker;
	     local < frontier->per_worker + frontier->workers; local++)
		for (; local->count; local->count--)
			set_bit(local, local->ids[local->count - 1]);
	pool_run(frontier->pool, pool_tasks_for(frontier->id_count, IDS_PER_TASK), gather_bits,
		 frontier);
	return true;
}

/*
 * Lists the ids of the set bits, and returns their number. It writes eight at a time, even past the
 * last, since a branch per bit would mostly be mispredicted.
 */
static inline size_t list_bits(uint64_t word, uint32_t first, uint32_t *ids)
{
	size_t count = bits_count(word);
	for (; word; ids += 8) {
#pragma GCC unroll 8
		for (unsigned i = 0; i < 8; i++, word &= word - 1)
			ids[i] = first + __builtin_ctzll(word | UINT64_C(1) << 63);
	}
	return count;
}

static void visit_bits(void *context, unsigned worker, size_t task)
{
	struct frontier *frontier = context;
	const uint64_t *bits = frontier->bits.data;
	uint32_t ids[IDS_PER_CALL + 64];
	size_t count = 0, end = task_end(frontier, task);
	for (size_t id = task * IDS_PER_TASK; id < end; id += 64) {
		count += list_bits(bits[id / 64], id, ids + count);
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
