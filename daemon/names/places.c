#include "names/places.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdlib.h>

#include "names/store.h"
#include "types/type_name.h"

/* NULL if the object's fields are not known. */
static const struct shape *laid_out_shape(const struct names *names, object_id id)
{
	return names_of(names, id)->has_layout ? names_of(names, id)->shape : NULL;
}

const struct shape *names_type_of(const struct names *names, object_id id,
				  struct instance *instance, struct catalog **catalog)
{
	const struct shape *shape = laid_out_shape(names, id);
	if (shape)
		*instance = typing_node(names->store->typing, id, shape).instance;
	*catalog = names->store->typing->catalog;
	return shape;
}

static const struct slot *slot_at(const struct names *names, object_id id,
				  const struct shape *shape, uint64_t offset)
{
	struct node node = typing_node(names->store->typing, id, shape);
	return instance_locate_in(&node.instance, shape, shape->layout, offset);
}

bool names_may_point(const struct names *names, object_id id, uint64_t offset)
{
	return !names_of(names, id)->has_layout || names_field_at(names, id, offset).is_pointer;
}

struct field_facts names_field_at(const struct names *names, object_id id, uint64_t offset)
{
	const struct slot *slot = slot_at(names, id, names_of(names, id)->shape, offset);
	return slot ? (struct field_facts){slot->offset, slot->kind != SLOT_DATA}
		    : (struct field_facts){UINT32_MAX, false};
}

uint64_t names_fold_offset(const struct names *names, object_id id, uint64_t offset)
{
	const struct shape *shape = laid_out_shape(names, id);
	if (!shape)
		return offset;
	/* These two are nearly all pointers, and need no look at the object. */
	if (shape->form == SHAPE_ARRAY && shape->type->kind == TYPE_POINTER &&
	    !shape->layout->is_variable)
		return offset % TARGET_WORD;
	if (!shape_is_array(shape) && !shape->layout->is_variable &&
	    offset < EDGE_WORDS * TARGET_WORD)
		return offset;
	const struct slot *slot = slot_at(names, id, shape, offset);
	/* A slot has one path, and no offset comes near an address of ours. */
	return slot ? (uintptr_t)slot : shape_is_array(shape) ? UINT64_MAX : offset;
}

bool names_append_field(const struct names *names, object_id id, target_addr slot, GString *text)
{
	const struct heap *heap = names->store->typing->graph->heap;
	if (names_has_runtime_fields(names, heap, id)) {
		heap_reader_of(heap, id)->field(heap_reading_of(heap, id), id, slot, text);
		return true;
	}
	if (!slot)
		return true; /* only a runtime implies a pointer */
	uint64_t offset = slot - heap_address(heap, id);
	const struct shape *shape = laid_out_shape(names, id);
	const struct slot *field = shape ? slot_at(names, id, shape, offset) : NULL;
	if (shape && shape_is_array(shape))
		g_string_append(text, "[]");
	else if (!field)
		g_string_append_printf(text, "+%" PRIu64, offset);
	if (field)
		g_string_append(text, field->path);
	return field && field->kind != SLOT_DATA;
}

bool names_append_owning_field(const struct names *names, object_id id, target_addr slot,
			       GString *text)
{
	const struct shape *shape = laid_out_shape(names, id);
	const struct heap *heap = names->store->typing->graph->heap;
	const struct slot *field =
		shape ? slot_at(names, id, shape, slot - heap_address(heap, id)) : NULL;
	if (field)
		g_string_append_printf(text, "%s%s", shape->layout->owner ?: "(anonymous)",
				       field->path);
	return field;
}

void names_append_symbol(const struct symbol *symbol, GString *text)
{
	char *plain = cplus_demangle(symbol->name, DMGL_AUTO);
	g_autofree char *name = type_name_simplify(plain ?: symbol->name);
	free(plain);
	g_string_append(text, name);
}

enum variable_kind names_append_variable(const struct names *names, const struct root *root,
					 GString *text, GString *owner)
{
	struct variable_place place = {0};
	if (!variables_locate(names->store->variables, root, &place))
		return VARIABLE_NONE;
	if (place.thread)
		g_string_append_printf(text, "thread %s: ", place.thread->name ?: "");
	if (place.function)
		g_string_append_printf(text, "%s(): ", place.function);
	g_string_append(g_string_append(text, place.name), place.slot->path);
	g_string_append_printf(owner, "%s%s", place.layout->owner ?: place.name, place.slot->path);
	return place.slot->kind == SLOT_DATA ? VARIABLE_DATA : VARIABLE_POINTER;
}

static bool means_item(const struct names *names, const struct slot *slot, object_id item)
{
	const struct shape *shape = names_of(names, item)->shape;
	return slot && slot->kind == SLOT_POINTER && shape &&
	       (slot->shape->type->kind != TYPE_SCALAR || shape->type->kind == TYPE_SCALAR);
}

bool names_field_means_item(const struct names *names, object_id id, uint64_t offset,
			    object_id item)
{
	const struct shape *shape = laid_out_shape(names, id);
	return shape && means_item(names, slot_at(names, id, shape, offset), item);
}

bool names_root_means_item(const struct names *names, const struct root *root)
{
	struct variable_place place = {0};
	return variables_locate(names->store->variables, root, &place) &&
	       means_item(names, place.slot, edge_target(root->to));
}

target_addr names_frame_code(const struct names *names, const struct root *root)
{
	return variables_frame_code(names->store->variables, root);
}

bool names_have_debug_info(const struct names *names, target_addr code)
{
	return catalog_module_at(names->store->typing->catalog, code);
}
