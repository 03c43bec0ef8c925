/*
 * The reader of jemalloc 5. It needs no symbols, and a process may hold several copies of it. It
 * finds the base blocks, which hold jemalloc's metadata, by their headers. A pointer into them from
 * a module's .bss leads to the radix tree of pages (tree.c). It then lists the freed objects in
 * thread caches (tcaches.c), and reports every extent in the tree (extents.c).
 */
#include <string.h>

#include "heap/jemalloc/internal.h"

struct bases {
	GArray *blocks;   /* ranges, one for each */
	GArray *metadata; /* ranges: the same, joined */
};

/* Returns the block's size, or 0 if none starts there. */
static uint64_t base_block_size(const struct image *image, target_addr address)
{
	struct base_block block;
	memcpy(&block, image_bytes(image, address), sizeof(block));
	bool is_block = block.size && block.size % BASE_BLOCK_ALIGNMENT == 0 &&
			(block.rest.bits & EDATA_ARENA_MASK) == EDATA_ARENA_MASK &&
			block.rest.size < block.size &&
			block.rest.address + block.rest.size == address + block.size &&
			image_captured(image, address, block.size);
	return is_block ? block.size : 0;
}

/* A look at every 512th page, which is all that a program without jemalloc costs. */
static void find_bases(const struct image *image, struct bases *bases)
{
	target_addr at = 0;
	FOR_EACH_IN (const struct range, range, image->pages) {
		for (at = MAX(at, align_up(range->start, BASE_BLOCK_ALIGNMENT)); at < range->end;) {
			struct range block = range_at(at, base_block_size(image, at));
			if (range_size(block))
				g_array_append_val(bases->blocks, block);
			ranges_add(bases->metadata, block);
			at += range_size(block) ?: BASE_BLOCK_ALIGNMENT;
		}
	}
}

static GArray *find_anchors(const struct image *image, const struct module *module,
			    const GArray *metadata)
{
	GArray *anchors = ARRAY_OF(target_addr);
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(module_zero_filled(module, TREE_SMALLEST_ROOT), image->pages, touched);
	FOR_EACH_IN (const struct range, range, touched) {
		for (target_addr at = align_up(range->start, TARGET_WORD);
		     at + TARGET_WORD <= range->end; at += TARGET_WORD) {
			uint64_t word = load_u64(image_bytes(image, at));
			if (word && ranges_have(metadata, word))
				g_array_append_val(anchors, at);
		}
	}
	return anchors;
}

static bool find_copy(struct jemalloc *jemalloc, const struct bases *bases, target_addr anchor)
{
	size_t index = ranges_search(bases->blocks, image_word(jemalloc->image, anchor));
	target_addr bits =
		ranges_at(bases->blocks, index).start + offsetof(struct base_block, rest);
	return classes_learn(jemalloc, image_word(jemalloc->image, bits)) &&
	       tree_find_root(jemalloc, anchor);
}

static void read_copy(struct jemalloc *jemalloc)
{
	jemalloc->cached = ARRAY_OF(target_addr);
	jemalloc->stacks = ranges_create();
	tcaches_read(jemalloc);
	extents_walk(jemalloc);
	g_array_unref(jemalloc->cached);
	g_array_unref(jemalloc->stacks);
}

/* Returns how many copies it has. */
static unsigned read_module(struct reading *reading, const struct bases *bases,
			    const struct module *module)
{
	g_autoptr(GArray) anchors = find_anchors(reading->image, module, bases->metadata);
	struct jemalloc jemalloc = {.reading = reading,
				    .image = reading->image,
				    .module = module,
				    .metadata = bases->metadata,
				    .anchors = anchors};
	unsigned copies = 0;
	target_addr read_up_to = 0;
	for (guint i = 0; i < anchors->len; i++) {
		target_addr anchor = g_array_index(anchors, target_addr, i);
		if (anchor < read_up_to || !find_copy(&jemalloc, bases, anchor) ||
		    jemalloc.root.start < read_up_to)
			continue;
		read_copy(&jemalloc);
		read_up_to = jemalloc.root.end;
		copies++;
	}
	return copies;
}

/* Only the file tells how far the .bss reaches, in which the tree lies. */
static const struct module *find_library_without_file(const struct image *image)
{
	FOR_EACH_POINTER (const struct module, module, image->modules)
		if (!module->file && strstr(module_name(module), "jemalloc"))
			return module;
	return NULL;
}

static bool read_jemalloc(struct reading *reading)
{
	const struct image *image = reading->image;
	g_autoptr(GArray) blocks = ranges_create();
	g_autoptr(GArray) metadata = ranges_create();
	struct bases bases = {blocks, metadata};
	find_bases(image, &bases);
	if (!blocks->len)
		return false;
	unsigned copies = 0;
	for (guint i = 0; i < image->modules->len; i++)
		copies += read_module(reading, &bases, modules_at(image->modules, i));
	for (guint i = 0; i < blocks->len; i++) {
		reading_add_overhead(reading, 0, ranges_at(blocks, i));
		reading_claim(reading, 0, ranges_at(blocks, i));
	}
	const struct module *missing = copies ? NULL : find_library_without_file(image);
	if (missing)
		notes_add(
			reading->notes, NOTE_PARTIAL,
			"jemalloc's objects are missing, because it cannot be read without the file %s",
			missing->path);
	else if (!copies)
		notes_add(
			reading->notes, NOTE_PARTIAL,
			"this build of jemalloc cannot be read, so its objects are missing; heapcensus knows 5.1 to 5.3 with 4 KiB pages");
	return copies;
}

static struct requests requests_of(const struct heap *heap, object_id id)
{
	uint64_t size = heap_size(heap, id);
	/* Before 5.3, jemalloc aligns to a page by giving at least four. */
	struct range aligned = {TARGET_PAGE, size + 1};
	if (size == 4 * TARGET_PAGE && heap_address(heap, id) % TARGET_PAGE == 0)
		return (struct requests){aligned, aligned};
	return requests_by_class(size);
}

const struct heap_reader jemalloc_reader = {
	.name = "jemalloc",
	.plan = jemalloc_plan,
	.read = read_jemalloc,
	.requests = requests_of,
	.replaces_malloc = true,
};
