/*
 * The rules (see rules.h) for the containers of LLVM's C++ library. Members are found by name. The
 * offsets in nodes and strings are fixed, as part of its stable ABI (std::__1).
 */
#include "types/rules/cxx.h"
#include "types/vtables.h"

/* __list_node_base in <list>, __tree_node_base in <__tree>, __hash_node in <__hash_table>. */
static const struct node_plan list_node = {{"next", "prev"}, {8, 0}, 16, true};
static const struct node_plan forward_node = {{"next"}, {0}, 8, true};
static const struct node_plan tree_node = {{"left", "right"}, {0, 8}, 25, false};
static const struct node_plan hash_node = {{"next"}, {0}, 16, true};

enum {
	STRING_LONG_FLAG = 1, /* in the first byte */
	STRING_DATA = 16,
	FUNCTION_BUFFER_WORDS = 3,
	DEQUE_BLOCK_BYTES = 4096,
	DEQUE_LEAST_BLOCK_LENGTH = 16,
};

static struct type *vector_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_vector(catalog, type, (const char *[]){"__begin_", "__end_", "__end_cap_"})
		       ?: rules_cxx_vector(catalog, type,
					   (const char *[]){"__begin_", "__end_", "__cap_"});
}

static struct type *string_rule(struct catalog *catalog, struct type *type)
{
	struct condition is_long = {{0, 1, 0, STRING_LONG_FLAG}, STRING_LONG_FLAG, false};
	return rules_only_if(catalog, type, is_long,
			     rules_container(catalog, type, type_scalar(catalog, "char", 1),
					     (struct lead){.form = SHAPE_SPAN},
					     &(struct member){.offset = STRING_DATA}, 1));
}

static struct type *list_rule(struct catalog *catalog, struct type *type)
{
	struct member link;
	if (!type_find(catalog, type, "__next_", &link))
		return NULL;
	const struct node_plan *plan = link.offset ? &list_node : &forward_node;
	return rules_holding(
		catalog, type, link.offset,
		rules_node_pointer(catalog, type, type_parameter(catalog, type, 0), plan));
}

static struct type *value_of(struct catalog *catalog, struct type *type, const char *table)
{
	struct member member;
	return type_find(catalog, type, table, &member) ? type_parameter(catalog, member.type, 0)
							: NULL;
}

static struct type *tree_rule(struct catalog *catalog, struct type *type)
{
	struct member root;
	if (!type_find(catalog, type, "__left_", &root))
		return NULL;
	return rules_holding(
		catalog, type, root.offset,
		rules_node_pointer(catalog, type, value_of(catalog, type, "__tree_"), &tree_node));
}

/* The number of buckets is in the deleter of their array, which follows the pointer. */
static struct type *hash_rule(struct catalog *catalog, struct type *type)
{
	struct member members[3];
	if (!rules_find(catalog, type, members, "__next_", "__bucket_list_", NULL))
		return NULL;
	members[2] = (struct member){.type = type_scalar(catalog, "unsigned long", TARGET_WORD),
				     .offset = members[1].offset + TARGET_WORD};
	return rules_cxx_hash_table(
		catalog, type,
		rules_node_pointer(catalog, type, value_of(catalog, type, "__table_"), &hash_node),
		members);
}

static void follow_deque(const struct container *deque)
{
	target_addr map = container_pointer(deque);
	uint64_t length = MAX(DEQUE_BLOCK_BYTES / deque->slot->shape->type->target->size,
			      DEQUE_LEAST_BLOCK_LENGTH);
	struct range blocks = {(container_field(deque, 0) - map) / TARGET_WORD,
			       (container_field(deque, 1) - map) / TARGET_WORD};
	uint64_t first = blocks.start * length + container_field(deque, 2);
	rules_cxx_follow_deque(deque, length, blocks, range_at(first, container_field(deque, 3)));
}

static struct type *deque_rule(struct catalog *catalog, struct type *type)
{
	static const char *const paths[] = {"__map_.__first_", "__map_.__begin_", "__map_.__end_",
					    "__start_", "__size_"};
	return rules_cxx_deque(catalog, type, paths, follow_deque);
}

static struct type *shared_ptr_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_shared_ptr(catalog, type, "__ptr_", "__cntrl_", true);
}

static struct type *weak_ptr_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_shared_ptr(catalog, type, "__ptr_", "__cntrl_", false);
}

/* The count of owners, which follows the vtable's address, is one less than their number. */
static struct type *shared_block_rule(struct catalog *catalog, struct type *type)
{
	struct condition has_owners = {{TARGET_WORD, TARGET_WORD, 0, UINT64_MAX}, UINT64_MAX, true};
	struct member storage;
	if (!type_find(catalog, type, "__storage_", &storage))
		return NULL;
	return rules_only_if(
		catalog, type, has_owners,
		rules_holding(catalog, type, storage.offset, type_parameter(catalog, type, 0)));
}

static struct type *optional_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_optional(catalog, type, "__engaged_");
}

static struct type *variant_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_variant(catalog, type, "__data", "__index");
}

/* A small callable lies in the function's own buffer, and has a vtable as a large one does. */
static void follow_small_callable(const struct container *function)
{
	target_addr address = function->instance->address;
	if (!address || container_field(function, 0) != address + function->at)
		return;
	const struct shape *class = vtables_class(function->catalog, function->worker,
						  container_pointer(function), NULL);
	if (class && class->type->size <= function->slot->size)
		function->embed(function, class);
}

static struct type *function_rule(struct catalog *catalog, struct type *type)
{
	struct member members[2];
	if (!rules_find(catalog, type, members, "__f_.__buf_", "__f_.__f_", NULL))
		return NULL;
	struct lead buffer = {SHAPE_SPAN, .words = FUNCTION_BUFFER_WORDS,
			      .follow = follow_small_callable,
			      .fields = {type_number(&members[1], members[0].offset)}};
	members[0].name = members[1].name = NULL;
	members[0].type = type_lead(catalog, type_scalar(catalog, "char", 1), &buffer);
	return rules_holding_all(catalog, type, members, G_N_ELEMENTS(members));
}

static struct type *any_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_any(catalog, type, "__s", "__h")
		       ?: rules_cxx_any(catalog, type, "__s_", "__h_");
}

const struct rule rules_libcxx[] = {
	{"std::vector", vector_rule},
	{"std::string", string_rule},
	{"std::deque", deque_rule},
	{"std::list", list_rule},
	{"std::forward_list", list_rule},
	{"std::map", tree_rule},
	{"std::multimap", tree_rule},
	{"std::set", tree_rule},
	{"std::multiset", tree_rule},
	{"std::unordered_map", hash_rule},
	{"std::unordered_multimap", hash_rule},
	{"std::unordered_set", hash_rule},
	{"std::unordered_multiset", hash_rule},
	{"std::unique_ptr", rules_cxx_unique_ptr},
	{"std::shared_ptr", shared_ptr_rule},
	{"std::weak_ptr", weak_ptr_rule},
	{"std::__shared_ptr_emplace", shared_block_rule},
	{"std::function", function_rule},
	{"std::any", any_rule},
	{"std::optional", optional_rule},
	{"std::variant", variant_rule},
	{0},
};
