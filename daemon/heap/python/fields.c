/* Where an instance keeps its attributes, and what a path calls each of its fields. */
#include "heap/python/internal.h"

struct values fields_values(const struct python *python, const struct instance *instance)
{
	const struct python_type *type = instance->type;
	if (type->base == BASE_DICT && python_word(python, instance, PY_DICT_VALUES))
		return (struct values){python_word(python, instance, PY_DICT_VALUES) +
					       python->layout->values_header,
				       python_word(python, instance, PY_DICT_KEYS)};
	target_addr first = 0;
	if (!(type->flags & PY_FLAG_MANAGED_DICT))
		return (struct values){0};
	switch (python->layout->values) {
	case VALUES_BESIDE_DICT:
		first = python_word(python, instance, PY_MANAGED_VALUES);
		break;
	case VALUES_TAGGED_AS_DICT:
		first = python_word(python, instance, PY_MANAGED_DICT);
		first = first % 2 ? first + 1 : 0;
		break;
	case VALUES_INLINE:
		if (type->flags & PY_FLAG_INLINE_VALUES &&
		    python_word(python, instance, PY_HEADER) >> 8 * PY_VALUES_VALID & 0xff)
			first = instance->address + PY_HEADER + python->layout->values_header;
		break;
	}
	return (struct values){first, type->shared_keys};
}

/* False if the slot is none of the instance's attribute values. */
static bool name_attribute(const struct python *python, const struct instance *instance,
			   target_addr slot, GString *text)
{
	struct values values = fields_values(python, instance);
	struct entries entries = contents_entries(python, values.keys);
	uint64_t index = (slot - values.first) / TARGET_WORD;
	if (!values.first || index >= entries.count)
		return false;
	g_string_append_c(text, '.');
	contents_append_name(
		python, image_word(python->image, entries.first + index * entries.stride), text);
	return true;
}

static const char *name_of_word(const struct python *python, const struct instance *instance,
				int64_t offset)
{
	const struct python_type *type = instance->type;
	if (offset < 0 || offset == type->dict_offset)
		return "__dict__";
	if (offset == PY_TYPE)
		return "__class__";
	if (offset / TARGET_WORD < NAMED_SLOTS && type->slot_names[offset / TARGET_WORD])
		return type->slot_names[offset / TARGET_WORD];
	if (type->base == BASE_LIST && offset == PY_LIST_ITEMS)
		return "items";
	if (type->base == BASE_DICT && offset <= PY_DICT_VALUES)
		return offset == PY_DICT_KEYS ? "keys" : "values";
	if (type->base == BASE_SET && offset == PY_SET_TABLE)
		return "table";
	return type->base == BASE_TYPE && offset == python->layout->type_shared_keys ? "keys"
										     : NULL;
}

void fields_append_name(const struct python *python, object_id id, target_addr slot, GString *text)
{
	enum role role = python->roles[id];
	if (role == ROLE_VALUES || role == ROLE_OBJECT) {
		struct instance instance =
			python_instance(python, role == ROLE_OBJECT ? id : python->links[id]);
		if (name_attribute(python, &instance, slot, text))
			return;
		int64_t offset = (int64_t)(slot - instance.address);
		const char *name =
			role == ROLE_OBJECT ? name_of_word(python, &instance, offset) : NULL;
		enum base base = instance.type->base;
		if (name) {
			g_string_append(g_string_append_c(text, '.'), name);
			return;
		}
		if (role == ROLE_OBJECT && base != BASE_SET && base != BASE_TUPLE &&
		    (uint64_t)offset < instance.type->size) {
			g_string_append_printf(text, "+%d", (int)offset);
			return;
		}
	}
	g_string_append(text, "[]");
}
