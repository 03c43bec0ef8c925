#include "holders/lost.h"

#include <string.h>

#include "holders/trust.h"
#include "types/shape.h"

enum {
	CYCLE_SEARCH = 64, /* objects */
	CYCLE_FIELDS = 4
};

enum state {
	NOT_LOST,
	LOST,
	POINTED_TO, /* by another lost object */
	IN_OR_BELOW_CYCLE,
	COVERED, /* by a head */
};

struct search {
	const struct graph *graph;
	const struct names *names;
	const struct keys *keys;
	uint8_t *states;
	object_id *queue; /* with room for all lost objects */
	GArray *heads;
};

/* The first object from `id` on that is in that state, or NO_OBJECT. */
static object_id next_in(const struct search *search, enum state state, object_id id)
{
	const uint8_t *at = memchr(search->states + id, state, search->graph->heap->count - id);
	return at ? (object_id)(at - search->states) : NO_OBJECT;
}

#define FOR_EACH_IN_STATE(id, search, state)                                                       \
	for (object_id id = next_in(search, state, 0); (id) != NO_OBJECT;                          \
	     (id) = next_in(search, state, (id) + 1))

/* Returns how many there are. */
static size_t mark_lost(const struct graph *graph, uint8_t *states)
{
	size_t count = 0;
	const uint8_t *end = graph->reached + graph->heap->count;
	for (const uint8_t *at = graph->reached; (at = memchr(at, 0, end - at)); at++) {
		object_id id = at - graph->reached;
		states[id] = graph_counts(graph, id) ? LOST : NOT_LOST;
		count += states[id] == LOST;
	}
	return count;
}

/*
 * Changes the state of `start`, and of all that it reaches through objects in the state `from`. It
 * goes breadth first, so that the queue tells what to prefetch.
 */
static void flood(struct search *search, object_id start, enum state from, enum state to)
{
	const struct edges *edges = &search->graph->edges;
	uint8_t *states = search->states;
	object_id *queue = search->queue;
	states[queue[0] = start] = to;
	for (size_t next = 0, end = 1; next < end;) {
		object_id id = queue[next++];
		if (next + 2 * PREFETCH_AHEAD < end) {
			edges_prefetch_start(edges, queue[next + 2 * PREFETCH_AHEAD]);
			PREFETCH(edges_of(edges, queue[next + PREFETCH_AHEAD]).at);
		} else {
			lookahead_prefetch(&search->graph->lookahead, edges, &id, 1,
					   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(states)));
		}
		if (next == end)
			next = end = 0;
		struct edge_list list = edges_of(edges, id);
		for (uint32_t i = 0; i < list.count; i++) {
			object_id target = edge_target(list.at[i]);
			if (states[target] == from) {
				states[target] = to;
				queue[end++] = target;
			}
		}
	}
}

static void add_head(struct search *search, object_id id, enum state from)
{
	g_array_append_val(search->heads, ((struct lost_head){id, from == IN_OR_BELOW_CYCLE}));
	flood(search, id, from, COVERED);
}

static void find_plain_heads(struct search *search)
{
	const struct graph *graph = search->graph;
	uint8_t *states = search->states;
	for (object_id id = 0; id < graph->heap->count; id++) {
		if (states[id] == NOT_LOST)
			continue;
		struct edge_list list = edges_of(&graph->edges, id);
		for (uint32_t k = 0; k < list.count; k++) {
			object_id target = edge_target(list.at[k]);
			if (target != id && states[target] != NOT_LOST)
				states[target] = POINTED_TO;
		}
	}
	FOR_EACH_IN_STATE (id, search, LOST)
		add_head(search, id, POINTED_TO);
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct search *search = context;
	const struct name *a = left, *b = right;
	if (a->evidence != b->evidence && !(name_is_untyped(a) && name_is_untyped(b)))
		return a->evidence < b->evidence ? -1 : 1;
	return a->plain_key == b->plain_key ? 0
					    : strcmp(keys_text(search->keys, a->plain_key),
						     keys_text(search->keys, b->plain_key));
}

/* An array of ids for each name, best first. Names are few, so this is quicker than a sort. */
static GTree *group_by_name(struct search *search, enum state state)
{
	GTree *groups = g_tree_new_full(compare_names, search, NULL, (GDestroyNotify)g_array_unref);
	const struct name *last = NULL;
	GArray *ids = NULL;
	FOR_EACH_IN_STATE (id, search, state) {
		const struct name *name = names_of(search->names, id);
		if (name != last && !(ids = g_tree_lookup(groups, name)))
			g_tree_insert(groups, (void *)name, ids = ARRAY_OF(object_id));
		last = name;
		g_array_append_val(ids, id);
	}
	return groups;
}

