/*
 * Finds and reads jemalloc's radix tree, which maps each page to its extent as a page table would.
 * Level 0 is that of the leaves. The root has no symbol, so each anchor, a word of .bss that points
 * into jemalloc's metadata, is tried as one of the root's slots.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/jemalloc/internal.h"

/* The shape follows from the address bits of the machine that built it: 48 or 57. */
static const struct tree_shape shapes[] = {
	{.levels = 2, .bits_per_level = 18, .entry_size = TARGET_WORD},
	{.levels = 3, .bits_per_level = 15, .entry_size = 2 * TARGET_WORD},
};

static uint64_t slot_size(const struct tree_shape *shape, unsigned level)
{
	return level ? TARGET_WORD : shape->entry_size;
}

static uint64_t node_size(const struct tree_shape *shape, unsigned level)
{
	return slot_size(shape, level) << shape->bits_per_level;
}

/* How many of the target's bytes a slot stands for. */
static uint64_t slot_span(const struct tree_shape *shape, unsigned level)
{
	return (uint64_t)TARGET_PAGE << level * shape->bits_per_level;
}

static uint64_t slot_offset(const struct tree_shape *shape, unsigned level, target_addr address)
{
	uint64_t index = address / TARGET_PAGE >> level * shape->bits_per_level;
	return (index & ((UINT64_C(1) << shape->bits_per_level) - 1)) * slot_size(shape, level);
}

/* The node of that level which the slot points to, or 0. */
static target_addr node_in(const struct jemalloc *jemalloc, target_addr slot, unsigned level)
{
	target_addr node = load_u64(image_bytes(jemalloc->image, slot));
	bool fits = ranges_hold(jemalloc->metadata, node, node_size(jemalloc->shape, level));
	return fits && node % EDATA_ALIGNMENT == 0 ? node : 0;
}

static GArray *touched_parts(const struct jemalloc *jemalloc, target_addr node, unsigned level)
{
	GArray *touched = ranges_create();
	ranges_intersect(range_at(node, node_size(jemalloc->shape, level)), jemalloc->image->pages,
			 touched);
	return touched;
}

target_addr tree_entry(const struct jemalloc *jemalloc, target_addr address)
{
	const struct tree_shape *shape = jemalloc->shape;
	target_addr node = address < TARGET_ADDRESS_END ? jemalloc->root.start : 0;
	for (unsigned level = shape->levels - 1; node && level > 0; level--)
		node = node_in(jemalloc, node + slot_offset(shape, level, address), level - 1);
	return node ? node + slot_offset(shape, 0, address) : 0;
}

bool tree_read_extent(const struct jemalloc *jemalloc, uint64_t entry, struct extent *extent)
{
	target_addr at = tree_edata(entry);
	if (!ranges_hold(jemalloc->metadata, at, EDATA_SIZE))
		return false;
	struct edata edata;
	memcpy(&edata, image_bytes(jemalloc->image, at), sizeof(edata));
	uint64_t bits = edata.bits >> jemalloc->version->class_shift;
	*extent = (struct extent){
		.edata = at,
		.range = range_at(align_down(edata.address, TARGET_PAGE),
				  align_down(edata.size, TARGET_PAGE)),
		.address = edata.address,
		.size_class = bits % (1 << EDATA_CLASS_BITS),
		.is_slab = edata.bits & EDATA_IS_SLAB,
		.free_count = (bits >> EDATA_CLASS_BITS) % (1 << EDATA_FREE_COUNT_BITS),
	};
	return extent->range.start < extent->range.end && extent->range.end <= TARGET_ADDRESS_END &&
	       extent->size_class <= jemalloc->class_count;
}

bool tree_find_extent(const struct jemalloc *jemalloc, target_addr address, struct extent *extent)
{
	target_addr entry = tree_entry(jemalloc, address);
	return entry &&
	       tree_read_extent(jemalloc, load_u64(image_bytes(jemalloc->image, entry)), extent) &&
	       range_has(extent->range, address);
}

