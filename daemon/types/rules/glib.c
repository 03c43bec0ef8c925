/*
 * The rules (see rules.h) for pointers to GLib's containers. Its headers show a part of each or
 * nothing, so they are laid out here as in garray.c, gbytes.c, ghash.c and gtree.c, from 2.60 on.
 * Their elements are void pointers, to which a hint can give a type.
 */
#include "types/rules/stand_in.h"

/* A pointer to an array, whose length is in the integer at that distance from the pointer. */
static struct type *counted(struct catalog *catalog, const struct type *type, const char *role,
			    struct type *element, struct number length)
{
	struct lead lead = {SHAPE_SPAN, rules_key(catalog, type, role),
			    .follow = container_follow_counted, .fields = {length}};
	return type_lead(catalog, element, &lead);
}

/* An array whose length is not kept in bytes or pointers. */
static struct type *bytes(struct catalog *catalog, const struct type *type, const char *role)
{
	return type_lead(catalog, rules_unknown_words(catalog, 1)->target,
			 &(struct lead){SHAPE_SPAN, .key = rules_key(catalog, type, role)});
}

static struct type *array_rule(struct catalog *catalog, struct type *type)
{
	return rules_to_part(catalog, RULES_LAY_OUT(catalog, rules_part(catalog, type, ""),
						    {"data", .type = bytes(catalog, type, "data")},
						    rules_integers(catalog, 4, TARGET_WORD)));
}

static struct type *pointer_array_rule(struct catalog *catalog, struct type *type)
{
	struct type *elements = counted(catalog, type, "data", rules_void_pointer(catalog),
					type_integer_at(TARGET_WORD, sizeof(int)));
	return rules_to_part(catalog, RULES_LAY_OUT(catalog, rules_part(catalog, type, ""),
						    {"pdata", .type = elements},
						    rules_integers(catalog, 3, TARGET_WORD)));
}

/* The data may be borrowed, and `user_data` is what is freed with it. */
static struct type *bytes_rule(struct catalog *catalog, struct type *type)
{
	struct lead data = {SHAPE_SPAN, rules_key(catalog, type, "data"), .is_loose = true,
			    .follow = container_follow_counted,
			    .fields = {type_integer_at(TARGET_WORD, TARGET_WORD)}};
	return rules_to_part(
		catalog,
		RULES_LAY_OUT(catalog, rules_part(catalog, type, ""),
			      {"data",
			       .type = type_lead(catalog, type_scalar(catalog, "char", 1), &data)},
			      rules_integers(catalog, 3, TARGET_WORD),
			      {"user_data", .type = rules_void_pointer(catalog)}));
}

/* While all keys or all values are small numbers, their array has 32 bits for each. */
static void follow_keys(const struct container *table)
{
	uint64_t count = container_field(table, 1) ? container_field(table, 0) : 0;
	container_own_array(table, count, (struct elements){.count = count});
}

/* A set has one array for both. */
static void follow_values(const struct container *table)
{
	if (container_pointer(table) != container_field(table, 2))
		follow_keys(table);
}

static struct type *hash_table_rule(struct catalog *catalog, struct type *type)
{
	enum {
		ARE_BIG = 24,
		KEYS = 32,
		HASHES = 40,
		VALUES = 48
	};
	struct lead keys = {
		SHAPE_SPAN, rules_key(catalog, type, "keys"), .follow = follow_keys,
		.fields = {type_integer_at(-KEYS, TARGET_WORD), {ARE_BIG - KEYS, 1, 0, 1}}};
	struct lead values = {SHAPE_SPAN, rules_key(catalog, type, "values"),
			      .follow = follow_values,
			      .fields = {type_integer_at(-VALUES, TARGET_WORD),
					 {ARE_BIG - VALUES, 1, 1, 1},
					 type_integer_at(KEYS - VALUES, TARGET_WORD)}};
	struct type *hashes =
		counted(catalog, type, "hashes", type_scalar(catalog, "int", sizeof(int)),
			type_integer_at(-HASHES, TARGET_WORD));
	struct type *any = rules_void_pointer(catalog);
	return rules_to_part(catalog,
			     RULES_LAY_OUT(catalog, rules_part(catalog, type, ""),
					   rules_integers(catalog, 4, TARGET_WORD),
					   {"keys", .type = type_lead(catalog, any, &keys)},
					   {"hashes", .type = hashes},
					   {"values", .type = type_lead(catalog, any, &values)},
					   rules_integers(catalog, 5, TARGET_WORD)));
}

/* The tree is threaded, so a link that leads to no child leads to a neighbour. */
static struct type *tree_node_rule(struct catalog *catalog, struct type *type G_GNUC_UNUSED)
{
	struct type *node = rules_part(catalog, type_name_only(catalog, "GTreeNode"), "");
	struct type *link = rules_to_part(catalog, node), *any = rules_void_pointer(catalog);
	RULES_LAY_OUT(catalog, node, {"key", .type = any}, {"value", .type = any},
		      {"left", .type = link}, {"right", .type = link},
		      rules_integers(catalog, 3, 1));
	return link;
}

static struct type *tree_rule(struct catalog *catalog, struct type *type)
{
	return rules_to_part(
		catalog, RULES_LAY_OUT(catalog, rules_part(catalog, type, ""),
				       {"root", .type = tree_node_rule(catalog, type)},
				       rules_integers(catalog, 3, TARGET_WORD),
				       {"key_compare_data", .type = rules_void_pointer(catalog)},
				       rules_integers(catalog, 2, sizeof(int))));
}

const struct rule rules_glib[] = {
	{"GArray", array_rule},
	{"GByteArray", array_rule},
	{"GPtrArray", pointer_array_rule},
	{"GBytes", bytes_rule},
	{"GHashTable", hash_table_rule},
	{"GTree", tree_rule},
	{"GTreeNode", tree_node_rule},
	{0},
};
