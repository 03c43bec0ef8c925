#include "contents/typed.h"

#include <inttypes.h>
#include <string.h>

#include "contents/library_values.h"
#include "contents/quote.h"
#include "contents/scalar.h"
#include "contents/words.h"
#include "report/text/text.h"
#include "types/rules/rules.h"

enum {
	/* Damaged debug information may nest empty members without end. */
	MAX_VISITS = 100000,
	MAX_SCANNED_ELEMENTS = 1 << 20,
};

struct walk {
	struct listing *listing;
	struct catalog *catalog;
	struct instance instance;
	GString *name; /* of the value at hand */
	unsigned depth, visits;
};

static void add_value(struct walk *walk, struct member member, uint64_t at);

/* A container's stand-in may have several pointers and no names, as std::shared_ptr's has. */
static void add_field(struct walk *walk, const char *value, target_addr pointer)
{
	const GArray *fields = walk->listing->fields;
	const char *name = walk->name->len ? walk->name->str : "value";
	bool is_again =
		fields->len &&
		g_str_equal(g_array_index(fields, struct field, fields->len - 1).name, name);
	g_autofree char *unique = g_strconcat(name, is_again ? " (2)" : "", NULL);
	listing_add(walk->listing, unique, value, pointer);
}

/* Returns the length to cut the name back to. rustc calls a tuple's fields __0, __1. */
static size_t enter(struct walk *walk, const char *part)
{
	size_t length = walk->name->len;
	if (part && g_str_has_prefix(part, "__") && g_ascii_isdigit(part[2]))
		part += strlen("__");
	if (part)
		g_string_append_printf(walk->name, "%s%s", length && *part != '[' ? "." : "", part);
	return length;
}

static void add_part(struct walk *walk, const char *part, struct member member, uint64_t at)
{
	size_t length = enter(walk, part);
	add_value(walk, member, at);
	g_string_truncate(walk->name, length);
}

static void add_element(struct walk *walk, struct type *type, uint64_t index, uint64_t at)
{
	add_part(walk, text_printf("[%" PRIu64 "]", index).text, (struct member){.type = type}, at);
}

static void add_pointer(struct walk *walk, const struct type *type, uint64_t at)
{
	target_addr pointer = instance_word(&walk->instance, at);
	uint64_t size;
	const uint8_t *text = scalar_is_char(type->target)
				      ? listing_bytes_at(walk->listing, pointer, &size)
				      : NULL;
	g_autoptr(GString) value = g_string_new(pointer ? "" : "NULL");
	if (text)
		quote_append(value, text, strnlen((const char *)text, MIN(size, LISTING_MAX_TEXT)),
			     LISTING_MAX_VALUE);
	if (pointer && walk->name->len &&
	    (type->target->kind == TYPE_VOID || (!text && scalar_is_byte(type->target))))
		words_add_pointer(walk->listing, walk->name->str, pointer);
	else
		add_field(walk, value->str, pointer);
}

static void add_string(struct walk *walk, struct range text)
{
	uint64_t size = MIN(range_size(text), LISTING_MAX_TEXT);
	const uint8_t *bytes = image_view(walk->instance.image, text.start, size);
	g_autoptr(GString) value = g_string_new(NULL);
	if (bytes || !size)
		quote_append(value, bytes, size, LISTING_MAX_VALUE);
	bool is_apart = size && !range_has(range_at(walk->instance.address, walk->instance.size),
					   text.start);
	add_field(walk, value->str, is_apart ? text.start : 0);
}

static void add_bytes(struct walk *walk, const struct type *element, uint64_t at, uint64_t count)
{
	const uint8_t *bytes = walk->instance.bytes + at;
	g_autoptr(GString) value = g_string_new(NULL);
	if (scalar_is_char(element) && (!count || !*bytes))
		g_string_append(value, "\"\"");
	else
		quote_append_buffer(value, bytes, count, scalar_is_char(element),
				    LISTING_MAX_VALUE);
	add_field(walk, value->str, 0);
}

