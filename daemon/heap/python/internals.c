/*
 * Recognises what the interpreter allocates for itself and no object owns. Naming it keeps it out
 * of the untyped memory, and the stale words in it from holding objects.
 */
#include "heap/mimalloc/mimalloc.h"
#include "heap/python/internal.h"

/* False unless the allocation has no role yet, and is large enough. */
static bool read_start(const struct python *python, object_id id, void *into, size_t size)
{
	struct range block = python_block(python, id);
	return python->roles[id] == ROLE_NONE && range_size(block) >= size &&
	       image_read(python->image, block.start, into, size);
}

/* Only the smallest tables of str keys are kept, so they all start alike. */
static bool is_freed_keys(const struct python *python, object_id id)
{
	enum {
		LEAST_LOG2_SIZE = 3
	};
	struct dict_keys header;
	return python->layout.values != VALUES_IN_DICT &&
	       read_start(python, id, &header, sizeof(header)) &&
	       (!header.refcount || header.refcount > UINT16_MAX) &&
	       header.log2_size == LEAST_LOG2_SIZE && header.log2_index_bytes == LEAST_LOG2_SIZE &&
	       header.kind == PY_KEYS_ARE_STRINGS;
}

static void mark_freed_keys(struct python *python, object_id id)
{
	for (; id != NO_OBJECT && is_freed_keys(python, id);
	     id = python_find(python, image_word(python->image, python_block(python, id).start)))
		python->roles[id] = ROLE_FREED_KEYS;
}

/* Up to 3.10 deques share their spare blocks, in an array among their module's variables. */
static void mark_freed_blocks(struct python *python, const struct python_type *deque)
{
	const struct module *module = modules_find(python->image->modules, deque->address);
	g_autoptr(GArray) data = ranges_create();
	if (module)
		ranges_intersect(module->range, python->image->pages, data);
	FOR_EACH_IN (const struct range, range, data) {
		for (target_addr at = range->start; at + TARGET_WORD <= range->end;
		     at += TARGET_WORD) {
			target_addr pointer = load_u64(image_bytes(python->image, at));
			object_id id = python_find(python, pointer);
			struct range block =
				id == NO_OBJECT ? (struct range){0} : python_block(python, id);
			if (block.start == pointer &&
			    range_size(block) - sizeof(struct deque_block) <= 3 * TARGET_WORD &&
			    python->roles[id] == ROLE_NONE)
				python->roles[id] = ROLE_FREED_BLOCK;
		}
	}
}

/* A block of Python/pyarena.c. The main script's tree stays for as long as that runs. */
static void mark_syntax_tree(struct python *python, object_id id)
{
	enum {
		BLOCK_SIZE = 8192
	};
	struct {
		uint64_t size, used;
		target_addr next, memory;
	} block;
	if (heap_size(python->reading->heap, id) > BLOCK_SIZE &&
	    read_start(python, id, &block, sizeof(block)) && block.size == BLOCK_SIZE &&
	    block.memory == python_block(python, id).start + sizeof(block))
		python->roles[id] = ROLE_SYNTAX_TREE;
}

/* False if there is no such allocation, or it has a role already. */
static bool mark_table_part(struct python *python, target_addr part)
{
	object_id id = python_find(python, part);
	if (id == NO_OBJECT || python->roles[id] != ROLE_NONE)
		return false;
	python->roles[id] = ROLE_HASH_TABLE;
	return true;
}

/* A _Py_hashtable_t, such as that of the static strings. Each entry starts with the next. */
static void mark_hash_table(struct python *python, object_id id)
{
	struct {
		uint64_t count, bucket_count;
		target_addr buckets, get, hash, compare;
	} table;
	struct range code = python->module->range;
	if (!read_start(python, id, &table, sizeof(table)) || !range_has(code, table.get) ||
	    !range_has(code, table.hash) || !range_has(code, table.compare) ||
	    table.bucket_count & (table.bucket_count - 1) ||
	    !mark_table_part(python, table.buckets))
		return;
	python->roles[id] = ROLE_HASH_TABLE;
	struct range buckets = python_block(python, python_find(python, table.buckets));
	for (uint64_t i = 0; i < MIN(table.bucket_count, range_size(buckets) / TARGET_WORD); i++) {
		target_addr entry = image_word(python->image, buckets.start + i * TARGET_WORD);
		while (mark_table_part(python, entry))
			entry = image_word(python->image, entry);
	}
}

/* A subinterpreter has a struct _obmalloc_state even if it uses no pools. Its lists are empty. */
static void mark_unused_pools(struct python *python, object_id id)
{
	target_addr first_list[2], self = python_block(python, id).start - sizeof(first_list);
	if (read_start(python, id, first_list, sizeof(first_list)) && first_list[0] == self &&
	    first_list[1] == self)
		python->roles[id] = ROLE_ALLOCATOR;
}

void internals_mark(struct python *python)
{
	const struct heap *heap = python->reading->heap;
	for (object_id id = 0; id < heap->count; id++)
		if (python->roles[id] == ROLE_NONE && !(heap->flags[id] & OBJECT_UNCOUNTED))
			mark_syntax_tree(python, id);
	FOR_EACH_IN (const struct python_type, type, python->types)
		if (python->layout.minor <= 10 && type->base == BASE_DEQUE && !type->is_subclass)
			mark_freed_blocks(python, type);
}

void internals_mark_from(struct python *python, object_id id)
{
	mark_freed_keys(python, id);
	mark_hash_table(python, id);
	mark_unused_pools(python, id);
	/* Without the GIL it also has tables of reference counts, which come from PyMem_Malloc().
	 */
	target_addr address = heap_address(python->reading->heap, id);
	if (python->layout.is_free_threaded &&
	    mimalloc_page_tag(python->reading->heap, address, NULL) == 0)
		mark_table_part(python, address);
}
