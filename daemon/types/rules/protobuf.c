/*
 * The rules (see rules.h) for the fields of Protocol Buffers' C++ messages, as in arenastring.h,
 * repeated_field.h, repeated_ptr_field.h and map.h of release 3.21.
 */
#include "types/dwarf_types.h"
#include "types/rules/stand_in.h"

enum {
	STRING_TAG_BITS = 3,
	HEADER = 8, /* of a repeated field's buffer: its arena, or how many elements it has made */
};

static struct type *string_rule(struct catalog *catalog, struct type *type)
{
	struct member pointer;
	if (!type_find(catalog, type, "ptr_", &pointer))
		return NULL;
	struct lead lead = {SHAPE_SINGLE, catalog_text(catalog, "std::string"),
			    .tag_bits = STRING_TAG_BITS};
	return rules_container(catalog, type,
			       dwarf_types_named(catalog, type->module, "std::string")[0], lead,
			       &pointer, 1);
}

/* While it has no capacity, the pointer is to its arena. */
static struct type *repeated_rule(struct catalog *catalog, struct type *type)
{
	struct member members[3];
	if (!rules_find(catalog, type, members, "arena_or_elements_", "current_size_",
			"total_size_", NULL))
		return NULL;
	struct lead lead = {SHAPE_SPAN, .follow = container_follow_vector, .past = HEADER,
			    .header = HEADER};
	return rules_container(catalog, type, rules_element(catalog, type), lead, members, 3);
}

/* Elements that were cleared stay allocated, and the header counts them too. */
static void follow_pointers(const struct container *field)
{
	uint32_t made = container_read_u32(field, container_pointer(field));
	if (made <= container_field(field, 0))
		container_own_array(field, container_field(field, 0),
				    (struct elements){.count = made});
}

static struct type *repeated_pointer_rule(struct catalog *catalog, struct type *type)
{
	struct member members[2];
	struct type *element = type_parameter(catalog, type, 0);
	if (!element || !rules_find(catalog, type, members, "rep_", "total_size_", NULL))
		return NULL;
	return rules_container(
		catalog, type, type_lead(catalog, element, &(struct lead){.form = SHAPE_SINGLE}),
		(struct lead){SHAPE_SPAN, .follow = follow_pointers, .header = HEADER}, members, 2);
}

/* Two buckets with one pointer share a tree in place of their lists. It is rare, and not followed.
 */
static void follow_buckets(const struct container *map)
{
	const struct image *image = map->instance->image;
	target_addr table = container_pointer(map);
	uint64_t count = container_field(map, 0), lists = 0;
	if (!image_captured(image, table, MIN(container_bytes(map, count), TARGET_ADDRESS_END)))
		return;
	for (; lists + 1 < count; lists += 2) {
		target_addr first = image_word(image, table + lists * TARGET_WORD);
		if (first && first == image_word(image, table + (lists + 1) * TARGET_WORD))
			break;
	}
	container_own_array(map, count, (struct elements){.count = lists});
}

static struct type *map_rule(struct catalog *catalog, struct type *type)
{
	struct member members[2];
	struct type *node = rules_part(catalog, type, "node");
	struct type *link = rules_to_part(catalog, node);
	if (!rules_find(catalog, type, members, "elements_.table_", "elements_.num_buckets_",
			NULL) ||
	    !RULES_LAY_OUT(catalog, node, {"first", .type = type_parameter(catalog, type, 0)},
			   {"second", .type = type_parameter(catalog, type, 1)},
			   {"next", .type = link}))
		return NULL;
	struct lead lead = {SHAPE_SPAN, rules_key(catalog, type, "buckets"),
			    .follow = follow_buckets};
	return rules_container(catalog, type, link, lead, members, 2);
}

const struct rule rules_protobuf[] = {
	{"google::protobuf::internal::ArenaStringPtr", string_rule},
	{"google::protobuf::RepeatedField", repeated_rule},
	{"google::protobuf::RepeatedPtrField", repeated_pointer_rule},
	{"google::protobuf::Map", map_rule},
	{0},
};
