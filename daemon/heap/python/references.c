/*
 * Lists the references that an object or a buffer holds. Built-in types are read by their known
 * layouts, and any further fields word by word. The collector's links, weak references and stale
 * entries past a container's length are left out.
 */
#include "heap/python/internal.h"

struct visit {
	const struct python *python;
	struct reference_sink *sink;
	struct range block; /* nothing outside this is read */
};

static inline void add(const struct visit *visit, target_addr slot, enum role role)
{
	if (!range_holds(visit->block, slot, TARGET_WORD))
		return;
	target_addr pointer = load_u64(image_bytes(visit->python->image, slot));
	if (pointer && (role == ROLE_OBJECT || !range_has(visit->block, pointer)))
		visit->sink->add(visit->sink, slot, pointer, role);
}

static void add_many(const struct visit *visit, target_addr first, uint64_t count, uint64_t stride)
{
	for (uint64_t i = 0; i < count && range_has(visit->block, first + i * stride); i++)
		add(visit, first + i * stride, ROLE_OBJECT);
}

/* Fields of which only the type's C code knows whether they are pointers. */
static void add_words(const struct visit *visit, const struct instance *instance, uint64_t from,
		      uint64_t to)
{
	to = MIN(to, instance->block.end - instance->address);
	for (uint64_t at = align_up(from, TARGET_WORD); at < to; at += TARGET_WORD)
		if ((int64_t)at != instance->type->weaklist_offset)
			add(visit, instance->address + at, ROLE_NONE);
}

static void add_values(const struct visit *visit, struct values values)
{
	if (values.first)
		add_many(visit, values.first, contents_entries(visit->python, values.keys).count,
			 TARGET_WORD);
}

static void add_attributes(const struct visit *visit, const struct instance *instance)
{
	const struct python *python = visit->python;
	target_addr slot = instance->address + PY_MANAGED_DICT;
	target_addr dict = python_word(python, instance, PY_MANAGED_DICT);
	if (python->layout->values == VALUES_BESIDE_DICT)
		add(visit, instance->address + PY_MANAGED_VALUES, ROLE_VALUES);
	if (dict % 2)
		visit->sink->add(visit->sink, slot, dict + 1, ROLE_VALUES);
	else
		add(visit, slot, ROLE_OBJECT);
	if (python->layout->values == VALUES_INLINE && instance->type->base == BASE_OBJECT)
		add_values(visit, fields_values(python, instance));
}

static void add_dict(const struct visit *visit, const struct instance *dict)
{
	const struct python *python = visit->python;
	target_addr values = python_word(python, dict, PY_DICT_VALUES);
	add(visit, dict->address + PY_DICT_KEYS, values ? ROLE_OBJECT : ROLE_KEYS);
	/* The values may lie in the instance whose __dict__ this is, which then holds them. */
	if (python->layout->values != VALUES_INLINE ||
	    !(image_word(python->image, values) >> 8 * PY_VALUES_EMBEDDED & 0xff))
		add(visit, dict->address + PY_DICT_VALUES, ROLE_VALUES);
}

static void add_string(const struct visit *visit, const struct instance *string)
{
	const struct python_layout *layout = visit->python->layout;
	uint64_t state = python_word(visit->python, string, PY_STRING_STATE);
	if (!(state & PY_STRING_COMPACT))
		add(visit, string->address + layout->compact_size, ROLE_DATA);
	if (!(state & PY_STRING_ASCII))
		add(visit, string->address + layout->string_utf8, ROLE_DATA);
}

static void add_set_entries(const struct visit *visit, const struct instance *set)
{
	add_many(visit, python_word(visit->python, set, PY_SET_TABLE),
		 python_word(visit->python, set, PY_SET_MASK) + 1, PY_SET_ENTRY_SIZE);
}

/* A subclass of int or bytes in 3.11 has its dict after the digits. */
static void add_trailing_dict(const struct visit *visit, const struct instance *instance)
{
	const struct python_type *type = instance->type;
	uint64_t items = python_word(visit->python, instance, PY_SIZE);
	items = (int64_t)items < 0 ? -items : items;
	if (type->dict_offset < 0 && !(type->flags & PY_FLAG_MANAGED_DICT))
		add(visit,
		    instance->address +
			    align_up(type->size + items * type->item_size, TARGET_WORD) +
			    type->dict_offset,
		    ROLE_OBJECT);
}

