#include "names/disputes.h"

#include <string.h>

#include "names/fit.h"
#include "names/judge.h"
#include "types/members.h"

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

static unsigned relation_of(struct typing_worker *local, const struct shape *a,
			    const struct shape *b)
{
	return (uintptr_t)catalog_ask(local->catalog, local->worker, ask_relation, a, b->id);
}

static bool explains(unsigned relation, enum claim_evidence evidence,
		     enum claim_evidence other_evidence)
{
	return relation & EXPLAINS ||
	       (relation & OVER_BYTES &&
		(evidence != BY_LOOSE_POINTER || evidence >= other_evidence) &&
		evidence != BY_GUESS);
}

/* Above 0 if `a` is better, and 0 if only a closer look at the object can tell. */
static int weigh(struct typing_worker *local, struct verdict a, struct verdict b)
{
	int typed = shape_is_typed(a.shape) - shape_is_typed(b.shape);
	if (typed)
		return typed;
	unsigned ab = relation_of(local, a.shape, b.shape),
		 ba = relation_of(local, b.shape, a.shape);
	return explains(ab, a.evidence, b.evidence) - explains(ba, b.evidence, a.evidence)
		       ?: !!(ab & SAYS_MORE) - !!(ba & SAYS_MORE) ?: (int)a.evidence - (int)b.evidence;
}

static bool is_pool(struct typing_worker *local, const struct shape *a, const struct shape *b)
{
	return (relation_of(local, a, b) | relation_of(local, b, a)) & IS_POOL_OF;
}

bool disputes_may_change(struct typing_worker *local, uint32_t state, const struct claim *claim)
{
	struct catalog *catalog = local->catalog;
	struct verdict challenger = {catalog->shapes[state_shape(claim->state)],
				     state_evidence(claim->state)};
	if (state_evidence(state) == BY_RUNTIME || state_revision(state) == STATE_MAX_REVISION)
		return false;
	bool is_settled = state_status(state) == STATUS_SETTLED;
	struct verdict holder = {catalog->shapes[state_shape(state)], state_evidence(state)};
	if (holder.shape == challenger.shape && typing_has_elements(holder.shape))
		return !is_settled || challenger.evidence > holder.evidence ||
		       claim->used !=
			       __atomic_load_n(&local->typing->used[claim->id], __ATOMIC_RELAXED);
	if (holder.shape == challenger.shape)
		return challenger.evidence > holder.evidence;
	if (!is_settled)
		return true;
	if (!holder.shape)
		return challenger.evidence > holder.evidence;
	if (is_pool(local, holder.shape, challenger.shape))
		return true;
	if (!shape_is_typed(holder.shape))
		return challenger.shape->form != SHAPE_INSIDE;
	int weight = weigh(local, holder, challenger);
	return weight < 0 ||
	       (weight == 0 && !(relation_of(local, holder.shape, challenger.shape) & ALIKE));
}

struct candidate {
	struct verdict verdict;
	uint32_t used;
	struct elements elements;
	bool is_holder; /* it is settled, and has made its claims */
};

struct dispute {
	struct typing_worker *local;
	struct node node;
	GArray *candidates;
};

