/*
 * Finds GHC's heap and lists its blocks. The runtime reserves one range of addresses and fills it
 * with megablocks of 1 MiB. Each starts with a descriptor for each of its 4 KiB blocks, and is
 * recognised by the first descriptor pointing at the first block. Blocks are allocated in groups of
 * neighbours, which the first one's descriptor describes.
 */
#include "heap/ghc/internal.h"

/* Of rts/RtsFlags.c: the default of -xb. */
#define USUAL_BASE UINT64_C(0x4200000000)
#define MAX_SPAN (UINT64_C(1) << 40) /* what the runtime reserves */

static bool starts_megablock(const struct image *image, target_addr address)
{
	return image_word(image, blocks_descriptor(address + FIRST_BLOCK) + DESCRIPTOR_START) ==
	       address + FIRST_BLOCK;
}

static bool may_be_heap(const struct mapping *mapping)
{
	return !mapping->path[0] && !mapping->shared && !mapping->executable &&
	       (mapping->range.start | mapping->range.end) % MEGABLOCK_SIZE == 0;
}

/* Searches the whole mapping, since megablocks that were given back to the system are blank. */
static bool has_megablock(const struct image *image, const struct mapping *mapping)
{
	if (!may_be_heap(mapping))
		return false;
	const GArray *pages = image->pages;
	for (size_t i = ranges_search(pages, mapping->range.start);
	     i < pages->len && ranges_at(pages, i).start < mapping->range.end; i++) {
		struct range run = range_common(ranges_at(pages, i), mapping->range);
		for (target_addr at = align_up(run.start, MEGABLOCK_SIZE); at < run.end;
		     at += MEGABLOCK_SIZE)
			if (starts_megablock(image, at))
				return true;
	}
	return false;
}

bool blocks_are_in_usual_place(const struct image *image)
{
	const struct mapping *mapping = image_find_mapping(image, USUAL_BASE);
	return mapping && has_megablock(image, mapping);
}

bool blocks_find(struct ghc *ghc)
{
	const struct image *image = ghc->image;
	guint i = 0;
	while (i < image->mappings->len && !has_megablock(image, image_mapping(image, i)))
		i++;
	if (i == image->mappings->len)
		return false;
	target_addr start = image_mapping(image, i)->range.start, reached = start;
	for (; i < image->mappings->len; i++) {
		const struct mapping *mapping = image_mapping(image, i);
		if (mapping->range.start != reached || !may_be_heap(mapping) ||
		    mapping->range.end - start > MAX_SPAN)
			break;
		reached = mapping->range.end;
		if (mapping->contents == MAPPING_SENT)
			ghc->span = (struct range){start, reached};
	}
	if (range_size(ghc->span) && image_captured(image, start, range_size(ghc->span)))
		ghc->whole = image_bytes(image, start);
	return range_size(ghc->span);
}

static uint16_t flags_of(const uint8_t *descriptor)
{
	return (uint16_t)load_u32(descriptor + DESCRIPTOR_FLAGS);
}

/*
 * A block for the collector's own lists gets neither a generation nor flags. If its megablock was
 * part of a large object before, those fields hold any bytes.
 */
static bool has_generation(const struct ghc *ghc, const uint8_t *descriptor)
{
	target_addr generation = load_u64(descriptor + DESCRIPTOR_GENERATION);
	/* Only the pointer is checked, not its target, since hs_exit() frees the generations. */
	return !range_has(ghc->span, generation) &&
	       image_captured(ghc->image, generation, TARGET_WORD) &&
	       (uint16_t)load_u32(descriptor + DESCRIPTOR_GENERATION_NUMBER) < MAX_GENERATIONS;
}

static struct range group_at(const uint8_t *descriptor)
{
	return range_at(load_u64(descriptor + DESCRIPTOR_START),
			(uint64_t)load_u32(descriptor + DESCRIPTOR_BLOCKS) * BLOCK_SIZE);
}

/* Appends the group that starts at `at`, if it is in use. Returns where the next may start. */
static target_addr list_group(const struct ghc *ghc, target_addr at, GArray *groups)
{
	target_addr next_megablock = align_up(at + 1, MEGABLOCK_SIZE);
	const uint8_t *descriptor = ghc_heap_bytes(ghc, blocks_descriptor(at), DESCRIPTOR_SIZE);
	struct range blocks = descriptor ? group_at(descriptor) : (struct range){0};
	if (blocks.start != at || !range_size(blocks))
		return next_megablock;
	struct range used = {at, load_u64(descriptor + DESCRIPTOR_FREE)};
	/* The length of a free group of megablocks may be out of date. */
	if (used.end == UINT64_MAX || !ghc_heap_bytes(ghc, at, range_size(blocks)))
		return MIN(blocks.end, next_megablock);
	if (!range_holds(blocks, at, range_size(used)))
		used.end = at;
	struct block_group group = {used,
				    has_generation(ghc, descriptor) ? flags_of(descriptor) : 0};
	g_array_append_val(groups, group);
	return blocks.end > next_megablock ? align_up(blocks.end, MEGABLOCK_SIZE) : blocks.end;
}

GArray *blocks_list(const struct ghc *ghc)
{
	GArray *groups = ARRAY_OF(struct block_group);
	for (target_addr at = ghc->span.start; at < ghc->span.end;)
		at = list_group(ghc, at % MEGABLOCK_SIZE ? at : at + FIRST_BLOCK, groups);
	return groups;
}

struct range blocks_compact_at(const struct ghc *ghc, target_addr address)
{
	const uint8_t *descriptor =
		ghc_heap_bytes(ghc, blocks_descriptor(address), DESCRIPTOR_SIZE);
	if (!descriptor || !(flags_of(descriptor) & BLOCK_COMPACT))
		return (struct range){0};
	if (!load_u32(descriptor + DESCRIPTOR_BLOCKS))
		descriptor = ghc_heap_bytes(ghc, load_u64(descriptor + DESCRIPTOR_LINK),
					    DESCRIPTOR_SIZE);
	struct range block = descriptor ? group_at(descriptor) : (struct range){0};
	const uint8_t *bytes = ghc_heap_bytes(ghc, block.start, range_size(block));
	return bytes && range_has(block, address) && block.start % BLOCK_SIZE == 0 &&
			       load_u64(bytes + COMPACT_BLOCK_SELF) == block.start
		       ? block
		       : (struct range){0};
}