/* Returns where the words begin that it has not dealt with. */
static uint64_t add_base(const struct visit *visit, const struct instance *instance)
{
	const struct python_type *type = instance->type;
	target_addr address = instance->address;
	switch (type->base) {
	case BASE_PLAIN:
		add_trailing_dict(visit, instance);
		return type->item_size ? UINT32_MAX : type->base_size;
	case BASE_STRING:
		add_string(visit, instance);
		break;
	case BASE_TUPLE:
		/* A subclass may add a dict after the items, or fields that have only names. */
		if (type->is_subclass)
			return PY_TUPLE_ITEMS;
		add_many(visit, address + PY_TUPLE_ITEMS,
			 python_word(visit->python, instance, PY_SIZE), TARGET_WORD);
		return UINT32_MAX;
	case BASE_LIST:
		add(visit, address + PY_LIST_ITEMS, ROLE_ITEMS);
		break;
	case BASE_DICT:
		add_dict(visit, instance);
		break;
	case BASE_SET:
		add(visit, address + PY_SET_TABLE, ROLE_TABLE);
		add_set_entries(visit, instance);
		break;
	case BASE_BYTEARRAY:
		add(visit, address + PY_BYTEARRAY_BYTES, ROLE_DATA);
		break;
	case BASE_WEAKREF:
		add(visit, address + PY_WEAKREF_CALLBACK, ROLE_OBJECT);
		break;
	case BASE_CODE:
		/* The caches in the bytecode that follows only borrow. */
		add_words(visit, instance, PY_HEADER, type->size);
		return UINT32_MAX;
	case BASE_TYPE:
		add_words(visit, instance, PY_HEADER, visit->python->layout->type_shared_keys);
		add(visit, address + visit->python->layout->type_shared_keys, ROLE_SHARED_KEYS);
		return visit->python->layout->type_shared_keys + TARGET_WORD;
	default:
		return PY_HEADER;
	}
	return type->base_size;
}

static void visit_object(const struct visit *visit, const struct instance *instance)
{
	const struct python_type *type = instance->type;
	if (type->flags & PY_FLAG_HEAP_TYPE)
		add(visit, instance->address + PY_TYPE, ROLE_OBJECT);
	if (type->flags & PY_FLAG_MANAGED_DICT)
		add_attributes(visit, instance);
	uint64_t rest = add_base(visit, instance);
	add_words(visit, instance, rest, type->item_size ? UINT64_MAX : type->size);
}

static void visit_keys(const struct visit *visit)
{
	struct entries entries = contents_entries(visit->python, visit->block.start);
	for (uint64_t i = 0; i < entries.count; i++)
		add_many(visit, entries.first + i * entries.stride, 2, TARGET_WORD);
}

bool references_visit(const struct python *python, object_id id, struct reference_sink *sink)
{
	const struct heap *heap = python->reading->heap;
	struct visit visit = {python, sink, range_at(heap_address(heap, id), heap_size(heap, id))};
	enum role role = python->roles[id];
	if (role == ROLE_NONE || role == ROLE_ALLOCATOR || role == ROLE_BUFFER)
		return false;
	struct instance instance =
		python_instance(python, role > ROLE_FREED ? python->links[id] : id);
	if (role == ROLE_OBJECT)
		visit_object(&visit, &instance);
	else if (role == ROLE_FREED && instance.type->base == BASE_TUPLE)
		add(&visit, instance.address + PY_TUPLE_ITEMS,
		    ROLE_OBJECT); /* the next on the list */
	else if (role == ROLE_ITEMS)
		add_many(&visit, visit.block.start, python_word(python, &instance, PY_SIZE),
			 TARGET_WORD);
	else if (role == ROLE_KEYS || role == ROLE_SHARED_KEYS)
		visit_keys(&visit);
	else if (role == ROLE_VALUES)
		add_values(&visit, fields_values(python, &instance));
	else if (role == ROLE_TABLE)
		add_set_entries(&visit, &instance);
	return true;
}
