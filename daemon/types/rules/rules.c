#include "types/rules/rules.h"

#include <string.h>

#include "types/type_name.h"

static const char *const internal_types[] = {
	"std::__detail::_List_node_base",
	"std::_List_node",
	"std::_Rb_tree_node_base",
	"std::_Rb_tree_node",
	"std::_Fwd_list_node_base",
	"std::__detail::_Hash_node_base",
	"std::__detail::_Hash_node",
	"std::__list_node_base",
	"std::__tree_node_base",
	"std::__tree_end_node",
	"std::__tree_node",
	"std::__hash_node_base",
	"std::__hash_node",
	"std::__forward_begin_node",
	"alloc::collections::btree::node::LeafNode",
	"alloc::collections::btree::node::InternalNode",
	"absl::container_internal::ctrl_t",
	"absl::container_internal::map_slot_type",
	"absl::container_internal::btree_node",
	"google::protobuf::internal::SerialArena::CleanupNode",
	"boost::unordered::detail::ptr_bucket",
	"boost::intrusive::list_node",
	"boost::intrusive::slist_node",
	"boost::intrusive::compact_rbtree_node",
};

static const struct rule *find_in(const struct rule *table, const char *name)
{
	for (const struct rule *rule = table; rule->stem; rule++)
		if (type_name_is(name, rule->stem))
			return rule;
	return NULL;
}

static const struct rule *find_rule(const struct type *type)
{
	static const char pmr[] = "std::pmr::";
	const struct rule *tables[] = {
		g_str_has_prefix(type->raw_name, "std::__1::") ? rules_libcxx : rules_libstdcxx,
		rules_rust,
		rules_abseil,
		rules_boost,
		rules_protobuf,
		rules_qt};
	g_autofree char *name = g_str_has_prefix(type->name, pmr)
					? g_strconcat("std::", type->name + strlen(pmr), NULL)
					: g_strdup(type->name);
	const struct rule *rule = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(tables) && !rule; i++)
		rule = find_in(tables[i], name);
	return rule;
}

struct type *rules_stand_in(struct catalog *catalog, struct type *type)
{
	if (!type->has_stand_in) {
		type->has_stand_in = true;
		const struct rule *rule = type->raw_name ? find_rule(type) : NULL;
		type->stand_in =
			rule ? rule->apply(catalog, type) : rules_rust_wide_pointer(catalog, type);
	}
	return type->stand_in;
}

struct type *rules_pointer_to(struct catalog *catalog, struct type *target)
{
	if (!target->has_pointer && type_is_record(target) && target->name) {
		target->has_pointer = true;
		const struct rule *rule =
			find_in(rules_glib, target->name) ?: find_in(rules_tokio, target->name);
		target->pointer = rule ? rule->apply(catalog, target) : NULL;
	}
	return target->pointer;
}

bool rules_is_internal(const struct type *type)
{
	for (size_t i = 0; i < G_N_ELEMENTS(internal_types) && type->name; i++)
		if (type_name_is(type->name, internal_types[i]))
			return true;
	return false;
}

bool rules_shows_member(const struct type *owner, const struct member *member)
{
	if (rules_is_library(owner))
		return strcmp(member->name, "first") == 0 || strcmp(member->name, "second") == 0;
	/* The only field of a Rust tuple or variant. */
	return owner->member_count > 1 || strcmp(member->name, "__0") != 0;
}
