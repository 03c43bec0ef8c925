/*
 * The rules (see rules.h) for Rust's containers, slices and trait objects. Members are found by
 * name, as their order changes between builds.
 */
#include <string.h>

#include "types/dwarf_types.h"
#include "types/rules/stand_in.h"

static void follow_vec(const struct container *vec)
{
	uint64_t capacity = container_field(vec, 0), length = container_field(vec, 1);
	if (capacity && length <= capacity)
		container_own_buffer(vec, container_bytes(vec, capacity),
				     (struct elements){.count = length});
}

static struct type *vec_rule(struct catalog *catalog, struct type *type)
{
	struct member members[3];
	if (!rules_find(catalog, type, members, "buf.ptr", "buf.cap", "len", NULL))
		return NULL;
	return rules_container(catalog, type, type_parameter(catalog, type, 0),
			       (struct lead){SHAPE_SPAN, .follow = follow_vec}, members, 3);
}

static void own_ring(const struct container *deque, uint64_t first, uint64_t length)
{
	uint64_t capacity = container_field(deque, 0);
	if (first < capacity && length <= capacity)
		container_own_buffer(deque, container_bytes(deque, capacity),
				     (struct elements){first, length, capacity});
}

static void follow_deque(const struct container *deque)
{
	own_ring(deque, container_field(deque, 1), container_field(deque, 2));
}

/* Before Rust 1.67 it had two ends, in a ring whose size was a power of two. */
static void follow_old_deque(const struct container *deque)
{
	uint64_t first = container_field(deque, 1), end = container_field(deque, 2);
	own_ring(deque, first, (end - first) & (container_field(deque, 0) - 1));
}

static struct type *deque_rule(struct catalog *catalog, struct type *type)
{
	struct member members[4];
	struct lead lead = {SHAPE_SPAN, .follow = follow_old_deque};
	if (!rules_find(catalog, type, members, "buf.ptr", "buf.cap", "tail", "head", NULL)) {
		lead.follow = follow_deque;
		if (!rules_find(catalog, type, members, "buf.ptr", "buf.cap", "head", "len", NULL))
			return NULL;
	}
	return rules_container(catalog, type, type_parameter(catalog, type, 0), lead, members, 4);
}

/* The pointer leads to the control bytes, in the middle of the allocation. */
static void follow_table(const struct container *table)
{
	enum {
		TRAILING_CONTROLS = 16
	};
	uint64_t buckets = container_field(table, 0) + 1;
	if (buckets < 2 || buckets > INT32_MAX || buckets & (buckets - 1))
		return;
	uint64_t below =
		instance_table_controls(table->slot->shape, buckets, container_stride(table));
	table->own(table, (struct owned){container_pointer(table) - below,
					 below + buckets + TRAILING_CONTROLS,
					 true,
					 table->slot->shape,
					 {.count = buckets}});
}

static struct type *hash_rule(struct catalog *catalog, struct type *type)
{
	struct member members[2], table = {.type = type};
	if (!rules_find(catalog, type, members, "ctrl", "bucket_mask", NULL) ||
	    (!g_str_has_prefix(type->name, "hashbrown::raw::") &&
	     !type_find(catalog, type, "table", &table)))
		return NULL;
	struct lead lead = {SHAPE_TABLE, rules_key(catalog, type, "buckets"),
			    .follow = follow_table};
	return rules_container(catalog, type, type_parameter(catalog, table.type, 0), lead, members,
			       2);
}

static struct type *counted_array(struct catalog *catalog, struct type *element,
				  const struct member *array, const struct member *length)
{
	return type_counted_array(catalog, element, array->type->count,
				  type_number(length, array->offset));
}

/* An inner node is a leaf and then one more edge than it has keys; a child knows its parent. */
static void follow_edges(const struct container *edges)
{
	const struct instance *node = edges->instance;
	uint64_t parent_field = edges->at + edges->slot->lead->fields[1].offset;
	for (uint64_t i = 0, length = container_field(edges, 0); i <= length; i++) {
		struct owned child = {instance_word(node, edges->at + i * TARGET_WORD),
				      container_stride(edges), .shape = edges->slot->shape};
		if (!child.start ||
		    image_word(node->image, child.start + parent_field) != node->address ||
		    !edges->own(edges, child))
			return;
	}
}

static struct type *tree_node(struct catalog *catalog, struct type *map, struct type *leaf)
{
	struct member found[4];
	struct type *key = type_parameter(catalog, map, 0),
		    *value = type_parameter(catalog, map, 1);
	if (!key || !value ||
	    !rules_find(catalog, leaf, found, "keys", "vals", "len", "parent", NULL))
		return NULL;
	struct type *node = type_struct(catalog, rules_key(catalog, map, "node"), leaf->size);
	if (node->is_loaded)
		return node;
	struct lead edges = {
		SHAPE_SINGLE, node->name, .follow = follow_edges, .words = found[0].type->count + 1,
		.fields = {type_number(&found[2], leaf->size), type_number(&found[3], leaf->size)}};
	struct member members[] = {
		{"keys", counted_array(catalog, key, &found[0], &found[2]),
		 .offset = found[0].offset},
		{"vals", counted_array(catalog, value, &found[1], &found[2]),
		 .offset = found[1].offset},
		{"edges[]", type_lead(catalog, node, &edges), .offset = leaf->size},
	};
	type_set_members(catalog, node, members, G_N_ELEMENTS(members));
	return node;
}

