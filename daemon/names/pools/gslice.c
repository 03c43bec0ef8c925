#include "names/pools/gslice.h"

#include "image/symbols.h"

/* SlabInfo in gslice.c. It ends a slab, which is aligned to its size, a power of two. */
struct slab_info {
	target_addr free_chunks;
	uint32_t allocated;
	target_addr next, prev;
};

enum {
	SMALLEST_SLAB = 128,
	LARGEST_SLAB = 8192,
	MALLOC_PADDING = 16, /* by which it asks for less */
};

bool gslice_is_slab(const struct heap *heap, object_id id)
{
	target_addr start = heap_address(heap, id);
	if (start % SMALLEST_SLAB || heap_size(heap, id) > 2 * (uint64_t)LARGEST_SLAB)
		return false;
	uint64_t size = UINT64_C(1) << (g_bit_storage(heap_size(heap, id) + MALLOC_PADDING) - 1);
	target_addr info = start + size - MALLOC_PADDING - sizeof(struct slab_info);
	target_addr next = image_word(heap->image, info + offsetof(struct slab_info, next));
	return size >= SMALLEST_SLAB && start % size == 0 &&
	       image_word(heap->image, next + offsetof(struct slab_info, prev)) == info;
}

bool gslice_may_be_used(const struct image *image)
{
	enum {
		FIRST_WITHOUT_SLICES = 76
	};
	static const char version[] = "glib_minor_version";
	const struct module *glib = symbols_find_module(image->modules, version);
	struct symbol symbol;
	return glib && symbols_find(glib, version, &symbol) &&
	       (uint32_t)image_word(image, symbol.range.start) < FIRST_WITHOUT_SLICES;
}

void gslice_advise(const struct heap *heap, struct notes *notes)
{
	if (!gslice_may_be_used(heap->image))
		return;
	for (object_id id = 0; id < heap->count; id++)
		if (gslice_is_slab(heap, id))
			return notes_add(
				notes, NOTE_ADVICE,
				"GLib's slice allocator keeps small objects in slabs, where those that are "
				"lost or freed do not show as such; start the program with "
				"G_SLICE=always-malloc to turn it off");
}
