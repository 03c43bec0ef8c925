#include "names/places.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdlib.h>

#include "image/symbols.h"
#include "names/store.h"
#include "types/type_name.h"

/* NULL if the object's fields are not known. */
static const struct shape *laid_out_shape(const struct names *names, object_id id)
{
	const struct shape *shape = store_shape(names, id);
	return shape && shape->form != SHAPE_OWNED && shape->layout->is_defined ? shape : NULL;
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
	if (!names_of(names, id)->has_layout)
		return true;
	const struct slot *slot = slot_at(names, id, store_shape(names, id), offset);
	return slot && slot->kind != SLOT_DATA;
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
	const struct heap_reader *reader = heap_reader_of(heap, id);
	if (reader->field && names_of(names, id)->evidence == EVIDENCE_RUNTIME) {
		reader->field(heap_reading_of(heap, id), id, slot, text);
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

static bool append_symbol(const struct image *image, target_addr address, GString *text)
{
	const struct module *module = modules_find(image->modules, address);
	struct symbol symbol;
	if (!module || !symbols_find_at(module, address, &symbol))
		return false;
	char *plain = cplus_demangle(symbol.name, DMGL_AUTO);
	g_autofree char *name = type_name_simplify(plain ?: symbol.name);
	free(plain);
	g_string_append(text, name);
	return true;
}

static void append_untyped_root(const struct names_store *store, const struct root *root,
				GString *text)
{
	const struct root_area *area = roots_area(&store->typing->graph->roots, root);
	const struct image *image = store->typing->graph->heap->image;
	if (area->kind == ROOT_GLOBAL) {
		if (!append_symbol(image, root->slot, text))
			g_string_append_printf(text, "%s+0x%" PRIx64, module_name(area->module),
					       root->slot - area->module->bias);
	} else if (area->kind == ROOT_STACK) {
		if (append_symbol(image, variables_frame_code(store->variables, root), text))
			g_string_append(text, "(): ");
		g_string_append(text, "stack");
	} else {
		g_string_append(text, area->kind == ROOT_TLS        ? "thread-local storage"
				      : area->kind == ROOT_REGISTER ? "register"
								    : "unclaimed memory");
	}
}

bool names_append_root(const struct names *names, const struct root *root, GString *text)
{
	const struct names_store *store = names->store;
	const struct root_area *area = roots_area(&store->typing->graph->roots, root);
	if (area->name) {
		g_string_append(text, area->name);
		return true;
	}
	struct variable_place place = {0};
	bool is_known = variables_locate(store->variables, root, &place);
	const struct thread *thread = place.thread ?: area->thread;
	if (thread)
		g_string_append_printf(text, "thread %s: ", thread->name ?: "");
	if (!is_known) {
		append_untyped_root(store, root, text);
		return false;
	}
	if (place.function)
		g_string_append_printf(text, "%s(): ", place.function);
	g_string_append(g_string_append(text, place.name), place.slot->path);
	return place.slot->kind != SLOT_DATA;
}
