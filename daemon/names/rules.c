#include "names/rules.h"

#include <string.h>

#include "names/type_name.h"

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
};

static const char *const library_prefixes[] = {
	"std::", "__gnu_cxx::", "core::", "alloc::", "hashbrown::",
};

static const struct rule *find_rule(const struct type *type)
{
	const struct rule *tables[] = {
		g_str_has_prefix(type->raw_name, "std::__1::") ? rules_libcxx : rules_libstdcxx,
		rules_rust};
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const struct rule *rule = tables[i]; rule->stem; rule++)
			if (type_name_is(type->name, rule->stem))
				return rule;
	return NULL;
}

struct type *rules_stand_in(struct catalog *catalog, struct type *type)
{
	if (!type->has_stand_in) {
		type->has_stand_in = true;
		const struct rule *rule = rules_is_library(type) ? find_rule(type) : NULL;
		type->stand_in =
			rule ? rule->apply(catalog, type) : rules_rust_wide_pointer(catalog, type);
	}
	return type->stand_in;
}

bool rules_is_library(const struct type *type)
{
	for (size_t i = 0; type->raw_name && i < G_N_ELEMENTS(library_prefixes); i++)
		if (g_str_has_prefix(type->raw_name, library_prefixes[i]))
			return true;
	return false;
}

bool rules_is_internal(const struct type *type)
{
	for (size_t i = 0; i < G_N_ELEMENTS(internal_types) && rules_is_library(type); i++)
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

const char *rules_class_key(struct catalog *catalog, const struct type *type)
{
	static const struct {
		const char *stem, *role;
	} keys[] = {
		{"std::_Sp_counted_ptr_inplace", "block"}, {"std::__shared_ptr_emplace", "block"},
		{"std::_Sp_counted_ptr", "count"},         {"std::_Sp_counted_deleter", "count"},
		{"std::__shared_ptr_pointer", "count"},
	};
	if (type_name_is(type->name, "std::__function::__func")) {
		g_autofree char *callable = type_name_argument(type->name, 0);
		return catalog_text(catalog, "std::function holding %s", callable ?: "");
	}
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *held = type_name_is(type->name, keys[i].stem)
						? type_name_argument(type->name, 0)
						: NULL;
		if (!held)
			continue;
		bool is_pointer = strcmp(keys[i].role, "count") == 0 && g_str_has_suffix(held, "*");
		return catalog_text(catalog, "std::shared_ptr<%.*s> %s",
				    (int)strlen(held) - is_pointer, held, keys[i].role);
	}
	return NULL;
}

struct type *rules_holding_all(struct catalog *catalog, const struct type *whole,
			       const struct member *members, unsigned count)
{
	struct type *holder = type_struct(catalog, NULL, whole->size);
	type_set_members(catalog, holder, members, count);
	return holder;
}

struct type *rules_holding(struct catalog *catalog, const struct type *whole, uint64_t offset,
			   struct type *held)
{
	struct member member = {.type = held, .offset = offset};
	return held ? rules_holding_all(catalog, whole, &member, 1) : NULL;
}

struct type *rules_only_if(struct catalog *catalog, const struct type *whole,
			   struct condition condition, struct type *held)
{
	struct variant variants[] = {{&condition, 1, held}, {NULL, 0, type_void(catalog)}};
	return held ? type_choice(catalog, whole->size, variants, G_N_ELEMENTS(variants)) : NULL;
}

bool rules_find(struct catalog *catalog, struct type *type, struct member *found, ...)
{
	va_list paths;
	va_start(paths, found);
	const char *path;
	while ((path = va_arg(paths, const char *)) && type_find(catalog, type, path, found))
		found++;
	va_end(paths);
	return !path;
}

struct type *rules_container(struct catalog *catalog, const struct type *whole, struct type *target,
			     struct lead lead, const struct member *members, unsigned count)
{
	if (!target)
		return NULL;
	for (unsigned i = 1; i < count; i++)
		lead.fields[i - 1] = type_number(&members[i], members[0].offset);
	return rules_holding(catalog, whole, members[0].offset,
			     type_lead(catalog, type_complete(catalog, target), &lead));
}

struct type *rules_node_pointer(struct catalog *catalog, const struct type *container,
				struct type *element, const struct node_plan *plan)
{
	if (!element || !element->size)
		return NULL;
	uint64_t offset = align_up(plan->header_size, type_alignment(catalog, element));
	struct type *node = type_struct(catalog, catalog_text(catalog, "%s node", container->name),
					align_up(offset + element->size, TARGET_WORD));
	struct type *pointer = type_lead(catalog, node,
					 &(struct lead){SHAPE_SINGLE, .key = node->name,
							.may_be_sentinel = plan->may_be_sentinel});
	struct member members[] = {
		{.type = element, .offset = offset},
		{plan->links[0], pointer, .offset = plan->link_offsets[0]},
		{plan->links[1], pointer, .offset = plan->link_offsets[1]},
	};
	if (!node->is_loaded)
		type_set_members(catalog, node, members, plan->links[1] ? 3 : 2);
	return pointer;
}
