/*
 * Whether an object can be of a type. A pointer's type alone does not say, since it may lead to a
 * field or an element of something larger. So the allocator must have given that type this size
 * class, and the collector must know of pointers in just the same words.
 */
#include "heap/go/internal.h"
#include "heap/go/references.h"

bool go_fit_mask(const struct go_object *object, uint64_t mask, struct go_shape shape)
{
	const struct go_type *type = shape.type;
	uint64_t size = range_size(object->data);
	if (type->has_pointers != object->span->has_pointers || !type->size || type->size > size)
		return false;
	if (!shape.is_array)
		return mask == type->mask && go_object_is_class_of(object, type->size);
	if (!type->has_pointers)
		return true;
	/* The slot may have room for more elements than were asked for. */
	uint64_t words = MAX(type->size / TARGET_WORD, 1), repeated = 0;
	for (uint64_t at = 0; at < GO_MASK_WORDS && (at + words) * TARGET_WORD <= size;
	     at += words) {
		repeated |= type->mask << at;
		if (repeated == mask && (at + words >= GO_MASK_WORDS ||
					 go_object_is_class_of(object, (at + words) * TARGET_WORD)))
			return true;
	}
	return false;
}

bool go_fit(const struct go *go, const struct go_object *object, target_addr pointer,
	    struct go_shape shape)
{
	const struct go_span *span = object->span;
	uint64_t offset = pointer - object->data.start, size = shape.type->size;
	if (!size || !shape.type->index || !range_holds(object->data, pointer, size))
		return false;
	/* Several small values without pointers share a tiny block. */
	if (offset && !(span->size == GO_TINY_BLOCK && !span->has_pointers) &&
	    (!shape.is_array || offset % size))
		return false;
	if (!span->has_pointers)
		return go_fit_mask(object, 0, shape);
	const struct go_type *header =
		span->size > GO_LARGEST_WITHOUT_HEADER ? go_pointers_header(go, object) : NULL;
	if (header && header->size != size)
		return false;
	return go_fit_mask(object, go_pointers_mask(go, object), shape);
}

static struct go_type *as_channel(const struct go *go, const struct go_object *object)
{
	const typeof(go->structs.channel) *members = &go->structs.channel;
	if (!members->type || range_size(object->data) < members->type->size)
		return NULL;
	const uint8_t *record = image_bytes(go->image, object->data.start);
	uint64_t capacity = go_load(record, members->capacity);
	if (go_load(record, members->count) > capacity || capacity > UINT32_MAX)
		return NULL;
	struct go_type *element = go_types_complete(
		go->types, go_types_at(go->types, go_load(record, members->element)));
	if (!element || element->size != go_load(record, members->element_size))
		return NULL;
	/* A buffer without pointers follows the record. */
	uint64_t buffer = element->has_pointers ? 0 : capacity * element->size;
	return go_object_is_class_of(object, members->type->size + buffer)
		       ? go_types_channel(go->types, members->type, element)
		       : NULL;
}

static struct go_type *as_closure(const struct go *go, const struct go_object *object)
{
	struct go_function function;
	target_addr code = go_word(go, object->data.start);
	if (!go_module_function(go->modules, code, &function) || function.entry != code)
		return NULL;
	const struct module *elf = function.module->elf;
	gpointer offset = g_hash_table_lookup(go_references_of(function.module)->closures,
					      GSIZE_TO_POINTER(code - elf->range.start));
	struct go_type *captured = go_types_complete(
		go->types,
		offset ? go_types_at(go->types, elf->range.start + GPOINTER_TO_SIZE(offset))
		       : NULL);
	if (captured && go_fit(go, object, object->data.start, (struct go_shape){captured, false}))
		return go_types_closure(go->types, &function, captured);
	/* An array of return addresses has no pointers either, but none is a function's entry. */
	return object->span->size <= GO_LARGEST_WITHOUT_HEADER
		       ? go_types_closure(go->types, &function, NULL)
		       : NULL;
}

struct go_shape go_fit_recognise(const struct go *go, const struct go_object *object)
{
	struct go_type *type = as_closure(go, object) ?: as_channel(go, object);
	if (type)
		return (struct go_shape){type, false};
	type = go_pointers_header(go, object);
	if (!type || !type->size || type->size > range_size(object->data))
		return (struct go_shape){0};
	return (struct go_shape){type, !go_object_is_class_of(object, type->size)};
}

struct go_shape go_fit_target(const struct go *go, const struct go_slot *slot, target_addr pointer,
			      target_addr type_word)
{
	if (!slot || slot->type->kind == GO_INTERFACE) {
		struct go_type *dynamic = go_types_dynamic(go->types, type_word);
		if (!dynamic || !go_type_is_direct(dynamic))
			return (struct go_shape){dynamic, false};
		slot = go_type_slot_at(dynamic, 0, NULL);
		if (!slot)
			return (struct go_shape){0};
	}
	struct go_object object;
	/* A directory starts with a pointer, and a group with its control bytes. */
	if (slot->type->kind == GO_DIRECTORY_POINTER && go_object_at(go, pointer, &object) &&
	    !(go_pointers_mask(go, &object) & 1))
		return (struct go_shape){go_types_complete(go->types, slot->type->other), true};
	return go_slot_target(go, slot);
}
