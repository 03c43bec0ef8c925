#include "names/cycles.h"

#include "names/fit.h"
#include "names/follow.h"
#include "types/rules/stand_in.h"

enum {
	MAX_SUPPOSED = 24,
	MAX_BYTES_FOLLOWED = 1024, /* of an array */
};

bool cycles_has_counts(const struct node *node, const struct shape *shape)
{
	uint64_t strong = instance_word(&node->instance, 0);
	uint64_t weak = instance_word(&node->instance, TARGET_WORD);
	return !rules_is_counted_box(shape->type) || (strong <= INT32_MAX && weak - 1 < INT32_MAX);
}

/* Appends what the object's pointers would claim. False if it cannot have that shape. */
static bool suppose(struct typing_worker *local, struct proposal object, GArray *proposed)
{
	const struct graph *graph = local->typing->graph;
	const struct layout *layout = layout_of(local->catalog, local->worker, object.shape);
	struct node node = node_of(graph, object.id);
	node.local = local;
	node.proposed = proposed;
	node.instance.used = object.used;
	if (shape_is_array(object.shape)) {
		if (layout->slots.count)
			follow_elements(&node, object.shape, range_at(0, MAX_BYTES_FOLLOWED));
		return true;
	}
	/* A rule that gives a key knows better than the size. */
	if (!object.shape->key &&
	    !range_has(heap_requests(graph->heap, object.id).possible, layout->size))
		return false;
	if (!cycles_has_counts(&node, object.shape) || fit_glance(&node, layout, 0).bad)
		return false;
	follow_slots(&node, layout->slots, 0);
	return true;
}

unsigned cycles_explain(struct typing_worker *local, object_id id, const struct shape *shape)
{
	struct proposal supposed[MAX_SUPPOSED] = {{id, {0}, shape}};
	g_autoptr(GArray) proposed = ARRAY_OF(struct proposal);
	unsigned count = 1, pointers = 0;
	bool is_closed = false, recurs = false;
	for (unsigned next = 0; next < count; next++) {
		if (!suppose(local, supposed[next], g_array_set_size(proposed, 0)))
			return 0;
		FOR_EACH_IN (const struct proposal, target, proposed) {
			unsigned known = 0;
			while (known < count && supposed[known].id != target->id)
				known++;
			if (known < count &&
			    !type_same(supposed[known].shape->type, target->shape->type))
				return 0;
			pointers++;
			is_closed |= target->id == id;
			recurs |= type_same(shape->type, target->shape->type);
			if (known == count && count < MAX_SUPPOSED &&
			    !local->typing->graph->reached[target->id])
				supposed[count++] = *target;
		}
	}
	return is_closed || (recurs && count == MAX_SUPPOSED) ? pointers : 0;
}