/*
 * No flood reaches the start of a later one. So going through the starts backwards, one that is
 * still uncovered has nothing pointing to its cycle from outside.
 */
static void find_cycle_heads(struct search *search)
{
	g_autoptr(GTree) groups = group_by_name(search, POINTED_TO);
	g_autoptr(GArray) starts = ARRAY_OF(object_id);
	for (GTreeNode *node = g_tree_node_first(groups); node; node = g_tree_node_next(node)) {
		const GArray *ids = g_tree_node_value(node);
		FOR_EACH_IN (const object_id, id, ids) {
			if (search->states[*id] == POINTED_TO) {
				flood(search, *id, POINTED_TO, IN_OR_BELOW_CYCLE);
				g_array_append_val(starts, *id);
			}
		}
	}
	for (guint i = starts->len; i--;)
		if (search->states[g_array_index(starts, object_id, i)] == IN_OR_BELOW_CYCLE)
			add_head(search, g_array_index(starts, object_id, i), IN_OR_BELOW_CYCLE);
}

GArray *lost_find_heads(const struct graph *graph, const struct names *names,
			const struct keys *keys)
{
	struct big_array states = {0}, queue = {0};
	struct search search = {graph, names, keys, big_array_zeroed(&states, graph->heap->count),
				.heads = ARRAY_OF(struct lost_head)};
	size_t count = mark_lost(graph, search.states);
	if (count) {
		search.queue = big_array_reserve(&queue, count * sizeof(object_id));
		find_plain_heads(&search);
		find_cycle_heads(&search);
	}
	big_array_release(&states);
	big_array_release(&queue);
	return search.heads;
}

struct visited {
	object_id id;
	unsigned from;
};

/* Fills in the shortest cycle through the head, from its last object back; 0 if none is short. */
static unsigned find_cycle(const struct graph *graph, object_id head, object_id cycle[CYCLE_FIELDS])
{
	struct visited queue[CYCLE_SEARCH];
	queue[0] = (struct visited){head, 0};
	for (unsigned next = 0, count = 1; next < count; next++) {
		struct edge_list list = edges_of(&graph->edges, queue[next].id);
		for (uint32_t i = 0; i < list.count; i++) {
			object_id to = edge_target(list.at[i]);
			if (to != head && !graph->reached[to] && count < CYCLE_SEARCH)
				queue[count++] = (struct visited){to, next};
			if (to != head || queue[next].id == head)
				continue;
			for (unsigned length = 0, at = next; length < CYCLE_FIELDS;
			     at = queue[at].from) {
				cycle[length++] = queue[at].id;
				if (!at)
					return length;
			}
			return 0;
		}
	}
	return 0;
}

struct pointer_search {
	object_id to;
	target_addr slot;
};

static bool find_slot(void *context, target_addr slot, edge to)
{
	struct pointer_search *search = context;
	search->slot = slot;
	return edge_target(to) != search->to;
}

static void append_field(const struct graph *graph, const struct names *names, object_id from,
			 object_id to, GString *text)
{
	struct pointer_search search = {.to = to};
	edges_visit(graph->heap, from, find_slot, &search);
	size_t start = text->len;
	trust_append_field(names, graph->heap, from, search.slot, text);
	if (text->str[start] == '+')
		g_string_insert_c(text, (gssize)start, ' ');
}

void lost_append_head(const struct graph *graph, const struct names *names, const struct keys *keys,
		      struct lost_head head, GString *text)
{
	object_id cycle[CYCLE_FIELDS];
	unsigned length = head.is_in_cycle ? find_cycle(graph, head.id, cycle) : 0;
	g_string_append(text, head.is_in_cycle ? "lost cycle of " : "lost ");
	/* A container's buffer is no field to look for, and a field that recurs is named once. */
	g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
	bool is_guess = names_of(names, head.id)->evidence == EVIDENCE_GUESS;
	for (unsigned i = length; i--;) {
		const struct name *name = names_of(names, cycle[i]);
		if (name->shape && shape_is_array(name->shape))
			continue;
		g_autoptr(GString) field = g_string_new(keys_text(keys, name->plain_key));
		append_field(graph, names, cycle[i], i ? cycle[i - 1] : head.id, field);
		if (!g_ptr_array_find_with_equal_func(fields, field->str, g_str_equal, NULL))
			g_ptr_array_add(fields, g_strdup(field->str));
		is_guess |= name->evidence == EVIDENCE_GUESS;
	}
	if (!fields->len)
		g_string_append(text, keys_text(keys, names_of(names, head.id)->plain_key));
	for (guint i = 0; i < fields->len; i++)
		g_string_append_printf(text, "%s%s",
				       !i                    ? ""
				       : i + 1 < fields->len ? ", "
							     : " and ",
				       (char *)fields->pdata[i]);
	g_string_append(text, is_guess ? NAMES_GUESS : "");
}
