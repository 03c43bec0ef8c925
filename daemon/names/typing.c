#include "names/typing.h"

#include <string.h>

#define IS_RING (UINT32_C(1) << 31)

enum {
	IDS_PER_TASK = 1 << NAMES_REGION_SHIFT,
	/* The states of fewer objects stay in the cache, where channels gain nothing. */
	MANY_OBJECTS = 1 << 17,
};

struct typing *typing_create(struct pool *pool)
{
	struct typing *typing = g_new0(struct typing, 1);
	typing->pool = pool;
	typing->frontier = frontier_create(pool);
	for (unsigned i = 0; i < TYPING_CHANNELS; i++)
		typing->channels[i] = frontier_create(pool);
	typing->per_worker = pool_alloc_per_worker(pool, sizeof(struct typing_worker));
	for (unsigned i = 0; i < pool_workers(pool); i++)
		typing->per_worker[i] = (struct typing_worker){
			.typing = typing,
			.worker = i,
			.set_aside = ARRAY_OF(struct claim),
			.large = ARRAY_OF(object_id),
			.sightings = ARRAY_OF(struct sighting),
		};
	typing->rings = ARRAY_OF(struct elements);
	typing->mappings = ranges_create();
	pthread_mutex_init(&typing->rings_lock, NULL);
	return typing;
}

void typing_destroy(struct typing *typing)
{
	for (unsigned i = 0; i < pool_workers(typing->pool); i++) {
		g_array_unref(typing->per_worker[i].set_aside);
		g_array_unref(typing->per_worker[i].large);
		g_array_unref(typing->per_worker[i].sightings);
	}
	g_aligned_free(typing->per_worker);
	frontier_destroy(typing->frontier);
	for (unsigned i = 0; i < TYPING_CHANNELS; i++)
		frontier_destroy(typing->channels[i]);
	g_array_unref(typing->rings);
	g_array_unref(typing->mappings);
	pthread_mutex_destroy(&typing->rings_lock);
	big_array_release(&typing->state_memory);
	big_array_release(&typing->used_memory);
	big_array_release(&typing->unnamed_memory);
	g_free(typing->has_unnamed);
	g_free(typing);
}

void typing_resize(struct typing *typing)
{
	size_t count = align_up(typing->graph->heap->count, 64);
	typing->is_listed = false;
	typing->states = big_array_scattered(&typing->state_memory, count * sizeof(uint32_t));
	typing->used = big_array_reserve(&typing->used_memory, count * sizeof(uint32_t));
	typing->unnamed = big_array_reserve(&typing->unnamed_memory, count / 8);
	typing->has_unnamed = g_renew(bool, typing->has_unnamed, count / IDS_PER_TASK + 1);
}

void typing_reset(struct typing *typing, struct catalog *catalog, const struct graph *graph)
{
	typing->catalog = catalog;
	typing->graph = graph;
	typing->is_guessing = false;
	typing_resize(typing);
	g_array_set_size(typing->rings, 0);
	frontier_reset(typing->frontier, graph->heap->count);
	typing->has_channels = graph->heap->count >= MANY_OBJECTS;
	for (unsigned i = 0; i < TYPING_CHANNELS && typing->has_channels; i++)
		frontier_reset(typing->channels[i], graph->heap->count);
	for (unsigned i = 0; i < pool_workers(typing->pool); i++)
		typing->per_worker[i].catalog = catalog;
}

void typing_trim(struct typing *typing)
{
	frontier_trim(typing->frontier);
	for (unsigned i = 0; i < TYPING_CHANNELS; i++)
		frontier_trim(typing->channels[i]);
	big_array_release(&typing->unnamed_memory);
}

uint32_t typing_pack_elements(struct typing *typing, struct elements used)
{
	if (!used.first || !used.count)
		return MIN(used.count, IS_RING - 1);
	pthread_mutex_lock(&typing->rings_lock);
	uint32_t packed = IS_RING | typing->rings->len;
	g_array_append_val(typing->rings, used);
	pthread_mutex_unlock(&typing->rings_lock);
	return packed;
}