/* The first slot of the node that points to something, or 0. */
static target_addr find_used_slot(const struct jemalloc *jemalloc, target_addr node, unsigned level)
{
	g_autoptr(GArray) touched = touched_parts(jemalloc, node, level);
	FOR_EACH_IN (const struct range, range, touched)
		for (target_addr slot = range->start; slot < range->end;
		     slot += slot_size(jemalloc->shape, level))
			if (tree_edata(load_u64(image_bytes(jemalloc->image, slot))))
				return slot;
	return 0;
}

/*
 * Tests whether the anchor is a slot of the root. It descends from there to any extent, whose
 * address tells which slot the anchor must be, and so where the root starts. Looking that address
 * up from this root must then lead to the same leaf entry.
 */
static bool leads_back(struct jemalloc *jemalloc, target_addr anchor)
{
	const struct tree_shape *shape = jemalloc->shape;
	unsigned top = shape->levels - 1;
	target_addr slot = anchor, node = 0;
	for (unsigned level = top; slot && level-- > 0;) {
		node = node_in(jemalloc, slot, level);
		slot = node ? find_used_slot(jemalloc, node, level) : 0;
	}
	struct extent extent;
	if (!slot || !tree_read_extent(jemalloc, image_word(jemalloc->image, slot), &extent))
		return false;
	/* The extent may have begun in the leaf before. */
	target_addr page = slot_offset(shape, 0, extent.range.start) == slot - node
				   ? extent.range.start
				   : align_down(extent.range.end - 1, slot_span(shape, 1)) +
					     (slot - node) / shape->entry_size * TARGET_PAGE;
	jemalloc->root = range_at(anchor - slot_offset(shape, top, page), node_size(shape, top));
	return range_has(extent.range, page) &&
	       range_holds(jemalloc->module->range, jemalloc->root.start, node_size(shape, top)) &&
	       image_captured(jemalloc->image, jemalloc->root.start, node_size(shape, top)) &&
	       tree_entry(jemalloc, page) == slot;
}

bool tree_find_root(struct jemalloc *jemalloc, target_addr anchor)
{
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		jemalloc->shape = &shapes[i];
		if (leads_back(jemalloc, anchor))
			return true;
	}
	return false;
}

struct survey {
	const struct jemalloc *jemalloc;
	GArray *nodes; /* ranges: those seen, as a damaged tree may have one many times */
	GArray *coverage;
};

/*
 * Adds the addresses that the touched parts of the leaves below this node stand for. `first` is the
 * first address that the node stands for.
 */
static void survey_node(struct survey *survey, target_addr node, unsigned level, target_addr first)
{
	const struct jemalloc *jemalloc = survey->jemalloc;
	const struct tree_shape *shape = jemalloc->shape;
	uint64_t size = slot_size(shape, level), span = slot_span(shape, level);
	g_autoptr(GArray) touched = touched_parts(jemalloc, node, level);
	FOR_EACH_IN (const struct range, range, touched) {
		target_addr start = first + (range->start - node) / size * span;
		if (!level)
			ranges_add(survey->coverage,
				   range_at(start, range_size(*range) / size * span));
		for (target_addr slot = range->start; level && slot < range->end;
		     slot += size, start += span) {
			if (!load_u64(image_bytes(jemalloc->image, slot)))
				continue;
			struct range child = range_at(node_in(jemalloc, slot, level - 1),
						      node_size(shape, level - 1));
			if (!child.start || start >= TARGET_ADDRESS_END ||
			    ranges_common_size(survey->nodes, child)) {
				reading_note_damage(jemalloc->reading, slot, NULL,
						    "its map of pages breaks off at %#" PRIx64,
						    slot);
				continue;
			}
			ranges_add(survey->nodes, child);
			ranges_normalise(survey->nodes);
			survey_node(survey, child.start, level - 1, start);
		}
	}
}

GArray *tree_coverage(const struct jemalloc *jemalloc)
{
	g_autoptr(GArray) nodes = ranges_create();
	struct survey survey = {jemalloc, nodes, ranges_create()};
	survey_node(&survey, jemalloc->root.start, jemalloc->shape->levels - 1, 0);
	return survey.coverage;
}
