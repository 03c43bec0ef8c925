#include "names/owners.h"

#include <inttypes.h>
#include <stdatomic.h>

/* How likely a pointer is to be what keeps its target alive. Higher ones choose first. */
enum owner_trust {
	OWNER_LOST = 1, /* the owner is itself unreachable */
	OWNER_DATA,     /* the field is not known to be a pointer, and may hold a stale one */
	OWNER_NOBODY,   /* a root with no type: no owner is better than a doubtful one */
	OWNER_STACK,    /* a local variable, which mostly just looks at what others own */
	OWNER_FIELD,
};

enum distance {
	DIRECT,
	OFFERED, /* in this level, where a better owner may still come */
	UNDER,
};

/* A claim_state with STATUS_OWNED, whose evidence is a trust and whose revision is a distance. */
typedef uint32_t owner_state;

static owner_state owner_make(uint32_t owner, enum owner_trust trust, enum distance distance)
{
	return state_make(owner, STATUS_OWNED, (enum claim_evidence)trust, distance);
}

static enum owner_trust trust_of(owner_state state)
{
	return (enum owner_trust)state_evidence(state);
}

struct owning {
	struct typing *typing;
	GArray **held; /* per worker, by shape: how many pointers lead from it to unnamed objects */
	uint32_t *order; /* by shape: the owner that holds the most comes first */
	enum owner_trust trust;
	atomic_uint trusts_used; /* a bit for each */
};

bool owners_is_direct(owner_state state)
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