struct elements typing_unpack_elements(struct typing *typing, uint32_t packed)
{
	if (!(packed & IS_RING))
		return (struct elements){.count = packed};
	pthread_mutex_lock(&typing->rings_lock);
	struct elements used = g_array_index(typing->rings, struct elements, packed & ~IS_RING);
	pthread_mutex_unlock(&typing->rings_lock);
	return used;
}

struct node typing_node(struct typing *typing, object_id id, const struct shape *shape)
{
	struct node node = node_of(typing->graph, id);
	if (typing_has_elements(shape))
		node.instance.used = typing_unpack_elements(
			typing, __atomic_load_n(&typing->used[id], __ATOMIC_RELAXED));
	return node;
}

static void list_unnamed(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct typing *typing = context;
	size_t end = MIN((task + 1) * IDS_PER_TASK, typing->graph->heap->count);
	uint64_t any = 0;
	uint32_t last_named = state_make(0, STATUS_SETTLED, BY_RUNTIME, 0);
	for (size_t first = task * IDS_PER_TASK; first < end; first += 64) {
		uint64_t bits = 0;
		for (size_t id = first; id < MIN(first + 64, end); id++) {
			uint32_t state = typing->states[id];
			if (state == last_named)
				continue;
			if (state_evidence(state) == BY_RUNTIME ||
			    typing_typed_shape(typing, state))
				last_named = state;
			else
				bits |= UINT64_C(1) << id % 64;
		}
		any |= typing->unnamed[first / 64] = bits;
	}
	typing->has_unnamed[task] = any != 0;
}

static void update_unnamed(struct typing *typing)
{
	if (!typing->is_listed)
		pool_run(typing->pool, pool_tasks_for(typing->graph->heap->count, IDS_PER_TASK),
			 list_unnamed, typing);
	typing->is_listed = true;
}

struct sweep {
	struct typing *typing;
	enum unnamed which;
	typing_visitor *visit;
	void *context;
};

/* A bit for each of the objects from `first` to before `end`, which are at most 64. */
static uint64_t gather_reached(const uint8_t *reached, size_t first, size_t end)
{
	uint8_t bytes[64] = {0};
	const uint8_t *from =
		end - first == 64 ? reached + first : memcpy(bytes, reached + first, end - first);
	uint64_t bits = 0;
	/* The product has the low bits of eight bytes in its top one. */
	for (unsigned at = 0; at < 64; at += 8)
		bits |= (load_u64(from + at) & UINT64_C(0x0101010101010101)) *
				UINT64_C(0x0102040810204080) >>
			56 << at;
	return bits;
}

static void sweep_unnamed(void *context, unsigned worker, size_t task)
{
	const struct sweep *sweep = context;
	struct typing *typing = sweep->typing;
	size_t end = MIN((task + 1) * IDS_PER_TASK, typing->graph->heap->count);
	for (size_t first = task * IDS_PER_TASK; first < end; first += 64) {
		uint64_t bits = typing->unnamed[first / 64];
		if (bits && sweep->which != UNNAMED_ALL) {
			uint64_t reached =
				gather_reached(typing->graph->reached, first, MIN(first + 64, end));
			bits &= sweep->which == UNNAMED_REACHED ? reached : ~reached;
		}
		for (; bits; bits &= bits - 1)
			sweep->visit(sweep->context, &typing->per_worker[worker],
				     first + __builtin_ctzll(bits));
	}
}

void typing_each_unnamed(struct typing *typing, enum unnamed which, typing_visitor *visit,
			 void *context)
{
	struct sweep sweep = {typing, which, visit, context};
	update_unnamed(typing);
	pool_run(typing->pool, pool_tasks_for(typing->graph->heap->count, IDS_PER_TASK),
		 sweep_unnamed, &sweep);
}
