/*
 * Finds tcmalloc's variables in its module's .bss, as even the shared library exports none. The
 * size classes are a rising table, the central lists are numbered 1, 2, 3, and the page map's root
 * is where a known span's page leads back to that span.
 */
#include <string.h>

#include "heap/tcmalloc/internal.h"

target_addr globals_search(struct tcmalloc *tcmalloc, globals_test *test, void *context)
{
	FOR_EACH_IN (const struct range, range, tcmalloc->data)
		for (target_addr at = range->start; at < range->end; at += TARGET_WORD)
			if (load_u64(image_bytes(tcmalloc->image, at)) &&
			    test(tcmalloc, at, context))
				return at;
	return 0;
}

/* SizeMap::class_to_size_ rises from 0 to the largest class. */
static bool read_classes(struct tcmalloc *tcmalloc, target_addr address)
{
	enum {
		FEWEST_CLASSES = 40
	};
	uint32_t *sizes = tcmalloc->class_sizes;
	if (!image_read(tcmalloc->image, address, sizes, sizeof(tcmalloc->class_sizes)))
		return false;
	for (unsigned i = 1;
	     i < MAX_CLASSES && sizes[i] > sizes[i - 1] && sizes[i] % TARGET_WORD == 0; i++) {
		tcmalloc->class_count = i + 1;
		if (sizes[i] == LARGEST_CLASS)
			return i >= FEWEST_CLASSES;
	}
	return false;
}

bool globals_find_classes(struct tcmalloc *tcmalloc)
{
	static const uint32_t first_sizes[] = {0, 8, 16};
	FOR_EACH_IN (const struct range, range, tcmalloc->data) {
		const uint8_t *bytes = image_bytes(tcmalloc->image, range->start);
		for (uint64_t at = 0; at + sizeof(first_sizes) <= range_size(*range);
		     at += sizeof(uint32_t))
			if (load_u32(bytes + at + sizeof(uint32_t)) == first_sizes[1] &&
			    memcmp(bytes + at, first_sizes, sizeof(first_sizes)) == 0 &&
			    read_classes(tcmalloc, range->start + at))
				return true;
	}
	return false;
}

static bool is_class_one(struct tcmalloc *tcmalloc, target_addr address,
			 void *context G_GNUC_UNUSED)
{
	if (load_u64(image_bytes(tcmalloc->image, address)) != 1)
		return false;
	tcmalloc->central_lists =
		address - offsetof(struct central_list, size_class) - sizeof(struct central_list);
	for (unsigned i = 1; i < tcmalloc->class_count; i++)
		if (image_word(tcmalloc->image,
			       central_list_at(tcmalloc, i) +
				       offsetof(struct central_list, size_class)) != i)
			return false;
	return true;
}

/* Any span of small objects. There is one from the start, as tcmalloc tries itself out. */
static target_addr find_some_span(const struct tcmalloc *tcmalloc)
{
	static const size_t rings[] = {offsetof(struct central_list, full_spans),
				       offsetof(struct central_list, other_spans)};
	for (unsigned i = 1; i < tcmalloc->class_count; i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(rings); j++) {
			target_addr head = central_list_at(tcmalloc, i) + rings[j];
			target_addr first =
				image_word(tcmalloc->image, head + offsetof(struct span, next));
			if (first != head)
				return first;
		}
	}
	return 0;
}

static bool is_leaf_of(struct tcmalloc *tcmalloc, target_addr address, void *context)
{
	const struct image *image = tcmalloc->image;
	target_addr span = *(const target_addr *)context;
	target_addr leaf = load_u64(image_bytes(image, address));
	uint64_t page = image_word(image, span + offsetof(struct span, first_page));
	tcmalloc->root = address - (page >> MAP_LEAF_BITS) * TARGET_WORD;
	return image_word(image, leaf + page % (1 << MAP_LEAF_BITS) * TARGET_WORD) == span &&
	       image_captured(image, tcmalloc->root, MAP_ROOT_SIZE) &&
	       image_captured(image, page << TCMALLOC_PAGE_SHIFT, TARGET_WORD);
}

bool globals_find_heap(struct tcmalloc *tcmalloc)
{
	if (!globals_search(tcmalloc, is_class_one, NULL))
		return false;
	target_addr span = find_some_span(tcmalloc);
	return span && globals_search(tcmalloc, is_leaf_of, &span);
}
