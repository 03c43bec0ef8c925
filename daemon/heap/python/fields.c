/*
 * What a path calls the word in which an object or a buffer has a reference. A list's items, a
 * dict's table and an instance's __dict__ are only storage, which paths pass over, so that they
 * read like the source: Shop.orders["open"][].
 *
 * Paths are stored and served, so they may not have the program's data. A key or an attribute's
 * name is written only if it is a constant of the program's code.
 */
#include "heap/python/internal.h"

static void append_attribute(const struct python *python, target_addr name, GString *text)
{
	g_string_append_c(text, '.');
	if (!python_is_a(python, name, BASE_STRING) || !contents_is_constant(python, name) ||
	    !contents_append_name(python, name, text))
		g_string_append(text, ELLIPSIS);
}

/* All strings of one character are constants, so a trie's path would spell out its data. */
static void append_subscript(const struct python *python, target_addr key, GString *text)
{
	if (!python_is_a(python, key, BASE_STRING) || !contents_is_constant(python, key) ||
	    contents_string(python, key).length < 2) {
		g_string_append(text, "[" ELLIPSIS "]");
		return;
	}
	contents_append_name(python, key, g_string_append(text, "[\""));
	g_string_append(text, "\"]");
}

static bool has(struct items items, target_addr slot)
{
	uint64_t index = items_index(items, slot);
	return index < items.count && items_slot(items, index) == slot;
}

/* False if the slot is none of the values. */
static bool name_value(const struct python *python, struct pairs pairs, bool are_attributes,
		       target_addr slot, GString *text)
{
	if (!has(pairs.values, slot))
		return false;
	target_addr key = items_at(python, pairs.keys, items_index(pairs.values, slot));
	(are_attributes ? append_attribute : append_subscript)(python, key, text);
	return true;
}

static void name_in_buffer(const struct python *python, object_id id, target_addr slot,
			   GString *text)
{
	struct instance owner = python_instance(python, id);
	bool are_attributes =
		owner.type->base != BASE_DICT || python->marks[python->links[id]] & MARK_ATTRIBUTES;
	switch (python->roles[id]) {
	case ROLE_VALUES:
		name_value(python, contents_values(python, &owner, python_block(python, id)),
			   are_attributes, slot, text);
		break;
	case ROLE_KEYS:
		if (name_value(python, contents_dict(python, owner.address), are_attributes, slot,
			       text))
			break;
		G_GNUC_FALLTHROUGH;
	case ROLE_SHARED_KEYS:
		g_string_append(text, "[keys]");
		break;
	default:
		g_string_append(text, "[]");
	}
}

static void name_capture(const struct python *python, const struct instance *function,
			 target_addr slot, GString *text)
{
	target_addr code = python_word(python, function, python->layout.function_code);
	struct captures captures = contents_captures(python, function);
	uint64_t index = (slot - function->block.end) / TARGET_WORD;
	bool is_default = index < captures.defaults.count;
	uint64_t first =
		is_default ? (uint64_t)python_int(python, code + python->layout.code_arguments)
			   : frames_local_count(python, code) - captures.cells.count;
	contents_append_name(python, image_word(python->image, code + python->layout.code_name),
			     g_string_append_c(text, ' '));
	g_string_append(text, is_default ? ".__defaults__[" : ".__closure__[");
	contents_append_name(
		python, frames_local_name(python, code, first + index - captures.defaults.count),
		text);
	g_string_append(text, is_default ? "]" : "].cell_contents");
}

/* A node has pairs of a variable and its value, or of nothing and another node. */
static void name_in_context(const struct python *python, const struct instance *node,
			    target_addr slot, GString *text)
{
	target_addr variable = image_word(python->image, slot - TARGET_WORD);
	if (items_index(contents_context_node(python, node), slot) % 2 == 0)
		g_string_append(text, "[keys]");
	else if (variable)
		append_subscript(python, descriptions_read(python, variable, "name"), text);
}

static void name_in_greenlet(const struct python *python, object_id id, uint64_t offset,
			     GString *text)
{
	size_t count;
	const struct frame *frames = stacks_of_greenlet(python, id, &count);
	for (size_t i = 0; i < count; offset -= range_size(frames_range(&frames[i++])))
		if (offset < range_size(frames_range(&frames[i])))
			return frames_append_name(python, &frames[i], frames[i].address + offset,
						  g_string_append_c(text, ' '));
}

static bool name_field(const struct python *python, const struct python_type *type, uint64_t offset,
		       GString *text)
{
	if (offset == (uint64_t)python->layout.object_type) {
		g_string_append(text, ".__class__");
		return true;
	}
	const struct field *field = offset / TARGET_WORD < type->field_count
					    ? &type->fields[offset / TARGET_WORD]
					    : NULL;
	if (!field || field->kind == REFERENCE_NONE || offset < (uint64_t)python->layout.header)
		return false;
	if (!field->name) {
		g_string_append_printf(text, "+%" G_GUINT64_FORMAT, offset);
		return true;
	}
	bool is_data = field->name_address && !contents_is_constant(python, field->name_address);
	if (field->name[0])
		g_string_append(g_string_append_c(text, '.'), is_data ? ELLIPSIS : field->name);
	return true;
}

static void name_by_base(const struct python *python, object_id id, const struct instance *instance,
			 target_addr slot, GString *text)
{
	switch (instance->type->base) {
	case BASE_TUPLE:
	case BASE_OTHER:
		if (slot >= instance->address + python->layout.header &&
		    slot != contents_trailing_dict(python, instance))
			g_string_append(text, "[]");
		break;
	case BASE_SET:
		if (has(contents_set(python, instance->address), slot))
			g_string_append(text, "[]");
		break;
	case BASE_FUNCTION:
		if (slot >= instance->block.end)
			name_capture(python, instance, slot, text);
		break;
	case BASE_FRAME:
	case BASE_GENERATOR: {
		struct frame frame = frames_within(python, instance);
		if (range_has(frames_range(&frame), slot))
			frames_append_name(python, &frame, slot, g_string_append_c(text, ' '));
		break;
	}
	case BASE_GREENLET:
		name_in_greenlet(python, id, slot - instance->block.end, text);
		break;
	case BASE_CONTEXT_PAIRS:
		name_in_context(python, instance, slot, text);
		break;
	default:
		break;
	}
}

void fields_append_name(const struct python *python, object_id id, target_addr slot, GString *text)
{
	if (role_is_buffer(python->roles[id]))
		return name_in_buffer(python, id, slot, text);
	if (python->roles[id] != ROLE_OBJECT) {
		g_string_append(text, python->roles[id] <= ROLE_SYNTAX_TREE ? "[]" : ".next");
		return;
	}
	struct instance instance = python_instance(python, id);
	size_t before = text->len;
	if (!name_value(python, contents_attributes(python, &instance), true, slot, text) &&
	    !name_field(python, instance.type, slot - instance.address, text))
		name_by_base(python, id, &instance, slot, text);
	if (text->len == before)
		g_string_append(text, FIELD_STORAGE);
}