static void add_numbers(struct walk *walk, struct type *element, uint64_t at, uint64_t count)
{
	g_autoptr(GString) value = g_string_new("{");
	for (uint64_t i = 0; i < MIN(count, LISTING_MAX_ELEMENTS); i++)
		scalar_append(g_string_append(value, i ? ", " : ""), &walk->instance,
			      at + i * element->size, &(struct member){.type = element});
	add_field(walk, g_string_append(value, count > LISTING_MAX_ELEMENTS ? ", ...}" : "}")->str,
		  0);
}

static void add_array(struct walk *walk, const struct type *array, uint64_t at)
{
	struct type *element = type_complete(walk->catalog, array->target);
	if (!element->size)
		return;
	uint64_t count =
		MIN((walk->instance.size - at) / element->size, array->count ?: UINT64_MAX);
	if (array->length.size)
		count = MIN(count, instance_number(&walk->instance, at, array->length));
	if (scalar_is_byte(element)) {
		add_bytes(walk, element, at, count);
	} else if (element->kind == TYPE_SCALAR) {
		add_numbers(walk, element, at, count);
	} else {
		for (uint64_t i = 0; i < MIN(count, LISTING_MAX_ELEMENTS); i++)
			add_element(walk, element, i, at + i * element->size);
		walk->listing->is_cut |= count > LISTING_MAX_ELEMENTS;
	}
}

static void add_members(struct walk *walk, const struct type *type, uint64_t at, bool shows_names)
{
	for (unsigned i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];
		uint64_t offset = member->offset;
		/* The object's vtable says where a virtual base is. */
		if (member->vtable_back &&
		    !image_read(walk->instance.image,
				instance_word(&walk->instance, at) - member->vtable_back, &offset,
				sizeof(offset)))
			continue;
		add_part(walk, shows_names ? member->name : NULL, *member, at + offset);
	}
}

static void add_choice(struct walk *walk, const struct type *choice, uint64_t at)
{
	for (unsigned i = 0; i < choice->variant_count; i++) {
		const struct variant *variant = &choice->variants[i];
		if (!instance_meets(&walk->instance, variant->conditions, variant->condition_count,
				    at))
			continue;
		/* A variant of a Rust enum is one member, which bears its name. */
		const struct type *type = variant->type;
		if (!type->name && type->member_count == 1 && type->members->name) {
			add_field(walk, type->members->name, 0);
			add_members(walk, type_complete(walk->catalog, type->members->type),
				    at + type->members->offset, true);
		} else if (type->kind == TYPE_VOID) {
			add_field(walk, "empty", 0);
		} else {
			add_value(walk, (struct member){.type = variant->type}, at);
		}
		return;
	}
}

/* A library's wrappers, such as std::atomic and Cell, would only lengthen the names. */
static bool is_wrapper(struct catalog *catalog, const struct type *type)
{
	unsigned parts = 0;
	for (unsigned i = 0; i < type->member_count; i++)
		parts += type_complete(catalog, type->members[i].type)->size > 0;
	return parts == 1 && rules_is_library(type);
}

static void add_record(struct walk *walk, struct type *type, uint64_t at)
{
	struct range text;
	if (library_values_string(walk->catalog, type, &walk->instance, at, &text)) {
		add_string(walk, text);
		return;
	}
	if (type->is_declaration) {
		add_field(walk, "(no debug information for its type)", 0);
		return;
	}
	struct type *stand_in = rules_is_library(type) ? rules_stand_in(walk->catalog, type) : NULL;
	if (stand_in)
		add_value(walk, (struct member){.type = stand_in}, at);
	else
		add_members(walk, type, at, !is_wrapper(walk->catalog, type));
	struct library_figure figures[LIBRARY_MAX_FIGURES];
	unsigned count = library_values_figures(walk->catalog, type, &walk->instance, at, figures);
	for (unsigned i = 0; i < count; i++) {
		size_t length = enter(walk, figures[i].name);
		add_field(walk, text_printf("%" PRIu64, figures[i].value).text, 0);
		g_string_truncate(walk->name, length);
	}
}

