#include "types/rules/stand_in.h"

#include <string.h>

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

bool rules_is_counted_box(const struct type *type)
{
	const char *name = type->name ?: "";
	return g_str_has_prefix(name, "alloc::rc::RcInner<") ||
	       g_str_has_prefix(name, "alloc::sync::ArcInner<");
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

struct type *rules_either(struct catalog *catalog, const struct type *whole,
			  struct condition condition, struct type *one, struct type *other)
{
	struct variant variants[] = {{&condition, 1, one}, {NULL, 0, other}};
	return one && other ? type_choice(catalog, whole->size, variants, G_N_ELEMENTS(variants))
			    : NULL;
}

struct type *rules_only_if(struct catalog *catalog, const struct type *whole,
			   struct condition condition, struct type *held)
{
	return rules_either(catalog, whole, condition, held, type_void(catalog));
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

const char *rules_key(struct catalog *catalog, const struct type *container, const char *role)
{
	return catalog_text(catalog, "%s%s%s", container->name, *role ? " " : "", role);
}

struct type *rules_part(struct catalog *catalog, const struct type *container, const char *role)
{
	struct type *part = type_struct(catalog, NULL, 0);
	part->name = rules_key(catalog, container, role);
	return part;
}

struct type *rules_to_part(struct catalog *catalog, struct type *part)
{
	return part ? type_lead(catalog, part, &(struct lead){SHAPE_SINGLE, .key = part->name})
		    : NULL;
}

struct type *rules_lay_out(struct catalog *catalog, struct type *type, struct member *members,
			   unsigned count)
{
	uint64_t end = 0, alignment = 1;
	for (struct member *member = members; member < members + count; member++) {
		if (!member->type || member->type->is_declaration)
			return NULL;
		uint64_t own = type_alignment(catalog, member->type);
		member->offset = align_up(end, own);
		end = member->offset + member->type->size;
		alignment = MAX(alignment, own);
	}
	type->size = align_up(end, alignment);
	type_set_members(catalog, type, members, count);
	return type;
}

struct member rules_integers(struct catalog *catalog, unsigned count, unsigned size)
{
	return (struct member){
		.type = type_array(catalog, type_scalar(catalog, "int", size), count)};
}

struct type *rules_void_pointer(struct catalog *catalog)
{
	return type_pointer(catalog, type_void(catalog), NULL, NULL);
}

struct type *rules_unknown_words(struct catalog *catalog, uint64_t count)
{
	struct type *word = type_scalar(catalog, "uintptr_t", TARGET_WORD);
	word->holds_address = true;
	return type_array(catalog, word, count);
}

struct type *rules_element(struct catalog *catalog, struct type *container)
{
	struct type *first = type_parameter(catalog, container, 0);
	if (!g_strstr_len(container->name, (gssize)strcspn(container->name, "<"), "map"))
		return first && first->size ? first : NULL;
	struct type *second = type_parameter(catalog, container, 1);
	return RULES_LAY_OUT(catalog, type_struct(catalog, NULL, 0), {"first", .type = first},
			     {"second", .type = second});
}

struct type *rules_node_pointer(struct catalog *catalog, const struct type *container,
				struct type *element, const struct node_plan *plan)
{
	if (!element || !element->size)
		return NULL;
	uint64_t offset = align_up(plan->header_size, type_alignment(catalog, element));
	struct type *node = type_struct(catalog, rules_key(catalog, container, "node"),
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
