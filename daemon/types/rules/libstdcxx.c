/*
 * The rules (see rules.h) for the containers of GNU's C++ library, from gcc 5 on. Members are found
 * by name. The offsets in nodes are fixed, as part of its ABI.
 */

#include "types/rules/cxx.h"

/* _List_node_base in bits/stl_list.h, _Rb_tree_node_base in bits/stl_tree.h, and the like. */
static const struct node_plan list_node = {{"next", "prev"}, {0, 8}, 16, true};
static const struct node_plan tree_node = {{"left", "right"}, {16, 24}, 32, false};
static const struct node_plan chain_node = {{"next"}, {0}, 8, true};

enum {
	FUNCTION_BUFFER = 16,
};

static struct type *vector_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_vector(catalog, type,
				(const char *[]){"_M_start", "_M_finish", "_M_end_of_storage"});
}

/* clang leaves this class out, since the library has it. Only an allocator precedes the pointer. */
static struct type *string_rule(struct catalog *catalog, struct type *type)
{
	struct member pointer;
	if (!type_find(catalog, type, "_M_p", &pointer))
		pointer.offset = g_str_has_prefix(type->name, "std::pmr::") ? TARGET_WORD : 0;
	return rules_container(catalog, type, type_scalar(catalog, "char", 1),
			       (struct lead){.form = SHAPE_SPAN}, &pointer, 1);
}

static struct type *linked(struct catalog *catalog, struct type *type, const char *first,
			   struct type *element, const struct node_plan *plan)
{
	struct member link;
	if (!type_find(catalog, type, first, &link))
		return NULL;
	return rules_holding(catalog, type, link.offset,
			     rules_node_pointer(catalog, type, element, plan));
}

static struct type *list_rule(struct catalog *catalog, struct type *type)
{
	return linked(catalog, type, "_M_next", type_parameter(catalog, type, 0), &list_node);
}

static struct type *forward_list_rule(struct catalog *catalog, struct type *type)
{
	return linked(catalog, type, "_M_next", type_parameter(catalog, type, 0), &chain_node);
}

static struct type *value_of(struct catalog *catalog, struct type *type, const char *table)
{
	struct member member;
	return type_find(catalog, type, table, &member) ? type_parameter(catalog, member.type, 1)
							: NULL;
}

static struct type *tree_rule(struct catalog *catalog, struct type *type)
{
	return linked(catalog, type, "_M_header._M_parent", value_of(catalog, type, "_M_t"),
		      &tree_node);
}

static struct type *hash_rule(struct catalog *catalog, struct type *type)
{
	struct member members[3];
	if (!rules_find(catalog, type, members, "_M_before_begin", "_M_buckets", "_M_bucket_count",
			NULL))
		return NULL;
	return rules_cxx_hash_table(
		catalog, type,
		rules_node_pointer(catalog, type, value_of(catalog, type, "_M_h"), &chain_node),
		members);
}

static struct type *deque_rule(struct catalog *catalog, struct type *type)
{
	static const char *const paths[] = {"_M_map", "_M_start._M_node", "_M_start._M_cur",
					    "_M_finish._M_node", "_M_finish._M_cur"};
	return rules_cxx_deque(catalog, type, paths, rules_cxx_follow_sgi_deque);
}

static struct type *shared_ptr_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_shared_ptr(catalog, type, "_M_ptr", "_M_pi", true);
}

static struct type *weak_ptr_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_shared_ptr(catalog, type, "_M_ptr", "_M_pi", false);
}

/* While only weak pointers are left, the object has been destroyed. */
static struct type *shared_block_rule(struct catalog *catalog, struct type *type)
{
	struct member members[2];
	if (!rules_find(catalog, type, members, "_M_use_count", "_M_impl._M_storage", NULL))
		return NULL;
	return rules_only_if(
		catalog, type, (struct condition){type_number(&members[0], 0), 0, true},
		rules_holding(catalog, type, members[1].offset, type_parameter(catalog, type, 0)));
}

static struct type *optional_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_optional(catalog, type, "_M_engaged");
}

static struct type *variant_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_variant(catalog, type, "_M_u", "_M_index");
}

static bool needs_destructor(struct catalog *catalog, struct type *type, unsigned depth)
{
	type = type_complete(catalog, type);
	bool needs = type->has_destructor || type->is_declaration;
	for (unsigned i = 0; i < type->member_count && !needs && depth < TYPE_MAX_DEPTH; i++)
		needs = needs_destructor(catalog, type->members[i].type, depth + 1);
	return needs;
}

/*
 * The shape of the callable in a std::function, from its `_M_manager`. That points to a static
 * function of a class whose last template argument is the callable.
 */
static const void *ask_callable(struct catalog *catalog, const void *about G_GNUC_UNUSED,
				uint64_t manager)
{
	struct type *handler = type_of_method(catalog, manager, "_M_manager");
	struct type *callable =
		handler ? type_parameter(catalog, handler, handler->parameter_count - 1) : NULL;
	if (!callable || !type_is_record(callable))
		return NULL;
	bool is_apart = callable->size > FUNCTION_BUFFER || needs_destructor(catalog, callable, 0);
	return shape_intern(catalog,
			    (struct shape){is_apart ? SHAPE_SINGLE : SHAPE_PART, .type = callable});
}

static void follow_function(const struct container *function)
{
	rules_cxx_follow_erased(function, ask_callable);
}

static struct type *function_rule(struct catalog *catalog, struct type *type)
{
	struct member members[2];
	if (!rules_find(catalog, type, members, "_M_functor", "_M_manager", NULL))
		return NULL;
	return rules_container(
		catalog, type, type_scalar(catalog, "char", 1),
		(struct lead){SHAPE_SPAN, .follow = follow_function, .is_loose = true, .words = 2},
		members, 2);
}

static struct type *any_rule(struct catalog *catalog, struct type *type)
{
	return rules_cxx_any(catalog, type, "_M_storage", "_M_manager");
}

const struct rule rules_libstdcxx[] = {
	{"std::vector", vector_rule},
	{"std::string", string_rule},
	{"std::deque", deque_rule},
	{"std::list", list_rule},
	{"std::forward_list", forward_list_rule},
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
	{"std::_Sp_counted_ptr_inplace", shared_block_rule},
	{"std::function", function_rule},
	{"std::any", any_rule},
	{"std::optional", optional_rule},
	{"std::variant", variant_rule},
	{0},
};
