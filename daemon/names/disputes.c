#include "names/disputes.h"

#include <string.h>

#include "names/claims.h"
#include "names/fit.h"
#include "names/judge.h"

/* How one shape stands to another, whatever the object. */
enum relation {
	EXPLAINS = 1 << 0,   /* a pointer to it can pass for a pointer to the other */
	OVER_BYTES = 1 << 1, /* the other says no more than "some bytes" */
	ALIKE = 1 << 2,
	SAYS_MORE = 1 << 3,
	IS_POOL_OF = 1 << 4, /* the other is a second one of its type, further in */
};

static bool is_bytes(const struct shape *shape)
{
	return shape->type->kind == TYPE_SCALAR && shape->type->size == 1 && !shape->key;
}

static unsigned detail_of(const struct shape *shape)
{
	bool has_length = shape->form == SHAPE_SPAN || shape->form == SHAPE_TABLE;
	return has_length << 3 | !!shape->path << 2 | !!shape->key << 1 |
	       !shape->type->is_declaration;
}

static const void *ask_relation(struct catalog *catalog, const void *about, uint64_t detail)
{
	const struct shape *a = about, *b = catalog->shapes[detail];
	bool is_same = type_same(a->type, b->type);
	bool is_owned_buffer = b->form == SHAPE_SPAN || b->form == SHAPE_TABLE;
	uintptr_t relation = 0;
	if (is_same || (a->type->kind == TYPE_SCALAR && b->type->kind == TYPE_SCALAR &&
			a->type->size == b->type->size))
		relation |= ALIKE | (detail_of(a) > detail_of(b) ? SAYS_MORE : 0);
	else if ((b->may_be_sentinel && !a->may_be_sentinel) ||
		 (!is_owned_buffer && type_contains(catalog, a->type, b->type, 0)))
		relation |= EXPLAINS;
	else if (is_bytes(b))
		relation |= OVER_BYTES;
	if (is_same && a->form <= SHAPE_SINGLE && b->form >= SHAPE_INSIDE &&
	    b->offset >= a->type->size && layout_prepare(catalog, a)->is_flexible)
		relation |= IS_POOL_OF;
	return (const void *)relation;
}

static unsigned relation_of(struct spread_lane *lane, const struct shape *a, const struct shape *b)
{
	return (uintptr_t)catalog_ask(lane->catalog, lane->worker, ask_relation, a, b->id);
}

static bool explains(unsigned relation, enum rank rank, enum rank other_rank)
{
	return relation & EXPLAINS ||
	       (relation & OVER_BYTES && (rank != RANK_LOOSE || rank >= other_rank) &&
		rank != RANK_GUESS);
}

/* Above 0 if `a` is better, and 0 if only a closer look at the object can tell. */
static int weigh(struct spread_lane *lane, struct verdict a, struct verdict b)
{
	int typed = shape_is_typed(a.shape) - shape_is_typed(b.shape);
	if (typed)
		return typed;
	unsigned ab = relation_of(lane, a.shape, b.shape), ba = relation_of(lane, b.shape, a.shape);
	return explains(ab, a.rank, b.rank) - explains(ba, b.rank, a.rank)
		       ?: !!(ab & SAYS_MORE) - !!(ba & SAYS_MORE) ?: (int)a.rank - (int)b.rank;
}

static bool is_pool(struct spread_lane *lane, const struct shape *a, const struct shape *b)
{
	return (relation_of(lane, a, b) | relation_of(lane, b, a)) & IS_POOL_OF;
}

bool disputes_may_change(struct spread_lane *lane, uint32_t state, const struct claim *claim)
{
	struct catalog *catalog = lane->catalog;
	struct verdict challenger = {catalog->shapes[state_shape(claim->state)],
				     state_rank(claim->state)};
	if (state_rank(state) == RANK_RUNTIME || state_revision(state) == STATE_MAX_REVISION)
		return false;
	bool is_settled = state_status(state) == STATUS_SETTLED;
	struct verdict holder = {catalog->shapes[state_shape(state)], state_rank(state)};
	if (holder.shape == challenger.shape && spread_has_extent(holder.shape))
		return !is_settled || challenger.rank > holder.rank ||
		       claim->extent !=
			       __atomic_load_n(&lane->spread->extents[claim->id], __ATOMIC_RELAXED);
	if (holder.shape == challenger.shape)
		return challenger.rank > holder.rank;
	if (!is_settled)
		return true;
	if (!holder.shape)
		return challenger.rank > holder.rank;
	if (is_pool(lane, holder.shape, challenger.shape))
		return true;
	if (!shape_is_typed(holder.shape))
		return challenger.shape->form != SHAPE_INSIDE;
	int weight = weigh(lane, holder, challenger);
	return weight < 0 ||
	       (weight == 0 && !(relation_of(lane, holder.shape, challenger.shape) & ALIKE));
}

struct candidate {
	struct verdict verdict;
	uint32_t extent;
	struct extent elements;
	bool is_holder; /* it is settled, and has made its claims */
};

struct dispute {
	struct spread_lane *lane;
	struct subject subject;
	GArray *candidates;
};

static void admit(struct dispute *dispute, uint32_t state, uint32_t extent)
{
	struct spread_lane *lane = dispute->lane;
	struct candidate added = {{lane->catalog->shapes[state_shape(state)], state_rank(state)},
				  .is_holder = state_status(state) == STATUS_SETTLED};
	if (added.verdict.shape && state_status(state) == STATUS_CLAIMED)
		added.verdict = judge_claim(&dispute->subject, added.verdict);
	if (!added.verdict.shape)
		return;
	if (spread_has_extent(added.verdict.shape)) {
		added.extent = extent;
		added.elements = claims_unpack_extent(lane->spread, extent);
	}
	g_array_append_val(dispute->candidates, added);
}

