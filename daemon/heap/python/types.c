/*
 * Finds all type objects, by scanning the modules' data and the heap for what looks like one. They
 * go in a hash table by address, so that recognising an object takes one lookup.
 */
#include "heap/python/internal.h"

enum {
	MAX_DEPTH = 64,
	LARGEST_OBJECT = 1 << 24,
};

/* All that is_type() reads without a check lies before this. */
static uint64_t checked_size(const struct python *python)
{
	return python->layout.type_subclasses + TARGET_WORD;
}

static inline bool is_type(const struct python *python, target_addr address, bool on_heap)
{
	const struct image *image = python->image;
	const struct python_layout *layout = &python->layout;
	const uint8_t *bytes = image_bytes(image, address);
	uint64_t flags = load_u64(bytes + layout->type_flags);
	target_addr metatype = load_u64(bytes + layout->object_type);
	/* C code may make objects of a static type without ever having made that ready. */
	bool is_usable = flags & PY_FLAG_READY ||
			 (metatype == python->type_of_types && python_refcount(python, bytes) == 1);
	if (!is_usable || flags >> 32 || !(flags & PY_FLAG_HEAP_TYPE) == on_heap ||
	    load_u64(bytes + layout->type_basic_size) - layout->header > LARGEST_OBJECT ||
	    !python_refcount(python, bytes))
		return false;
	for (int depth = 0; metatype && metatype != python->type_of_types && depth < MAX_DEPTH;
	     depth++)
		metatype = image_word(image, metatype + layout->type_base);
	return metatype == python->type_of_types &&
	       image_view(image, image_word(image, address + layout->type_name), 1);
}

static char *name_type(const struct python *python, target_addr type, uint64_t flags)
{
	const struct image *image = python->image;
	const struct python_layout *layout = &python->layout;
	GString *name = g_string_new(NULL);
	if (flags & PY_FLAG_HEAP_TYPE) {
		target_addr module = contents_look_up(
			python, image_word(image, type + layout->type_dict), "__module__");
		if (contents_append_name(python, module, name) &&
		    !g_str_equal(name->str, "builtins"))
			g_string_append_c(name, '.');
		else
			g_string_truncate(name, 0);
		if (contents_append_name(
			    python, image_word(image, type + layout->type_qualified_name), name))
			return g_string_free(name, FALSE);
	}
	contents_append_c_name(python, image_word(image, type + layout->type_name),
			       g_string_truncate(name, 0));
	return g_string_free(name, FALSE);
}

/* The type itself may be in the heap, or copied into a program that links the library. */
static bool is_built_in(const struct python *python, target_addr type)
{
	struct range module = python->module->range;
	return range_has(module, image_word(python->image, type + python->layout.type_name)) ||
	       range_has(module, image_word(python->image, type + python->layout.type_methods));
}

static void add_type(struct python *python, target_addr address)
{
	const struct image *image = python->image;
	const struct python_layout *layout = &python->layout;
	uint64_t flags = image_word(image, address + layout->type_flags);
	bool is_managed =
		layout->managed_dict && flags & (PY_FLAG_MANAGED_DICT | PY_FLAG_MANAGED_WEAKREF);
	struct python_type type = {
		.address = address,
		.name = name_type(python, address, flags),
		.is_built_in = is_built_in(python, address),
		.preheader = (flags & PY_FLAG_COLLECTED ? layout->collector_links : 0) +
			     (is_managed ? PY_MANAGED_SIZE : 0),
		.flags = flags,
		.size = image_word(image, address + layout->type_basic_size),
		.item_size = image_word(image, address + layout->type_item_size),
		.dict_offset = (int64_t)image_word(image, address + layout->type_dict_offset),
	};
	if (flags & PY_FLAG_HEAP_TYPE)
		type.shared_keys = image_word(image, address + layout->type_shared_keys);
	descriptions_apply(python, &type);
	g_array_append_val(python->types, type);
}

static void find_static_types(struct python *python)
{
	const struct image *image = python->image;
	g_autoptr(GArray) data = ranges_create();
	FOR_EACH_POINTER (const struct module, module, image->modules)
		ranges_intersect(module->range, image->pages, data);
	uint64_t size = checked_size(python);
	FOR_EACH_IN (const struct range, range, data)
		for (target_addr at = range->start; at + size <= range->end; at += TARGET_WORD)
			if (is_type(python, at, false))
				add_type(python, at);
}

/* They are too large for a pool. Every interpreter has some, so they also show the debug hooks. */
static void find_heap_types(struct python *python)
{
	const struct heap *heap = python->reading->heap;
	unsigned links = python->layout.collector_links;
	uint64_t least = links + python->layout.type_qualified_name;
	for (object_id id = 0; id < heap->count; id++) {
		if (heap_size(heap, id) < least || heap->flags[id] & OBJECT_UNCOUNTED)
			continue;
		struct range block = python_skip_debug_headers(
			python->image, range_at(heap_address(heap, id), heap_size(heap, id)));
		if (range_size(block) < least || !is_type(python, block.start + links, true))
			continue;
		add_type(python, block.start + links);
		python->has_debug_hooks |= block.start != heap_address(heap, id);
	}
}

static void clear_type(void *type)
{
	g_free(((struct python_type *)type)->name);
	g_free(((struct python_type *)type)->fields);
}

void types_find(struct python *python)
{
	python->types = ARRAY_WITH_CLEAR(struct python_type, clear_type);
	find_static_types(python);
	find_heap_types(python);
	python->type_table = address_table_create(python->types->len);
	for (guint i = 0; i < python->types->len; i++) {
		target_addr address = python_type_at(python, i)->address;
		*address_table_find(&python->type_table, address) =
			(struct address_slot){address, i};
	}
}

void types_release(struct python *python)
{
	g_clear_pointer(&python->types, g_array_unref);
	g_free(python->type_table.slots);
}
