/*
 * The rules (see rules.h) for Boost's Unordered, MultiIndex and Container libraries, as of 1.74.
 * Members are found by name, so a release that has others is left as declared.
 */
#include "types/rules/cxx.h"
#include "types/type_name.h"

/* ptr_node in unordered/detail/implementation.hpp, and the hooks in intrusive/detail/. */
static const struct node_plan hash_node = {{"next"}, {0}, 16, true};
static const struct node_plan list_node = {{"next", "prev"}, {0, 8}, 16, true};
static const struct node_plan chain_node = {{"next"}, {0}, 8, true};
static const struct node_plan tree_node = {{"left", "right"}, {8, 16}, 24, false};

/* The list of all nodes begins in one more bucket at the end. */
static void follow_buckets(const struct container *table)
{
	uint64_t count = container_field(table, 0) + 1;
	container_own_array(table, count, (struct elements){.count = count});
}

static struct type *unordered_rule(struct catalog *catalog, struct type *type)
{
	struct member members[2];
	if (!rules_find(catalog, type, members, "buckets_", "bucket_count_", NULL) ||
	    members[0].type->kind != TYPE_POINTER)
		return NULL;
	struct lead lead = {SHAPE_SPAN, rules_key(catalog, type, "buckets"),
			    .follow = follow_buckets};
	return rules_container(
		catalog, type,
		rules_node_pointer(catalog, type, rules_element(catalog, type), &hash_node), lead,
		members, 2);
}

/* Adds a member of type `link` for each pointer or packed pointer, but for those in the value. */
static void add_links(struct catalog *catalog, struct type *part, uint64_t offset,
		      struct type *link, unsigned depth, GArray *members)
{
	part = type_complete(catalog, part);
	for (unsigned i = 0; i < part->member_count && depth < TYPE_MAX_DEPTH; i++) {
		const struct member *member = &part->members[i];
		struct member added = {member->name, link, .offset = offset + member->offset};
		if (member->is_base)
			add_links(catalog, member->type, added.offset, link, depth + 1, members);
		else if (member->type->kind == TYPE_POINTER ||
			 g_strcmp0(member->name, "parentcolor_") == 0)
			g_array_append_val(members, added);
	}
}

/* The arrays of hashed and random-access indices. Each index is a base of the one before it. */
static void add_indices(struct catalog *catalog, const struct type *whole, struct member index,
			struct type *link, unsigned depth, GArray *members)
{
	const struct type *type = type_complete(catalog, index.type);
	for (unsigned i = 0; i < type->member_count && depth < TYPE_MAX_DEPTH; i++) {
		struct member member = type->members[i], space[2];
		member.offset += index.offset;
		if (member.is_base) {
			add_indices(catalog, whole, member, link, depth + 1, members);
		} else if (rules_find(catalog, member.type, space, "spc.data_", "spc.n_", NULL)) {
			struct lead lead = {SHAPE_SPAN, rules_key(catalog, whole, "buckets"),
					    .follow = container_follow_counted,
					    .fields = {type_number(&space[1], space[0].offset)}};
			struct member array = {.type = type_lead(catalog, link, &lead),
					       .offset = member.offset + space[0].offset};
			g_array_append_val(members, array);
		}
	}
}

/* Two of its bases have a member of this name, and the other is the allocator. */
static bool find_header(struct catalog *catalog, const struct type *type, struct member *header)
{
	for (unsigned i = 0; i < type->member_count; i++) {
		if (type_find(catalog, type->members[i].type, "member", header) &&
		    header->type->kind == TYPE_POINTER) {
			header->offset += type->members[i].offset;
			return true;
		}
	}
	return false;
}

/*
 * A node has the value and then each index's links, which point into other nodes or into buckets.
 * The header is a node with no value.
 */
static struct type *multi_index_rule(struct catalog *catalog, struct type *type)
{
	struct member header;
	struct type *value = type_parameter(catalog, type, 0);
	if (!value || !find_header(catalog, type, &header))
		return NULL;
	struct type *declared = type_complete(catalog, header.type->target);
	struct type *node = rules_part(catalog, type, "node");
	struct type *head = rules_part(catalog, type, "header");
	struct type *link =
		type_lead(catalog, node,
			  &(struct lead){SHAPE_SINGLE, node->name, .past = LEAD_PAST_ANY,
					 .may_be_sentinel = true});
	node->size = head->size = declared->size;
	g_autoptr(GArray) members = ARRAY_OF(struct member);
	add_links(catalog, declared, 0, link, 0, members);
	type_set_members(catalog, head, (struct member *)members->data, members->len);
	g_array_append_val(members, ((struct member){.type = value}));
	type_set_members(catalog, node, (struct member *)members->data, members->len);

