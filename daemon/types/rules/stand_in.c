#include "types/rules/stand_in.h"

static const char *const library_prefixes[] = {
	"std::", "__gnu_cxx::", "core::", "alloc::", "hashbrown::",
};

bool rules_is_library(const struct type *type)
{
	for (size_t i = 0; type->raw_name && i < G_N_ELEMENTS(library_prefixes); i++)
		if (g_str_has_prefix(type->raw_name, library_prefixes[i]))
			return true;
	return false;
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
