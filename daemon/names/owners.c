#include "names/owners.h"

#include <inttypes.h>
#include <stdatomic.h>

/* An owned object's state has its tier in place of a rank. Higher ones choose first. */
enum tier {
	TIER_LOST = 1, /* the owner is itself unreachable */
	TIER_DATA,     /* the field is not known to be a pointer, and may hold a stale one */
	TIER_NOBODY,   /* a root with no type: no owner is better than a doubtful one */
	TIER_STACK,    /* a local variable, which mostly just looks at what others own */
	TIER_FIELD,
};

/* In place of a revision. */
enum distance {
	DIRECT,
	OFFERED, /* in this level, where a better owner may still come */
	UNDER,
};

struct owning {
	struct spread *spread;
	GArray **held; /* per worker, by shape: how many pointers lead from it to unnamed objects */
	uint32_t *order; /* by shape: the owner that holds the most comes first */
	enum tier tier;
	atomic_uint tiers_used; /* a bit for each */
};

bool owners_is_direct(uint32_t state)
{
	return state_revision(state) == DIRECT;
}

static const struct shape *owner_named(struct catalog *catalog, const char *owner, const char *path)
{
	return shape_intern(
		catalog,
		(struct shape){SHAPE_OWNED, .owner = catalog_text(catalog, "%s%s", owner, path)});
}

static const void *ask_field(struct catalog *catalog, const void *layout, uint64_t slot)
{
	return owner_named(catalog, ((const struct layout *)layout)->owner ?: "(anonymous)",
			   ((const struct slot *)slot)->path);
}

static const void *ask_offset(struct catalog *catalog, const void *about, uint64_t offset)
{
	const struct shape *shape = about;
	char path[32] = "[]";
	if (!shape_is_array(shape))
		g_snprintf(path, sizeof(path), "+%" PRIu64, offset);
	return owner_named(catalog, shape->key ?: shape->type->name, path);
}

