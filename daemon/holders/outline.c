#include "holders/outline.h"

#include <string.h>

#include "base/key_cache.h"

enum {
	MAX_DEPTH = 22
};

struct drawing {
	const struct dominators *dominators;
	GArray *nodes;
	struct key_cache children;
	/* The nodes that the present object is in, and where in the preorder each ends. */
	struct {
		uint32_t node, end;
		key_id key;
	} open[MAX_DEPTH];
	unsigned depth;
	uint32_t root;
};

static struct outline_node *node_at(const GArray *nodes, uint32_t index)
{
	return &g_array_index(nodes, struct outline_node, index);
}

static uint32_t add_to_child(struct drawing *drawing, uint32_t parent, uint32_t identity,
			     const char *name, uint64_t bytes)
{
	uint32_t *child = key_cache_find(&drawing->children, (uint32_t[]){parent, identity}, 2);
	if (!*child) {
		*child = drawing->nodes->len;
		struct outline_node node = {parent, (char *)name, .is_root = !parent};
		g_array_append_val(drawing->nodes, node);
	}
	node_at(drawing->nodes, *child)->retained += bytes;
	return *child;
}

static void add_object(struct drawing *drawing, uint32_t place, object_id id)
{
	const struct forest *forest = drawing->dominators->forest;
	const struct retained retained = dominators_retained(drawing->dominators, place);
	key_id key = names_of(forest->names, id)->key;
	while (drawing->depth && drawing->open[drawing->depth - 1].end <= place)
		drawing->depth--;
	if (!drawing->depth) {
		node_at(drawing->nodes, 0)->retained += retained.bytes;
		drawing->root = add_to_child(drawing, 0, forest->descents[id].root,
					     forest_root(forest, id)->text, retained.bytes);
	}
	bool counts = graph_counts(forest->graph, id);
	node_at(drawing->nodes, 0)->count += counts;
	node_at(drawing->nodes, drawing->root)->count += counts;

	uint32_t node = drawing->depth ? drawing->open[drawing->depth - 1].node : drawing->root;
	if (!drawing->depth || drawing->open[drawing->depth - 1].key != key) {
		if (drawing->depth == MAX_DEPTH)
			return;
		node = add_to_child(drawing, node, key, keys_text(forest->keys, key),
				    retained.bytes);
		drawing->open[drawing->depth++] =
			(typeof(drawing->open[0])){node, place + retained.count, key};
	}
	node_at(drawing->nodes, node)->count += counts;
}

/* Equal sizes go by depth and then by the names on the way up, never by a node's number. */
static int compare_nodes(const void *left, const void *right, void *nodes)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	if (node_at(nodes, a)->retained != node_at(nodes, b)->retained)
		return node_at(nodes, a)->retained > node_at(nodes, b)->retained ? -1 : 1;
	int order = 0;
	for (; a && b; a = node_at(nodes, a)->parent, b = node_at(nodes, b)->parent)
		order = order ?: strcmp(node_at(nodes, a)->name, node_at(nodes, b)->name);
	return a || b ? (a ? 1 : -1) : order;
}

static void clear_node(void *node)
{
	g_free(((struct outline_node *)node)->name);
}

/* These get their own names. */
static GArray *keep_largest(GArray *nodes, unsigned limit)
{
	g_autofree uint32_t *ranked = g_new(uint32_t, nodes->len);
	uint32_t *rank_of = g_new(uint32_t, nodes->len);
	for (uint32_t i = 0; i < nodes->len; i++)
		ranked[i] = i;
	qsort_r(ranked, nodes->len, sizeof(*ranked), compare_nodes, nodes);
	GArray *kept = ARRAY_WITH_CLEAR(struct outline_node, clear_node);
	for (uint32_t i = 0; i < MIN(nodes->len, limit); i++) {
		struct outline_node node = *node_at(nodes, ranked[i]);
		if (i && !node.retained)
			break;
		rank_of[ranked[i]] = i;
		node.parent = rank_of[node.parent];
		node.name = g_strdup(node.name);
		g_array_append_val(kept, node);
	}
	g_free(rank_of);
	return kept;
}

GArray *outline_create(const struct dominators *dominators, unsigned limit)
{
	const struct forest *forest = dominators->forest;
	g_autoptr(GArray) nodes = ARRAY_OF(struct outline_node);
	g_array_append_val(nodes, ((struct outline_node){.name = "all", .is_root = true}));
	struct drawing drawing = {.dominators = dominators, .nodes = nodes};
	for (uint32_t place = 0; place < forest->count; place++) {
		if (place + PREFETCH_AHEAD < forest->count) {
			object_id later = dominators->preorder[place + PREFETCH_AHEAD];
			PREFETCH(&forest->names->of_object[later]);
			PREFETCH(&forest->graph->heap->flags[later]);
			PREFETCH(&forest->graph->reached[later]);
		}
		add_object(&drawing, place, dominators->preorder[place]);
	}
	key_cache_release(&drawing.children);
	return keep_largest(nodes, limit);
}