static struct type *tree_rule(struct catalog *catalog, struct type *type)
{
	struct member root;
	if (!type_find(catalog, type, "root.node.pointer", &root) ||
	    root.type->kind != TYPE_POINTER)
		return NULL;
	struct type *node = tree_node(catalog, type, type_complete(catalog, root.type->target));
	return rules_container(catalog, type, node,
			       (struct lead){SHAPE_SINGLE, .key = node ? node->name : NULL}, &root,
			       1);
}

/* While only weak pointers are left, the value has been dropped. */
static struct type *counted_box_rule(struct catalog *catalog, struct type *type)
{
	struct member strong, value;
	if (!type_find(catalog, type, "strong", &strong) || type->member_count < 3)
		return NULL;
	value = type->members[type->member_count - 1];
	return rules_only_if(catalog, type, (struct condition){type_number(&strong, 0), 0, true},
			     rules_holding(catalog, type, value.offset, value.type));
}

/* Rc and Arc put two counts before the value. */
enum {
	COUNTS_SIZE = 16
};

/*
 * The concrete type behind a trait object, from the variable that DWARF has for each vtable. NULL
 * if the vtables of different types were merged into one.
 */
static struct type *type_of_vtable(struct catalog *catalog, target_addr vtable)
{
	struct catalog_module *module = catalog_module_at(catalog, vtable);
	const GArray *variables = module ? catalog_index(catalog, module)->variables : NULL;
	struct type *found = NULL;
	for (size_t i = module ? dwarf_index_search(variables, vtable - module->bias) : 0;
	     i-- > 0;) {
		const struct placed_entry *variable =
			&g_array_index(variables, struct placed_entry, i);
		Dwarf_Die die = entry_die(variable->entry), table, concrete;
		if (variable->address != vtable - module->bias)
			break;
		if (!entry_follow(&die, DW_AT_type, &table) ||
		    !entry_follow(&table, DW_AT_containing_type, &concrete))
			continue;
		struct type *type = dwarf_types_convert(catalog, module, &concrete);
		if (found && !type_same(found, type))
			return NULL;
		found = type;
	}
	return found;
}

static const void *ask_concrete(struct catalog *catalog, const void *about, uint64_t vtable)
{
	const struct shape *declared = about;
	struct type *type = type_of_vtable(catalog, vtable);
	if (!type || !type->name)
		return NULL;
	if (rules_is_counted_box(declared->type)) {
		uint64_t offset = MAX(COUNTS_SIZE, type_alignment(catalog, type));
		const char *name =
			catalog_text(catalog, "%.*s<%s>", (int)strcspn(declared->type->name, "<"),
				     declared->type->name, type->name);
		struct member value = {.type = type, .offset = offset};
		type = type_struct(catalog, name, align_up(offset + type->size, TARGET_WORD));
		type_set_members(catalog, type, &value, 1);
	}
	return type->size ? shape_intern(catalog, (struct shape){SHAPE_SINGLE, 0, type,
								 .path = declared->path})
			  : NULL;
}

static void follow_dynamic(const struct container *wide)
{
	target_addr vtable = container_field(wide, 0);
	if (modules_find(wide->instance->image->modules, vtable))
		container_own_object(wide, catalog_ask(wide->catalog, wide->worker, ask_concrete,
						       wide->slot->shape, vtable));
}

/* A slice names an object only if it is all of it. */
static void follow_slice(const struct container *slice)
{
	uint64_t length = container_field(slice, 0);
	uint64_t size = slice->slot->shape->offset +
			MIN(container_bytes(slice, length), TARGET_ADDRESS_END);
	if (size)
		container_own_buffer(slice, size, (struct elements){.count = length});
}

struct type *rules_rust_wide_pointer(struct catalog *catalog, struct type *type)
{
	const struct member *members = type->members;
	if (type->member_count != 2 || members[0].type->kind != TYPE_POINTER || !members[0].name ||
	    !members[1].name || !type->name ||
	    (!strchr("&*", type->name[0]) && !g_str_has_prefix(type->name, "alloc::boxed::Box<")))
		return NULL;
	struct type *target = type_complete(catalog, members[0].type->target);
	struct lead lead = {SHAPE_SINGLE, .follow = follow_dynamic,
			    .is_loose = type->name[0] == '&'};
	if (strcmp(members[1].name, "vtable") == 0)
		return rules_container(catalog, type,
				       rules_is_counted_box(target) ? target
								    : type_scalar(catalog, "u8", 1),
				       lead, members, 2);
	lead.form = SHAPE_SPAN;
	lead.follow = follow_slice;
	if (rules_is_counted_box(target) && target->member_count) {
		const struct member *value = &target->members[target->member_count - 1];
		lead.key = target->name;
		lead.header = value->offset;
		target = value->type;
	}
	return rules_container(catalog, type, target, lead, members, 2);
}

const struct rule rules_rust[] = {
	{"alloc::vec::Vec", vec_rule},
	{"alloc::collections::vec_deque::VecDeque", deque_rule},
	{"std::collections::hash::map::HashMap", hash_rule},
	{"std::collections::hash::set::HashSet", hash_rule},
	{"hashbrown::map::HashMap", hash_rule},
	{"hashbrown::raw::RawTable", hash_rule},
	{"alloc::collections::btree::map::BTreeMap", tree_rule},
	{"alloc::rc::RcInner", counted_box_rule},
	{"alloc::sync::ArcInner", counted_box_rule},
	{0},
};