static void offer(struct owning *owning, struct typing_worker *local, object_id id,
		  const struct shape *owner, enum owner_trust trust)
{
	if (!owner)
		return;
	GArray *held = owning->held[local->worker];
	if (owner->id >= held->len)
		g_array_set_size(held, owner->id + 1);
	g_array_index(held, uint64_t, owner->id)++;
	if (!(atomic_load_explicit(&owning->trusts_used, memory_order_relaxed) >> trust & 1))
		owning->trusts_used |= 1u << trust;

	struct claim claim = {id, owner_make(owner->id, trust, DIRECT), 0};
	uint32_t *place = &owning->typing->states[id];
	owner_state state = __atomic_load_n(place, __ATOMIC_RELAXED);
	while (trust_of(state) < trust)
		if (__atomic_compare_exchange_n(place, &state, claim.state, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return;
	if (trust_of(state) == trust && state != claim.state)
		g_array_append_val(local->set_aside, claim);
}

static void offer_slot(struct owning *owning, struct typing_worker *local, object_id id,
		       const struct layout *layout, const struct slot *slot, enum owner_trust trust)
{
	if (slot)
		offer(owning, local, id,
		      catalog_ask(local->catalog, local->worker, ask_field, layout,
				  (uintptr_t)slot),
		      slot->kind == SLOT_DATA ? MIN(trust, OWNER_DATA) : trust);
}

struct holder {
	struct owning *owning;
	struct typing_worker *local;
	struct node node;
	const struct shape *shape;
};

static bool offer_edge(void *context, target_addr place, edge to)
{
	enum {
		FURTHEST_FIELD = 1 << 14
	};
	struct holder *holder = context;
	struct typing_worker *local = holder->local;
	const struct layout *layout = holder->shape->layout;
	uint64_t offset = place - holder->node.instance.address;
	enum owner_trust trust =
		local->typing->graph->reached[holder->node.id] ? OWNER_FIELD : OWNER_LOST;
	if (!typing_is_unnamed(local->typing, edge_target(to)))
		return true;
	if (layout->is_defined)
		offer_slot(
			holder->owning, local, edge_target(to), layout,
			instance_locate_in(&holder->node.instance, holder->shape, layout, offset),
			trust);
	else if (offset < FURTHEST_FIELD || shape_is_array(holder->shape))
		offer(holder->owning, local, edge_target(to),
		      catalog_ask(local->catalog, local->worker, ask_offset, holder->shape,
				  shape_is_array(holder->shape) ? 0 : offset),
		      MIN(trust, OWNER_DATA));
	return true;
}

static void offer_fields(struct owning *owning, struct typing_worker *local, object_id id)
{
	struct typing *typing = owning->typing;
	const struct shape *shape = typing_is_unnamed(typing, id)
					    ? NULL
					    : typing_typed_shape(typing, typing->states[id]);
	/* What a buffer of numbers or text seems to point to is mostly left over from before. */
	if (!shape || shape->type->kind == TYPE_SCALAR)
		return;
	struct holder holder = {owning, local, typing_node(typing, id, shape), shape};
	if (holder.node.words & EDGE_WORDS_OTHER)
		return edges_visit(typing->graph->heap, id, offer_edge, &holder);
	const edge *to = holder.node.edges;
	for (unsigned words = holder.node.words; words; words &= words - 1)
		offer_edge(&holder,
			   holder.node.instance.address +
				   (uint64_t)__builtin_ctz(words) * TARGET_WORD,
			   *to++);
}

static void offer_batch(void *context, unsigned worker, size_t batch)
{
	struct owning *owning = context;
	struct typing *typing = owning->typing;
	const struct edges *edges = &typing->graph->edges;
	object_id id = batch * EDGES_BATCH;
	size_t count = MIN(typing->graph->heap->count - id, EDGES_BATCH);
	const uint32_t *starts = &edges->starts[id + batch];
	const edge *to = edges->batches[batch];
	const bool *has_unnamed = typing->has_unnamed;
	for (uint32_t at = 0, end = starts[count], object = 0; at < end; at++) {
		if (G_LIKELY(!has_unnamed[edge_target(to[at]) >> TYPING_REGION_SHIFT]) ||
		    !typing_is_unnamed(typing, edge_target(to[at])))
			continue;
		while (starts[object + 1] <= at)
			object++;
		offer_fields(owning, &typing->per_worker[worker], id + object);
		at = starts[object + 1] - 1;
	}
}

static void offer_roots(struct owning *owning, const struct variables *variables)
{
	struct typing *typing = owning->typing;
	const struct roots *roots = &typing->graph->roots;
	for (const struct root *root = roots->at; root < roots->at + roots->count; root++) {
		object_id id = edge_target(root->to);
		struct variable_place place;
		if (typing_is_unnamed(typing, id) && variables_locate(variables, root, &place))
			offer_slot(owning, &typing->per_worker[0], id, place.layout, place.slot,
				   place.function ? OWNER_STACK : OWNER_FIELD);
	}
}

struct holding {
	const struct shape *owner;
	uint64_t count;
};

static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;
	return ORDER(b->count, a->count) ?: shape_compare(a->owner, b->owner);
}

/* So that a table's field is preferred to a pointer that happens to be at one of its items. */
static void order_owners(struct owning *owning)
{
	const struct catalog *catalog = owning->typing->catalog;
	g_autoptr(GArray) holdings = ARRAY_OF(struct holding);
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

static bool comes_before(const struct owning *owning, owner_state state, uint32_t other)
{
	return trust_of(state) == trust_of(other) &&
	       owning->order[state_shape(state)] < owning->order[state_shape(other)];
}

static void settle_offers(struct owning *owning)
{
	struct typing *typing = owning->typing;
	for (unsigned worker = 0; worker < typing->catalog->workers; worker++) {
		GArray *offers = typing->per_worker[worker].set_aside;
		FOR_EACH_IN (const struct claim, claim, offers)
			if (comes_before(owning, claim->state, typing->states[claim->id]))
				typing->states[claim->id] = claim->state;
		g_array_set_size(offers, 0);
	}
}

static void clear_state(void *context G_GNUC_UNUSED, struct typing_worker *local, object_id id)
{
	local->typing->states[id] = 0;
}

static void push_direct(void *context, struct typing_worker *local, object_id id)
{
	const struct owning *owning = context;
	struct typing *typing = local->typing;
	if (trust_of(typing->states[id]) == owning->trust && typing->graph->edges.words[id])
		frontier_push(typing->frontier, local->worker, id);
}

static void close_offers(void *context, unsigned worker G_GNUC_UNUSED, const uint32_t *ids,
			 size_t count)
{
	const struct owning *owning = context;
	for (size_t i = 0; i < count; i++) {
		uint32_t *state = &owning->typing->states[ids[i]];
		if (state_revision(*state) == OFFERED)
			*state = owner_make(state_shape(*state), trust_of(*state), UNDER);
	}
}

static void offer_under(const struct owning *owning, unsigned worker, object_id id,
			owner_state offered)
{
	uint32_t *place = &owning->typing->states[id];
	owner_state state = __atomic_load_n(place, __ATOMIC_RELAXED);
	while (trust_of(state) < trust_of(offered) ||
	       (state_revision(state) == OFFERED && comes_before(owning, offered, state)))
		if (__atomic_compare_exchange_n(place, &state, offered, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return frontier_push(owning->typing->frontier, worker, id);
}

static void push_unowned(const struct owning *owning, const struct variables *variables)
{
	struct typing *typing = owning->typing;
	const struct roots *roots = &typing->graph->roots;
	for (const struct root *root = roots->at; root < roots->at + roots->count; root++) {
		enum root_kind kind = roots_area(roots, root)->kind;
		struct variable_place place;
		/* In frames with debug information, what is in no variable is stale. */
		bool is_stale = (kind == ROOT_STACK || kind == ROOT_REGISTER) &&
				typing->catalog->modules->len;
		if (!is_stale && typing_is_unnamed(typing, edge_target(root->to)) &&
		    !variables_locate(variables, root, &place))
			offer_under(owning, 0, edge_target(root->to),
				    owner_make(0, OWNER_NOBODY, OFFERED));
	}
}

static void descend(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	enum {
		AHEAD = 8
	};
	const struct owning *owning = context;
	const struct typing *typing = owning->typing;
	const struct edges *edges = &typing->graph->edges;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * (size_t)AHEAD < count)
			__builtin_prefetch(edges_of(edges, ids[i + 2 * (size_t)AHEAD]).at);
		struct edge_list soon =
			i + AHEAD < count ? edges_of(edges, ids[i + AHEAD]) : (struct edge_list){0};
		for (uint32_t k = 0; k < MIN(soon.count, AHEAD); k++)
			__builtin_prefetch(&typing->states[edge_target(soon.at[k])], 1);

		owner_state state = __atomic_load_n(&typing->states[ids[i]], __ATOMIC_RELAXED);
		owner_state offered = owner_make(state_shape(state), trust_of(state), OFFERED);
		struct edge_list list = edges_of(edges, ids[i]);
		for (uint32_t k = 0; k < list.count; k++)
			if (typing_is_unnamed(typing, edge_target(list.at[k])))
				offer_under(owning, worker, edge_target(list.at[k]), offered);
	}
}

void owners_assign(struct typing *typing, const struct variables *variables)
{
	struct owning owning = {typing, .held = g_new(GArray *, typing->catalog->workers)};
	for (unsigned i = 0; i < typing->catalog->workers; i++)
		owning.held[i] = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	typing_each_unnamed(typing, clear_state, NULL);
	if (typing->catalog->shape_count > 1)
		pool_run(typing->pool, pool_tasks_for(typing->graph->heap->count, EDGES_BATCH),
			 offer_batch, &owning);
	offer_roots(&owning, variables);
	order_owners(&owning);
	settle_offers(&owning);
	for (owning.trust = OWNER_FIELD; owning.trust >= OWNER_LOST; owning.trust--) {
		if (owning.trust == OWNER_NOBODY && owning.trusts_used >> OWNER_DATA & 1)
			push_unowned(&owning, variables);
		else if (owning.trusts_used >> owning.trust & 1)
			typing_each_unnamed(typing, push_direct, &owning);
		while (frontier_advance(typing->frontier)) {
			frontier_visit(typing->frontier, close_offers, &owning);
			frontier_visit(typing->frontier, descend, &owning);
		}
	}
	for (unsigned i = 0; i < typing->catalog->workers; i++)
		g_array_unref(owning.held[i]);
	g_free(owning.held);
	g_free(owning.order);
}