	header = (struct member){.type = rules_to_part(catalog, head), .offset = header.offset};
	g_array_append_val(g_array_set_size(members, 0), header);
	add_indices(catalog, type, (struct member){.type = type}, link, 0, members);
	return rules_holding_all(catalog, type, (struct member *)members->data, members->len);
}

static struct type *vector_rule(struct catalog *catalog, struct type *type)
{
	struct member members[3];
	if (!rules_find(catalog, type, members, "m_start", "m_size", "m_capacity", NULL) ||
	    members[0].type->kind != TYPE_POINTER)
		return NULL;
	return rules_container(catalog, type, members[0].type->target,
			       (struct lead){SHAPE_SPAN, .follow = container_follow_vector},
			       members, 3);
}

/* The elements that lie in the container itself, from the member `storage` on. */
static struct type *in_place(struct catalog *catalog, struct type *type, const char *storage,
			     uint64_t *capacity)
{
	struct member members[2];
	struct type *element = rules_element(catalog, type);
	if (!element || !rules_find(catalog, type, members, storage, "m_size", NULL))
		return NULL;
	uint64_t start = members[0].offset;
	*capacity = ((members[1].offset > start ? members[1].offset : type->size) - start) /
		    element->size;
	return rules_holding(
		catalog, type, start,
		type_counted_array(catalog, element, *capacity, type_number(&members[1], start)));
}

static struct type *static_vector_rule(struct catalog *catalog, struct type *type)
{
	uint64_t capacity;
	return in_place(catalog, type, "storage", &capacity);
}

static struct type *small_vector_rule(struct catalog *catalog, struct type *type)
{
	struct member capacity;
	struct condition is_small = {0};
	struct type *small = in_place(catalog, type, "m_storage_start", &is_small.value);
	if (!type_find(catalog, type, "m_capacity", &capacity))
		return NULL;
	is_small.field = type_number(&capacity, 0);
	return rules_either(catalog, type, is_small, small, vector_rule(catalog, type));
}

/* Its lowest bit is set while it is short. A long one has a length, a capacity and the pointer. */
static struct type *string_rule(struct catalog *catalog, struct type *type)
{
	struct member pointer = {.offset = 2 * (uint64_t)TARGET_WORD};
	if (type->size != pointer.offset + TARGET_WORD)
		return NULL;
	return rules_only_if(catalog, type, (struct condition){{0, 1, 0, 1}, 0, false},
			     rules_container(catalog, type, type_scalar(catalog, "char", 1),
					     (struct lead){.form = SHAPE_SPAN}, &pointer, 1));
}

static struct type *deque_rule(struct catalog *catalog, struct type *type)
{
	static const char *const paths[] = {"m_map", "m_start.m_node", "m_start.m_cur",
					    "m_finish.m_node", "m_finish.m_cur"};
	g_autofree char *options = type_name_argument(type->name, 1);
	return options ? NULL : rules_cxx_deque(catalog, type, paths, rules_cxx_follow_sgi_deque);
}

/* `hook` is the type of the links, which options can change. */
static struct type *linked(struct catalog *catalog, struct type *type, const char *first,
			   const char *hook, const struct node_plan *plan)
{
	struct member link;
	if (!type_find(catalog, type, first, &link) || link.type->kind != TYPE_POINTER ||
	    !type_name_is(link.type->target->name ?: "", hook))
		return NULL;
	return rules_holding(catalog, type, link.offset,
			     rules_node_pointer(catalog, type, rules_element(catalog, type), plan));
}

static struct type *list_rule(struct catalog *catalog, struct type *type)
{
	return linked(catalog, type, "m_header.next_", "boost::intrusive::list_node", &list_node);
}

static struct type *slist_rule(struct catalog *catalog, struct type *type)
{
	return linked(catalog, type, "header_holder_.next_", "boost::intrusive::slist_node",
		      &chain_node);
}

/* The header is red, which is a tag of 0, so its pointer to the root is a plain one. */
static struct type *tree_rule(struct catalog *catalog, struct type *type)
{
	return linked(catalog, type, "root.parent_", "boost::intrusive::compact_rbtree_node",
		      &tree_node);
}

const struct rule rules_boost[] = {
	{"boost::unordered_map", unordered_rule},
	{"boost::unordered_multimap", unordered_rule},
	{"boost::unordered_set", unordered_rule},
	{"boost::unordered_multiset", unordered_rule},
	{"boost::multi_index_container", multi_index_rule},
	{"boost::container::vector", vector_rule},
	{"boost::container::small_vector", small_vector_rule},
	{"boost::container::static_vector", static_vector_rule},
	{"boost::container::string", string_rule},
	{"boost::container::deque", deque_rule},
	{"boost::container::list", list_rule},
	{"boost::container::slist", slist_rule},
	{"boost::container::map", tree_rule},
	{"boost::container::multimap", tree_rule},
	{"boost::container::set", tree_rule},
	{"boost::container::multiset", tree_rule},
	{0},
};