static void add_scalar(struct walk *walk, const struct member *member, uint64_t at)
{
	uint64_t size = member->bit_size ? type_number(member, 0).size : member->type->size;
	if (!size || !instance_holds(&walk->instance, at, size))
		return;
	target_addr address = member->type->holds_address ? instance_word(&walk->instance, at) : 0;
	g_autoptr(GString) value = g_string_new(NULL);
	scalar_append(value, &walk->instance, at, member);
	if (listing_knows_address(walk->listing, address))
		add_field(walk, NULL, address);
	else
		add_field(walk, value->str, 0);
}

/* `at` is the member's place in the object, so its own offset is not used. */
static void add_value(struct walk *walk, struct member member, uint64_t at)
{
	if (at > walk->instance.size || walk->depth > TYPE_MAX_DEPTH ||
	    ++walk->visits > MAX_VISITS || listing_is_full(walk->listing))
		return;
	struct type *type = member.type = type_complete(walk->catalog, member.type);
	walk->depth++;
	if (type->kind == TYPE_SCALAR)
		add_scalar(walk, &member, at);
	else if (type->kind == TYPE_POINTER && instance_holds(&walk->instance, at, TARGET_WORD))
		add_pointer(walk, type, at);
	else if (type->kind == TYPE_ARRAY)
		add_array(walk, type, at);
	else if (type->kind == TYPE_CHOICE)
		add_choice(walk, type, at);
	else if (type_is_record(type))
		add_record(walk, type, at);
	walk->depth--;
}

/* The empty slots of a table of pointers say nothing, and would crowd out the others. */
static bool is_worth_listing(const struct walk *walk, const struct shape *shape,
			     const struct type *type, uint64_t index, uint64_t at)
{
	if (type->kind == TYPE_SCALAR)
		return true;
	return instance_uses_element(&walk->instance, shape, type->size, index) &&
	       (type->kind != TYPE_POINTER || instance_word(&walk->instance, at));
}

static void add_object_elements(struct walk *walk, const struct shape *shape, struct type *type,
				uint64_t from)
{
	uint64_t count = (walk->instance.size - shape->offset) / type->size;
	uint64_t index = shape->form == SHAPE_TABLE || from < shape->offset
				 ? 0
				 : (from - shape->offset) / type->size;
	uint64_t end = MIN(count, index + MAX_SCANNED_ELEMENTS);
	for (unsigned listed = 0; index < end; index++) {
		uint64_t at = instance_element(&walk->instance, shape, type->size, index);
		if (!is_worth_listing(walk, shape, type, index, at))
			continue;
		if (listed++ == LISTING_MAX_ELEMENTS)
			break;
		add_element(walk, type, index, at);
	}
	walk->listing->is_cut |= index < count;
}

/* A struct may be only the start of its object, as a header is before its data. */
static void add_rest(struct walk *walk, object_id id, const struct type *type, uint64_t end)
{
	const struct type *last =
		type->member_count ? type->members[type->member_count - 1].type : type;
	bool is_flexible = last->kind == TYPE_ARRAY && !last->count;
	if (!is_flexible && end < heap_requests(walk->listing->analysis->heap, id).possible.start)
		words_list(walk->listing, id, end);
}

bool typed_list(struct listing *listing, object_id id, uint64_t from)
{
	struct walk walk = {.listing = listing};
	const struct shape *shape =
		names_type_of(listing->analysis->names, id, &walk.instance, &walk.catalog);
	struct type *type = shape ? type_complete(walk.catalog, shape->type) : NULL;
	if (!type || !type->size || shape->offset > walk.instance.size || scalar_is_byte(type))
		return false;
	g_autoptr(GString) name = g_string_new(NULL);
	walk.name = name;
	if (shape_is_array(shape)) {
		add_object_elements(&walk, shape, type, from);
	} else {
		add_value(&walk, (struct member){.type = type}, shape->offset);
		add_rest(&walk, id, type, shape->offset + type->size);
	}
	return listing->fields->len > 0;
}
