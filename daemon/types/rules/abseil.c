/*
 * The rules (see rules.h) for Abseil's containers, as in container/internal/ of its release
 * 20220623. Members are found by name, so a release that has others is left as declared.
 */
#include "types/rules/stand_in.h"

/* One allocation has the control bytes and then the slots. */
static void follow_table(const struct container *table)
{
	target_addr controls = container_pointer(table);
	uint64_t offset = container_field(table, 0) - controls,
		 capacity = container_field(table, 1);
	/* So few offsets are possible that each can have a shape. */
	if (!capacity || capacity > INT32_MAX || capacity & (capacity + 1) ||
	    offset - (capacity + 1) > TARGET_PAGE || !offset)
		return;
	const struct shape *shape =
		shape_as(table->catalog, table->worker, table->slot->shape, SHAPE_TABLE, offset);
	table->own(table, (struct owned){controls,
					 offset + container_bytes(table, capacity),
					 true,
					 shape,
					 {.count = capacity}});
}

static struct type *table_of(struct catalog *catalog, struct type *type, struct type *slot)
{
	struct member members[3];
	if (!rules_find(catalog, type, members, "ctrl_", "slots_", "capacity_", NULL))
		return NULL;
	struct lead lead = {SHAPE_TABLE, rules_key(catalog, type, "buckets"),
			    .follow = follow_table, .words = 2};
	return rules_container(catalog, type, slot, lead, members, 3);
}

static struct type *flat_rule(struct catalog *catalog, struct type *type)
{
	return table_of(catalog, type, rules_element(catalog, type));
}

static struct type *node_rule(struct catalog *catalog, struct type *type)
{
	struct member element = {.type = rules_element(catalog, type)};
	struct type *node = rules_lay_out(catalog, rules_part(catalog, type, "node"), &element, 1);
	return table_of(catalog, type, rules_to_part(catalog, node));
}

/* btree_node: its parent, four counts, the slots, and in an inner node the children. */
enum {
	NODE_TARGET_BYTES = 256,
	NODE_MIN_SLOTS = 4,
	NODE_FINISH = 10,
	NODE_MAX_COUNT = 11, /* 0 in an inner node */
	NODE_HEADER = 12,
};

static void follow_children(const struct container *children)
{
	for (uint64_t i = 0; !container_field(children, 1) && i <= container_field(children, 0);
	     i++) {
		target_addr child =
			instance_word(children->instance, children->at + i * TARGET_WORD);
		if (!children->own(children, (struct owned){child, .shape = children->slot->shape}))
			return;
	}
}

/* A leaf that is the root may have room for one slot only, so the type has just that size. */
static struct type *btree_rule(struct catalog *catalog, struct type *type)
{
	struct member root;
	struct type *element = rules_element(catalog, type);
	if (!element || !type_find(catalog, type, "root_", &root))
		return NULL;
	int64_t first = (int64_t)align_up(NODE_HEADER, type_alignment(catalog, element));
	uint64_t slots = MAX(MAX(NODE_TARGET_BYTES - first, 0) / element->size, NODE_MIN_SLOTS);
	int64_t last = (int64_t)align_up(first + slots * element->size, TARGET_WORD);
	struct type *node = rules_part(catalog, type, "node");
	struct lead children = {SHAPE_SINGLE, node->name, .follow = follow_children,
				.words = slots + 1,
				.fields = {type_integer_at(NODE_FINISH - last, 1),
					   type_integer_at(NODE_MAX_COUNT - last, 1)}};
	struct member members[] = {
		{"slots",
		 type_counted_array(catalog, element, slots,
				    type_integer_at(NODE_FINISH - first, 1)),
		 .offset = first},
		{"children[]", type_lead(catalog, node, &children), .offset = last},
	};
	node->size = first + element->size;
	type_set_members(catalog, node, members, G_N_ELEMENTS(members));
	return rules_holding(catalog, type, root.offset, rules_to_part(catalog, node));
}

/* The lowest bit of its first word says whether it has allocated, and the others are its length. */
static struct type *inlined_vector_rule(struct catalog *catalog, struct type *type)
{
	struct member members[3];
	struct type *element = rules_element(catalog, type);
	if (!element ||
	    !rules_find(catalog, type, members, "metadata_", "inlined_data", "allocated_capacity",
			NULL) ||
	    members[0].type->size != TARGET_WORD)
		return NULL;
	int64_t metadata = (int64_t)members[0].offset, data = (int64_t)members[1].offset;
	struct number length = {metadata - data, TARGET_WORD, 1, UINT64_MAX};
	struct lead lead = {SHAPE_SPAN, .follow = container_follow_vector,
			    .fields = {length, type_number(&members[2], data)}};
	struct type *inlined =
		type_counted_array(catalog, element, members[1].type->size / element->size, length);
	return rules_either(catalog, type, (struct condition){{metadata, 1, 0, 1}, 1, false},
			    rules_holding(catalog, type, data, type_lead(catalog, element, &lead)),
			    rules_holding(catalog, type, data, inlined));
}

const struct rule rules_abseil[] = {
	{"absl::flat_hash_map", flat_rule},
	{"absl::flat_hash_set", flat_rule},
	{"absl::node_hash_map", node_rule},
	{"absl::node_hash_set", node_rule},
	{"absl::btree_map", btree_rule},
	{"absl::btree_multimap", btree_rule},
	{"absl::btree_set", btree_rule},
	{"absl::btree_multiset", btree_rule},
	{"absl::InlinedVector", inlined_vector_rule},
	{0},
};
