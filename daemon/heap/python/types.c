/*
 * Finds all type objects, by scanning the modules' data and the heap for what looks like one. They
 * go in a hash table by address, so that recognising an object takes one lookup.
 */
#include "heap/python/internal.h"

enum {
	MAX_DEPTH = 64,
	LARGEST_OBJECT = 1 << 24,
	LONGEST_NAME = 512
};

/* By tp_name. Only static types count, but for the deque, which is a heap type from 3.12 on. */
static const struct {
	const char *name;
	enum base base;
} bases[] = {
	{"object", BASE_OBJECT},
	{"int", BASE_PLAIN},
	{"float", BASE_PLAIN},
	{"complex", BASE_PLAIN},
	{"bytes", BASE_PLAIN},
	{"str", BASE_STRING},
	{"tuple", BASE_TUPLE},
	{"list", BASE_LIST},
	{"dict", BASE_DICT},
	{"set", BASE_SET},
	{"frozenset", BASE_SET},
	{"bytearray", BASE_BYTEARRAY},
	{"weakref.ReferenceType", BASE_WEAKREF},
	{"weakref.ProxyType", BASE_WEAKREF},
	{"weakref.CallableProxyType", BASE_WEAKREF},
	{"code", BASE_CODE},
	{"type", BASE_TYPE},
	{"module", BASE_MODULE},
	{"collections.deque", BASE_DEQUE},
};

static const char *c_name(const struct image *image, target_addr type)
{
	return image_string(image, image_word(image, type + PY_TYPE_NAME), LONGEST_NAME);
}

/* All PY_TYPE_SIZE bytes there are captured. */
static inline bool is_type(const struct python *python, target_addr address, bool on_heap)
{
	const struct image *image = python->image;
	const uint8_t *bytes = image_bytes(image, address);
	uint64_t flags = load_u64(bytes + PY_TYPE_FLAGS);
	if (flags >> 32 || !(flags & PY_FLAG_READY) || !(flags & PY_FLAG_HEAP_TYPE) == on_heap ||
	    load_u64(bytes + PY_TYPE_BASIC_SIZE) > LARGEST_OBJECT || !load_u64(bytes + PY_REFCOUNT))
		return false;
	target_addr metatype = load_u64(bytes + PY_TYPE);
	for (int depth = 0; metatype && metatype != python->type_of_types && depth < MAX_DEPTH;
	     depth++)
		metatype = image_word(image, metatype + PY_TYPE_BASE);
	return metatype == python->type_of_types && c_name(image, address);
}

static char *name_type(const struct python *python, target_addr type, uint64_t flags)
{
	const struct image *image = python->image;
	GString *name = g_string_new(NULL);
	if (flags & PY_FLAG_HEAP_TYPE) {
		target_addr module = contents_look_up(
			python, image_word(image, type + PY_TYPE_DICT), "__module__");
		if (contents_append_name(python, module, name) &&
		    !g_str_equal(name->str, "builtins"))
			g_string_append_c(name, '.');
		else
			g_string_truncate(name, 0);
		target_addr qualified =
			image_word(image, type + python->layout->type_qualified_name);
		if (contents_append_name(python, qualified, name))
			return g_string_free(name, FALSE);
	}
	return g_string_free(g_string_assign(name, c_name(image, type)), FALSE);
}

static enum base base_named(const struct python *python, target_addr type)
{
	const char *name = c_name(python->image, type);
	bool is_static = !(image_word(python->image, type + PY_TYPE_FLAGS) & PY_FLAG_HEAP_TYPE);
	for (size_t i = 0; name && i < G_N_ELEMENTS(bases); i++)
		if (g_str_equal(name, bases[i].name) && (is_static || bases[i].base == BASE_DEQUE))
			return bases[i].base;
	return BASE_OTHER;
}

static void name_slots(const struct python *python, target_addr members, struct python_type *type)
{
	enum {
		MAX_MEMBERS = 256
	};
	struct member_def member;
	for (int i = 0; i < MAX_MEMBERS; i++, members += sizeof(member)) {
		if (!image_read(python->image, members, &member, sizeof(member)) || !member.name)
			return;
		uint64_t word = member.offset / TARGET_WORD;
		if (word < NAMED_SLOTS && !type->slot_names[word])
			type->slot_names[word] =
				image_string(python->image, member.name, LONGEST_NAME);
	}
}