static void admit(struct dispute *dispute, uint32_t state, uint32_t used)
{
	struct typing_worker *local = dispute->local;
	struct candidate added = {
		{local->catalog->shapes[state_shape(state)], state_evidence(state)},
		.is_holder = state_status(state) == STATUS_SETTLED};
	if (added.verdict.shape && state_status(state) == STATUS_CLAIMED)
		added.verdict = judge_claim(&dispute->node, added.verdict);
	if (!added.verdict.shape)
		return;
	if (typing_has_elements(added.verdict.shape)) {
		added.used = used;
		added.elements = typing_unpack_elements(local->typing, used);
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
		       ?: (int)b->verdict.evidence - (int)a->verdict.evidence
		       ?: ORDER(a->elements.first, b->elements.first);
}

static int score(const struct dispute *dispute, const struct candidate *candidate)
{
	const struct shape *shape = candidate->verdict.shape;
	const struct layout *layout =
		layout_of(dispute->local->catalog, dispute->local->worker, shape);
	return fit_score(fit_examine(&dispute->node, layout, shape->offset));
}

/* NULL if there is no telling; `*evidence` is then that of the tie. */
static const struct candidate *choose(const struct dispute *dispute, enum claim_evidence *evidence)
{
	struct typing_worker *local = dispute->local;
	const struct candidate *all = (struct candidate *)dispute->candidates->data;
	const struct candidate *end = all + dispute->candidates->len, *best = all;
	for (const struct candidate *other = all + 1; other < end; other++) {
		int weight = weigh(local, other->verdict, best->verdict);
		bool is_alike =
			relation_of(local, other->verdict.shape, best->verdict.shape) & ALIKE;
		if (weight > 0 ||
		    (weight == 0 && !is_alike && score(dispute, other) > score(dispute, best)))
			best = other;
	}
	*evidence = best->verdict.evidence;
	for (const struct candidate *other = all; other < end; other++) {
		const struct shape *shape = other->verdict.shape;
		if (is_pool(local, best->verdict.shape, shape)) {
			*evidence = BY_HINT;
			return NULL;
		}
		if (shape_is_typed(shape) && weigh(local, other->verdict, best->verdict) == 0 &&
		    !(relation_of(local, shape, best->verdict.shape) & ALIKE) &&
		    score(dispute, other) >= score(dispute, best))
			return NULL;
	}
	return best;
}

static void settle(struct dispute *dispute, const struct claim *claims, size_t count)
{
	struct typing *typing = dispute->local->typing;
	object_id id = claims->id;
	uint32_t state = typing->states[id];
	bool is_settled = state_status(state) == STATUS_SETTLED;
	dispute->node = node_of(typing->graph, id);
	dispute->node.local = dispute->local;
	g_array_set_size(dispute->candidates, 0);
	const struct shape *held = typing->catalog->shapes[state_shape(state)];
	admit(dispute, state, held && typing_has_elements(held) ? typing->used[id] : 0);
	for (size_t i = 0; i < count; i++)
		if ((i == 0 || memcmp(&claims[i], &claims[i - 1], sizeof(*claims)) != 0) &&
		    (!is_settled || disputes_may_change(dispute->local, state, &claims[i])))
			admit(dispute, claims[i].state, claims[i].used);
	g_array_sort(dispute->candidates, compare_candidates);

	enum claim_evidence evidence = BY_NOTHING;
	const struct candidate *best = dispute->candidates->len ? choose(dispute, &evidence) : NULL;
	if ((best && best->is_holder) || (is_settled && evidence == BY_NOTHING))
		return;
	/* Revisions are counted, so that claims that beat each other in a circle come to an end. */
	unsigned revision = state_revision(state) + is_settled;
	bool is_tied = !best && evidence != BY_NOTHING;
	typing->states[id] =
		state_make(best ? best->verdict.shape->id : 0,
			   is_tied ? STATUS_SETTLED : STATUS_JUDGED, evidence, revision);
	if (best && typing_has_elements(best->verdict.shape))
		typing->used[id] = best->used;
	frontier_push(typing->frontier, dispute->local->worker, id);
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	return ORDER(a->id, b->id) ?: memcmp(a, b, sizeof(*a));
}

/* Most claims that were set aside only repeat the object's shape, with a better reason. */
static bool raise_evidence(struct typing *typing, const struct claim *claim)
{
	uint32_t *state = &typing->states[claim->id];
	if (state_shape(*state) != state_shape(claim->state) ||
	    typing_has_elements(typing->catalog->shapes[state_shape(*state)]))
		return false;
	*state = state_make(state_shape(*state), state_status(*state),
			    MAX(state_evidence(*state), state_evidence(claim->state)),
			    state_revision(*state));
	return true;
}

void disputes_settle(struct typing *typing)
{
	g_autoptr(GArray) claims = ARRAY_OF(struct claim);
	for (unsigned worker = 0; worker < pool_workers(typing->pool); worker++) {
		GArray *set_aside = typing->per_worker[worker].set_aside;
		for (guint i = 0; i < set_aside->len; i++)
			if (!raise_evidence(typing, &g_array_index(set_aside, struct claim, i)))
				g_array_append_val(claims,
						   g_array_index(set_aside, struct claim, i));
		g_array_set_size(set_aside, 0);
	}
	g_array_sort(claims, compare_claims);
	g_autoptr(GArray) candidates = ARRAY_OF(struct candidate);
	struct dispute dispute = {.local = &typing->per_worker[0], .candidates = candidates};
	const struct claim *all = (struct claim *)claims->data;
	for (size_t first = 0, end = 0; first < claims->len; first = end) {
		while (end < claims->len && all[end].id == all[first].id)
			end++;
		settle(&dispute, all + first, end - first);
	}
}