static void offer(struct owning *owning, struct spread_lane *lane, object_id id,
		  const struct shape *owner, enum tier tier)
{
	if (!owner)
		return;
	GArray *held = owning->held[lane->worker];
	if (owner->id >= held->len)
		g_array_set_size(held, owner->id + 1);
	g_array_index(held, uint64_t, owner->id)++;
	if (!(atomic_load_explicit(&owning->tiers_used, memory_order_relaxed) >> tier & 1))
		owning->tiers_used |= 1u << tier;

	struct claim claim = {id, state_make(owner->id, STATUS_OWNED, (enum rank)tier, DIRECT), 0};
	uint32_t *place = &owning->spread->states[id];
	uint32_t state = __atomic_load_n(place, __ATOMIC_RELAXED);
	while ((enum tier)state_rank(state) < tier)
		if (__atomic_compare_exchange_n(place, &state, claim.state, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return;
	if ((enum tier)state_rank(state) == tier && state != claim.state)
		g_array_append_val(lane->set_aside, claim);
}

static void offer_slot(struct owning *owning, struct spread_lane *lane, object_id id,
		       const struct layout *layout, const struct slot *slot, enum tier tier)
{
	if (slot)
		offer(owning, lane, id,
		      catalog_ask(lane->catalog, lane->worker, ask_field, layout, (uintptr_t)slot),
		      slot->kind == SLOT_DATA ? MIN(tier, TIER_DATA) : tier);
}

struct holder {
	struct owning *owning;
	struct spread_lane *lane;
	struct subject subject;
	const struct shape *shape;
};

static bool offer_edge(void *context, target_addr place, edge to)
{
	enum {
		FURTHEST_FIELD = 1 << 14
	};
	struct holder *holder = context;
	struct spread_lane *lane = holder->lane;
	const struct layout *layout = holder->shape->layout;
	uint64_t offset = place - holder->subject.address;
	enum tier tier = lane->spread->graph->reached[holder->subject.id] ? TIER_FIELD : TIER_LOST;
	if (!spread_is_unnamed(lane->spread, edge_target(to)))
		return true;
	if (layout->is_defined)
		offer_slot(holder->owning, lane, edge_target(to), layout,
			   subject_locate_in(&holder->subject, holder->shape, layout, offset),
			   tier);
	else if (offset < FURTHEST_FIELD || shape_is_array(holder->shape))
		offer(holder->owning, lane, edge_target(to),
		      catalog_ask(lane->catalog, lane->worker, ask_offset, holder->shape,
				  shape_is_array(holder->shape) ? 0 : offset),
		      MIN(tier, TIER_DATA));
	return true;
}

static void offer_fields(struct owning *owning, struct spread_lane *lane, object_id id)
{
	struct spread *spread = owning->spread;
	const struct shape *shape = spread_is_unnamed(spread, id)
					    ? NULL
					    : spread_typed_shape(spread, spread->states[id]);
	/* What a buffer of numbers or text seems to point to is mostly left over from before. */
	if (!shape || shape->type->kind == TYPE_SCALAR)
		return;
	struct holder holder = {owning, lane, spread_subject(spread, id, shape), shape};
	if (holder.subject.words & EDGE_WORDS_OTHER)
		return edges_visit(spread->graph->heap, id, offer_edge, &holder);
	const edge *to = holder.subject.edges;
	for (unsigned words = holder.subject.words; words; words &= words - 1)
		offer_edge(&holder,
			   holder.subject.address + (uint64_t)__builtin_ctz(words) * TARGET_WORD,
			   *to++);
}

static void offer_batch(void *context, unsigned worker, size_t batch)
{
	struct owning *owning = context;
	struct spread *spread = owning->spread;
	const struct edges *edges = &spread->graph->edges;
	object_id id = batch * EDGES_BATCH;
	size_t count = MIN(spread->graph->heap->count - id, EDGES_BATCH);
	const uint32_t *starts = &edges->starts[id + batch];
	const edge *to = edges->batches[batch];
	const bool *has_unnamed = spread->has_unnamed;
	for (uint32_t at = 0, end = starts[count], object = 0; at < end; at++) {
		if (G_LIKELY(!has_unnamed[edge_target(to[at]) >> SPREAD_REGION_SHIFT]) ||
		    !spread_is_unnamed(spread, edge_target(to[at])))
			continue;
		while (starts[object + 1] <= at)
			object++;
		offer_fields(owning, &spread->lanes[worker], id + object);
		at = starts[object + 1] - 1;
	}
}

static void offer_roots(struct owning *owning, const struct variables *variables)
{
	struct spread *spread = owning->spread;
	const struct roots *roots = &spread->graph->roots;
	for (const struct root *root = roots->at; root < roots->at + roots->count; root++) {
		object_id id = edge_target(root->to);
		struct variable_place place;
		if (spread_is_unnamed(spread, id) && variables_locate(variables, root, &place))
			offer_slot(owning, &spread->lanes[0], id, place.layout, place.slot,
				   place.function ? TIER_STACK : TIER_FIELD);
	}
}

struct holding {
	const struct shape *owner;
	uint64_t count;
};

static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;
	return (a->count < b->count) - (a->count > b->count) ?: shape_compare(a->owner, b->owner);
}

/* So that a table's field is preferred to a pointer that happens to be at one of its items. */
static void order_owners(struct owning *owning)
{
	const struct catalog *catalog = owning->spread->catalog;
	g_autoptr(GArray) holdings = g_array_new(FALSE, FALSE, sizeof(struct holding));
	for (uint32_t id = 1; id < catalog->shape_count; id++) {
		struct holding holding = {catalog->shapes[id], 0};
		for (unsigned i = 0; i < catalog->workers && holding.owner->form == SHAPE_OWNED;
		     i++)
			if (id < owning->held[i]->len)
				holding.count += g_array_index(owning->held[i], uint64_t, id);
		if (holding.count)
			g_array_append_val(holdings, holding);
	}
	g_array_sort(holdings, compare_holdings);
	owning->order = g_new0(uint32_t, catalog->shape_count);
	for (guint i = 0; i < holdings->len; i++)
		owning->order[g_array_index(holdings, struct holding, i).owner->id] = i;
}

static bool comes_before(const struct owning *owning, uint32_t state, uint32_t other)
{
	return state_rank(state) == state_rank(other) &&
	       owning->order[state_shape(state)] < owning->order[state_shape(other)];
}

static void settle_offers(struct owning *owning)
{
	struct spread *spread = owning->spread;
	for (unsigned worker = 0; worker < spread->catalog->workers; worker++) {
		GArray *offers = spread->lanes[worker].set_aside;
		for (guint i = 0; i < offers->len; i++) {
			const struct claim *claim = &g_array_index(offers, struct claim, i);
			if (comes_before(owning, claim->state, spread->states[claim->id]))
				spread->states[claim->id] = claim->state;
		}
		g_array_set_size(offers, 0);
	}
}

static void clear_state(void *context G_GNUC_UNUSED, struct spread_lane *lane, object_id id)
{
	lane->spread->states[id] = 0;
}

static void push_direct(void *context, struct spread_lane *lane, object_id id)
{
	const struct owning *owning = context;
	struct spread *spread = lane->spread;
	if ((enum tier)state_rank(spread->states[id]) == owning->tier &&
	    spread->graph->edges.words[id])
		frontier_push(spread->frontier, lane->worker, id);
}

static void close_offers(void *context, unsigned worker G_GNUC_UNUSED, const uint32_t *ids,
			 size_t count)
{
	const struct owning *owning = context;
	for (size_t i = 0; i < count; i++) {
		uint32_t *state = &owning->spread->states[ids[i]];
		if (state_revision(*state) == OFFERED)
			*state = state_make(state_shape(*state), STATUS_OWNED, state_rank(*state),
					    UNDER);
	}
}

static void offer_under(const struct owning *owning, unsigned worker, object_id id,
			uint32_t offered)
{
	uint32_t *place = &owning->spread->states[id];
	uint32_t state = __atomic_load_n(place, __ATOMIC_RELAXED);
	while (state_rank(state) < state_rank(offered) ||
	       (state_revision(state) == OFFERED && comes_before(owning, offered, state)))
		if (__atomic_compare_exchange_n(place, &state, offered, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return frontier_push(owning->spread->frontier, worker, id);
}

static void push_unowned(const struct owning *owning, const struct variables *variables)
{
	struct spread *spread = owning->spread;
	const struct roots *roots = &spread->graph->roots;
	for (const struct root *root = roots->at; root < roots->at + roots->count; root++) {
		enum root_kind kind = roots_area(roots, root)->kind;
		struct variable_place place;
		/* In frames with debug information, what is in no variable is stale. */
		bool is_stale = (kind == ROOT_STACK || kind == ROOT_REGISTER) &&
				spread->catalog->modules->len;
		if (!is_stale && spread_is_unnamed(spread, edge_target(root->to)) &&
		    !variables_locate(variables, root, &place))
			offer_under(owning, 0, edge_target(root->to),
				    state_make(0, STATUS_OWNED, (enum rank)TIER_NOBODY, OFFERED));
	}
}

static void descend(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	enum {
		AHEAD = 8
	};
	const struct owning *owning = context;
	const struct spread *spread = owning->spread;
	const struct edges *edges = &spread->graph->edges;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * (size_t)AHEAD < count)
			__builtin_prefetch(edges_of(edges, ids[i + 2 * (size_t)AHEAD]).at);
		struct edge_list soon =
			i + AHEAD < count ? edges_of(edges, ids[i + AHEAD]) : (struct edge_list){0};
		for (uint32_t k = 0; k < MIN(soon.count, AHEAD); k++)
			__builtin_prefetch(&spread->states[edge_target(soon.at[k])], 1);

		uint32_t state = __atomic_load_n(&spread->states[ids[i]], __ATOMIC_RELAXED);
		uint32_t offered =
			state_make(state_shape(state), STATUS_OWNED, state_rank(state), OFFERED);
		struct edge_list list = edges_of(edges, ids[i]);
		for (uint32_t k = 0; k < list.count; k++)
			if (spread_is_unnamed(spread, edge_target(list.at[k])))
				offer_under(owning, worker, edge_target(list.at[k]), offered);
	}
}

void owners_assign(struct spread *spread, const struct variables *variables)
{
	struct owning owning = {spread, .held = g_new(GArray *, spread->catalog->workers)};
	for (unsigned i = 0; i < spread->catalog->workers; i++)
		owning.held[i] = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	spread_each_unnamed(spread, clear_state, NULL);
	if (spread->catalog->shape_count > 1)
		pool_run(spread->pool, pool_tasks_for(spread->graph->heap->count, EDGES_BATCH),
			 offer_batch, &owning);
	offer_roots(&owning, variables);
	order_owners(&owning);
	settle_offers(&owning);
	for (owning.tier = TIER_FIELD; owning.tier >= TIER_LOST; owning.tier--) {
		if (owning.tier == TIER_NOBODY && owning.tiers_used >> TIER_DATA & 1)
			push_unowned(&owning, variables);
		else if (owning.tiers_used >> owning.tier & 1)
			spread_each_unnamed(spread, push_direct, &owning);
		while (frontier_advance(spread->frontier)) {
			frontier_visit(spread->frontier, close_offers, &owning);
			frontier_visit(spread->frontier, descend, &owning);
		}
	}
	for (unsigned i = 0; i < spread->catalog->workers; i++)
		g_array_unref(owning.held[i]);
	g_free(owning.held);
	g_free(owning.order);
}