static void inherit(const struct python *python, struct python_type *type)
{
	const struct image *image = python->image;
	target_addr base = type->address;
	for (int depth = 0; base && depth < MAX_DEPTH; depth++) {
		name_slots(python, image_word(image, base + PY_TYPE_MEMBERS), type);
		if (type->base == BASE_OTHER) {
			type->base = base_named(python, base);
			type->is_subclass = depth > 0;
			type->base_size = image_word(image, base + PY_TYPE_BASIC_SIZE);
		}
		base = image_word(image, base + PY_TYPE_BASE);
	}
}

static void add_type(struct python *python, target_addr address)
{
	const struct image *image = python->image;
	uint64_t flags = image_word(image, address + PY_TYPE_FLAGS);
	uint64_t managed =
		PY_FLAG_MANAGED_DICT |
		(python->layout->values == VALUES_BESIDE_DICT ? 0 : PY_FLAG_MANAGED_WEAKREF);
	struct python_type type = {
		.address = address,
		.name = name_type(python, address, flags),
		.is_built_in = range_has(python->module->range, address),
		.preheader =
			PY_PREHEADER_STEP * (!!(flags & PY_FLAG_COLLECTED) + !!(flags & managed)),
		.flags = flags,
		.size = image_word(image, address + PY_TYPE_BASIC_SIZE),
		.item_size = image_word(image, address + PY_TYPE_ITEM_SIZE),
		.weaklist_offset = image_word(image, address + PY_TYPE_WEAKLIST_OFFSET),
		.dict_offset = image_word(image, address + PY_TYPE_DICT_OFFSET),
	};
	if (flags & PY_FLAG_HEAP_TYPE)
		type.shared_keys = image_word(image, address + python->layout->type_shared_keys);
	inherit(python, &type);
	g_array_append_val(python->types, type);
}

static void find_static_types(struct python *python)
{
	const struct image *image = python->image;
	g_autoptr(GArray) data = ranges_create();
	for (guint i = 0; i < image->modules->len; i++)
		ranges_intersect(modules_at(image->modules, i)->range, image->pages, data);
	FOR_EACH_IN (const struct range, range, data)
		for (target_addr at = range->start; at + PY_TYPE_SIZE <= range->end;
		     at += TARGET_WORD)
			if (is_type(python, at, false))
				add_type(python, at);
}

/* They are too large for a pool. */
static void find_heap_types(struct python *python)
{
	const struct heap *heap = python->reading->heap;
	uint64_t least = PY_PREHEADER_STEP + python->layout->type_shared_keys + TARGET_WORD;
	for (object_id id = 0; id < heap->count; id++)
		if (heap_size(heap, id) >= least && !(heap->flags[id] & OBJECT_UNCOUNTED) &&
		    is_type(python, heap_address(heap, id) + PY_PREHEADER_STEP, true))
			add_type(python, heap_address(heap, id) + PY_PREHEADER_STEP);
}

void types_find(struct python *python)
{
	python->types = ARRAY_OF(struct python_type);
	find_static_types(python);
	find_heap_types(python);
	/* So sparse that a miss, which most lookups are, seldom needs a second look. */
	python->type_slot_bits = g_bit_storage(python->types->len) + 4;
	size_t mask = ((size_t)1 << python->type_slot_bits) - 1;
	python->type_slots = g_new0(uint32_t, mask + 1);
	for (guint i = 0; i < python->types->len; i++) {
		size_t slot = types_slot(python, python_type_at(python, i)->address);
		while (python->type_slots[slot])
			slot = (slot + 1) & mask;
		python->type_slots[slot] = i + 1;
	}
}

void types_release(struct python *python)
{
	for (guint i = 0; python->types && i < python->types->len; i++)
		g_free(python_type_at(python, i)->name);
	g_clear_pointer(&python->types, g_array_unref);
	g_free(python->type_slots);
}

bool types_is_instance(const struct python *python, target_addr object, enum base base)
{
	const struct python_type *type =
		types_at(python, image_word(python->image, object + PY_TYPE));
	return type && type->base == base;
}
