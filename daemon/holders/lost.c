#include "holders/lost.h"

#include <string.h>

#include "holders/trust.h"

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
	GArray *stack, *heads;
};

static GArray *list_lost(const struct graph *graph)
{
	GArray *lost = ARRAY_OF(object_id);
	const uint8_t *end = graph->reached + graph->heap->count;
	for (const uint8_t *at = graph->reached; (at = memchr(at, 0, end - at)); at++) {
		object_id id = at - graph->reached;
		if (graph_counts(graph, id))
			g_array_append_val(lost, id);
	}
	return lost;
}

/* Changes the state of `start`, and of all that it reaches through objects in the state `from`. */
static void flood(struct search *search, object_id start, enum state from, enum state to)
{
	GArray *stack = search->stack;
	search->states[start] = to;
	for (object_id id = start;;) {
		struct edge_list list = edges_of(&search->graph->edges, id);
		for (uint32_t i = 0; i < list.count; i++) {
			object_id target = edge_target(list.at[i]);
			if (search->states[target] == from) {
				search->states[target] = to;
				g_array_append_val(stack, target);
			}
		}
		if (!stack->len)
			return;
		id = g_array_index(stack, object_id, stack->len - 1);
		g_array_set_size(stack, stack->len - 1);
	}
}

static void add_head(struct search *search, object_id id, enum state from)
{
	g_array_append_val(search->heads, ((struct lost_head){id, from == IN_OR_BELOW_CYCLE}));
	flood(search, id, from, COVERED);
}

static void find_plain_heads(struct search *search, const object_id *lost, size_t count)
{
	for (size_t i = 0; i < count; i++)
		search->states[lost[i]] = LOST;
	for (size_t i = 0; i < count; i++) {
		struct edge_list list = edges_of(&search->graph->edges, lost[i]);
		for (uint32_t k = 0; k < list.count; k++) {
			object_id target = edge_target(list.at[k]);
			if (target != lost[i] && search->states[target] == LOST)
				search->states[target] = POINTED_TO;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (search->states[lost[i]] == LOST)
			add_head(search, lost[i], POINTED_TO);
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct search *search = context;
	const struct name *a = names_of(search->names, *(const object_id *)left);
	const struct name *b = names_of(search->names, *(const object_id *)right);
	if (a->evidence != b->evidence && !(name_is_untyped(a) && name_is_untyped(b)))
		return a->evidence < b->evidence ? -1 : 1;
	return a->plain_key == b->plain_key ? 0
					    : strcmp(keys_text(search->keys, a->plain_key),
						     keys_text(search->keys, b->plain_key));
}

/*
 * No flood reaches the start of a later one. So going through the starts backwards, one that is
 * still uncovered has nothing pointing to its cycle from outside.
 */
static void find_cycle_heads(struct search *search, const object_id *lost, size_t count)
{
	g_autoptr(GArray) rest = ARRAY_OF(object_id);
	for (size_t i = 0; i < count; i++)
		if (search->states[lost[i]] == POINTED_TO)
			g_array_append_val(rest, lost[i]);
	g_array_sort_with_data(rest, compare_names, search);

	object_id *ids = (object_id *)rest->data;
	size_t starts = 0;
	for (size_t i = 0; i < rest->len; i++) {
		if (search->states[ids[i]] == POINTED_TO) {
			flood(search, ids[i], POINTED_TO, IN_OR_BELOW_CYCLE);
			ids[starts++] = ids[i];
		}
	}
	while (starts--)
		if (search->states[ids[starts]] == IN_OR_BELOW_CYCLE)
			add_head(search, ids[starts], IN_OR_BELOW_CYCLE);
}

GArray *lost_find_heads(const struct graph *graph, const struct names *names,
			const struct keys *keys)
{
	g_autoptr(GArray) lost = list_lost(graph);
	g_autoptr(GArray) stack = ARRAY_OF(object_id);
	g_autofree uint8_t *states = g_malloc0(graph->heap->count);
	struct search search = {graph, names, keys, states, stack, ARRAY_OF(struct lost_head)};
	find_plain_heads(&search, (const object_id *)lost->data, lost->len);
	find_cycle_heads(&search, (const object_id *)lost->data, lost->len);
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
	if (!length)
		g_string_append(text, keys_text(keys, names_of(names, head.id)->plain_key));
	for (unsigned i = length; i--;) {
		g_string_append(text, keys_text(keys, names_of(names, cycle[i])->plain_key));
		append_field(graph, names, cycle[i], i ? cycle[i - 1] : head.id, text);
		g_string_append(text, i > 1 ? ", " : i ? " and " : "");
	}
}
