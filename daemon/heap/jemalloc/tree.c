/* The radix tree, which leads from a page to its extent. */
#include <inttypes.h>
#include <string.h>

#include "heap/jemalloc/internal.h"

static bool is_leaf(const struct jemalloc *jemalloc, target_addr leaf)
{
	return leaf % EDATA_ALIGNMENT == 0 && ranges_hold(jemalloc->metadata, leaf, TREE_NODE_SIZE);
}

static uint64_t entry_offset(target_addr address)
{
	return address / TARGET_PAGE % TREE_FANOUT * TARGET_WORD;
}

target_addr tree_entry(const struct jemalloc *jemalloc, target_addr address)
{
	if (address >= TARGET_ADDRESS_END)
		return 0;
	target_addr slot = jemalloc->root + (address >> TREE_LEAF_SHIFT) * TARGET_WORD;
	target_addr leaf = load_u64(image_bytes(jemalloc->image, slot));
	return is_leaf(jemalloc, leaf) ? leaf + entry_offset(address) : 0;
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

/* The first entry of a leaf is for an extent's first page, or for the last of one from before. */
static bool find_first_page(const struct jemalloc *jemalloc, target_addr leaf, target_addr *page)
{
	enum {
		ATTEMPTS = 8
	};
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(range_at(leaf, TREE_NODE_SIZE), jemalloc->image->pages, touched);
	unsigned attempts = 0;
	for (guint i = 0; i < touched->len; i++) {
		struct range range = ranges_at(touched, i);
		for (target_addr at = range.start; at < range.end; at += TARGET_WORD) {
			uint64_t entry = load_u64(image_bytes(jemalloc->image, at));
			struct extent extent;
			if (!tree_edata(entry))
				continue;

			if (tree_read_extent(jemalloc, entry, &extent) &&
			    entry_offset(extent.range.start) == at - leaf &&
			    image_find_mapping(jemalloc->image, extent.range.start)) {
				*page = extent.range.start;
				return true;
			}
			if (++attempts == ATTEMPTS)
				return false;
		}
	}
	return false;
}

bool tree_find_root(struct jemalloc *jemalloc, target_addr anchor)
{
	target_addr leaf = load_u64(image_bytes(jemalloc->image, anchor)), page;
	if (!is_leaf(jemalloc, leaf) || !find_first_page(jemalloc, leaf, &page))
		return false;
	jemalloc->root = anchor - (page >> TREE_LEAF_SHIFT) * TARGET_WORD;
	return range_holds(jemalloc->module->range, jemalloc->root, TREE_NODE_SIZE) &&
	       image_captured(jemalloc->image, jemalloc->root, TREE_NODE_SIZE);
}

static void add_leaf(const struct jemalloc *jemalloc, target_addr slot, GArray *leaves,
		     GArray *coverage)
{
	target_addr leaf = load_u64(image_bytes(jemalloc->image, slot));
	target_addr first = (slot - jemalloc->root) / TARGET_WORD << TREE_LEAF_SHIFT;
	struct range entries = range_at(leaf, TREE_NODE_SIZE);
	if (!is_leaf(jemalloc, leaf) || first >= TARGET_ADDRESS_END ||
	    ranges_common_size(leaves, entries)) {
		reading_note_damage(jemalloc->reading, "its map of pages breaks off at %#" PRIx64,
				    slot);
		return;
	}
	ranges_add(leaves, entries);
	ranges_normalise(leaves);
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(entries, jemalloc->image->pages, touched);
	for (guint i = 0; i < touched->len; i++) {
		struct range range = ranges_at(touched, i);
		ranges_add(coverage,
			   range_at(first + (range.start - leaf) / TARGET_WORD * TARGET_PAGE,
				    range_size(range) / TARGET_WORD * TARGET_PAGE));
	}
}

GArray *tree_coverage(const struct jemalloc *jemalloc)
{
	GArray *coverage = ranges_create();
	g_autoptr(GArray) leaves = ranges_create();
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(range_at(jemalloc->root, TREE_NODE_SIZE), jemalloc->image->pages, touched);
	for (guint i = 0; i < touched->len; i++) {
		struct range range = ranges_at(touched, i);
		for (target_addr slot = range.start; slot < range.end; slot += TARGET_WORD)
			if (load_u64(image_bytes(jemalloc->image, slot)))
				add_leaf(jemalloc, slot, leaves, coverage);
	}
	return coverage;
}