/* Of equals the first wins: the one with more elements, the holder, then by their names. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	if (a->elements.count != b->elements.count)
		return a->elements.count < b->elements.count ? 1 : -1;
	return b->is_holder - a->is_holder ?: shape_compare(a->verdict.shape, b->verdict.shape)
		       ?: (int)b->verdict.rank - (int)a->verdict.rank
		       ?: (a->elements.first > b->elements.first) - (a->elements.first < b->elements.first);
}

static int score(const struct dispute *dispute, const struct candidate *candidate)
{
	const struct shape *shape = candidate->verdict.shape;
	const struct layout *layout =
		layout_of(dispute->lane->catalog, dispute->lane->worker, shape);
	return fit_score(fit_examine(&dispute->subject, layout, shape->offset));
}

/* NULL if there is no telling; `*rank` is then that of the tie. */
static const struct candidate *choose(const struct dispute *dispute, enum rank *rank)
{
	struct spread_lane *lane = dispute->lane;
	const struct candidate *all = (struct candidate *)dispute->candidates->data;
	const struct candidate *end = all + dispute->candidates->len, *best = all;
	for (const struct candidate *other = all + 1; other < end; other++) {
		int weight = weigh(lane, other->verdict, best->verdict);
		bool is_alike =
			relation_of(lane, other->verdict.shape, best->verdict.shape) & ALIKE;
		if (weight > 0 ||
		    (weight == 0 && !is_alike && score(dispute, other) > score(dispute, best)))
			best = other;
	}
	*rank = best->verdict.rank;
	for (const struct candidate *other = all; other < end; other++) {
		const struct shape *shape = other->verdict.shape;
		if (is_pool(lane, best->verdict.shape, shape)) {
			*rank = RANK_HINT;
			return NULL;
		}
		if (shape_is_typed(shape) && weigh(lane, other->verdict, best->verdict) == 0 &&
		    !(relation_of(lane, shape, best->verdict.shape) & ALIKE) &&
		    score(dispute, other) >= score(dispute, best))
			return NULL;
	}
	return best;
}

static void settle(struct dispute *dispute, const struct claim *claims, size_t count)
{
	struct spread *spread = dispute->lane->spread;
	object_id id = claims->id;
	uint32_t state = spread->states[id];
	bool is_settled = state_status(state) == STATUS_SETTLED;
	dispute->subject = subject_of(spread->graph, id);
	dispute->subject.lane = dispute->lane;
	g_array_set_size(dispute->candidates, 0);
	const struct shape *held = spread->catalog->shapes[state_shape(state)];
	admit(dispute, state, held && spread_has_extent(held) ? spread->extents[id] : 0);
	for (size_t i = 0; i < count; i++)
		if ((i == 0 || memcmp(&claims[i], &claims[i - 1], sizeof(*claims)) != 0) &&
		    (!is_settled || disputes_may_change(dispute->lane, state, &claims[i])))
			admit(dispute, claims[i].state, claims[i].extent);
	g_array_sort(dispute->candidates, compare_candidates);

	enum rank rank = RANK_NONE;
	const struct candidate *best = dispute->candidates->len ? choose(dispute, &rank) : NULL;
	if ((best && best->is_holder) || (is_settled && rank == RANK_NONE))
		return;
	/* Revisions are counted, so that claims that beat each other in a circle come to an end. */
	unsigned revision = state_revision(state) + is_settled;
	bool is_tied = !best && rank != RANK_NONE;
	spread->states[id] = state_make(best ? best->verdict.shape->id : 0,
					is_tied ? STATUS_SETTLED : STATUS_JUDGED, rank, revision);
	if (best && spread_has_extent(best->verdict.shape))
		spread->extents[id] = best->extent;
	frontier_push(spread->frontier, dispute->lane->worker, id);
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	return (a->id > b->id) - (a->id < b->id) ?: memcmp(a, b, sizeof(*a));
}

/* Most claims that were set aside only repeat the object's shape, with a better reason. */
static bool raise_rank(struct spread *spread, const struct claim *claim)
{
	uint32_t *state = &spread->states[claim->id];
	if (state_shape(*state) != state_shape(claim->state) ||
	    spread_has_extent(spread->catalog->shapes[state_shape(*state)]))
		return false;
	*state = state_make(state_shape(*state), state_status(*state),
			    MAX(state_rank(*state), state_rank(claim->state)),
			    state_revision(*state));
	return true;
}

void disputes_settle(struct spread *spread)
{
	g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(struct claim));
	for (unsigned worker = 0; worker < pool_workers(spread->pool); worker++) {
		GArray *set_aside = spread->lanes[worker].set_aside;
		for (guint i = 0; i < set_aside->len; i++)
			if (!raise_rank(spread, &g_array_index(set_aside, struct claim, i)))
				g_array_append_val(claims,
						   g_array_index(set_aside, struct claim, i));
		g_array_set_size(set_aside, 0);
	}
	g_array_sort(claims, compare_claims);
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	struct dispute dispute = {.lane = &spread->lanes[0], .candidates = candidates};
	const struct claim *all = (struct claim *)claims->data;
	for (size_t first = 0, end = 0; first < claims->len; first = end) {
		while (end < claims->len && all[end].id == all[first].id)
			end++;
		settle(&dispute, all + first, end - first);
	}
}
