/* Turns the marks into objects, in address order. What lies between them is free. */
#include "heap/ghc/internal.h"

static void report_gap(struct ghc *ghc, unsigned worker, target_addr megablock, struct range gap)
{
	struct range descriptors = range_common(gap, range_at(megablock, FIRST_BLOCK));
	if (range_size(descriptors))
		reading_add_overhead(ghc->reading, worker, descriptors);
	gap.start = MAX(gap.start, megablock + FIRST_BLOCK);
	if (gap.start >= gap.end)
		return;
	struct range blocks = {align_up(gap.start, BLOCK_SIZE), align_down(gap.end, BLOCK_SIZE)};
	if (blocks.start >= blocks.end) {
		reading_add_free(ghc->reading, worker, gap);
		return;
	}
	reading_add_free(ghc->reading, worker, (struct range){gap.start, blocks.start});
	reading_add_returnable(ghc->reading, worker, blocks);
	reading_add_free(ghc->reading, worker, (struct range){blocks.end, gap.end});
}

static uint64_t large_size(const struct ghc *ghc, target_addr address)
{
	const struct info *info = closure_info(ghc, address);
	return range_size(blocks_compact_at(ghc, address))
		       ?: (info ? closure_size(ghc, address, info) : 0);
}

/* Returns where the closure ends, or if it is not counted, `reached`. */
static inline target_addr report_closure(struct ghc *ghc, unsigned worker, target_addr reached,
					 target_addr address, unsigned words)
{
	if (G_UNLIKELY(words == MARK_UNCOUNTED)) {
		reading_add_node(ghc->reading, worker, address, LEAST_CLOSURE_SIZE);
		return reached;
	}
	uint64_t size =
		G_LIKELY(words != MARK_LARGE) ? words * TARGET_WORD : large_size(ghc, address);
	if (G_UNLIKELY(address > reached))
		report_gap(ghc, worker, align_down(address, MEGABLOCK_SIZE),
			   (struct range){reached, address});
	reading_add_object(ghc->reading, worker, address, size);
	return MAX(reached, address + size);
}

static void report_megablock(void *context, unsigned worker, size_t task)
{
	struct ghc *ghc = context;
	struct range megablock = range_at(ghc->span.start + task * MEGABLOCK_SIZE, MEGABLOCK_SIZE);
	size_t index = ranges_search(ghc->crossing, megablock.start);
	target_addr reached = megablock.start;
	if (index < ghc->crossing->len && ranges_at(ghc->crossing, index).start < reached)
		reached = ranges_at(ghc->crossing, index).end;

	const uint8_t *marks = ghc_mark_of(ghc, megablock.start);
	size_t count =
		ghc->megablocks[task] & MEGABLOCK_HAS_MARKS ? MEGABLOCK_SIZE >> MARK_SHIFT : 0;
	for (size_t first = 0; first < count; first += sizeof(uint64_t))
		for (uint64_t eight = load_u64(marks + first); eight;) {
			unsigned bit = __builtin_ctzll(eight) & ~7;
			uint8_t mark = eight >> bit;
			eight ^= (uint64_t)mark << bit;
			target_addr address = megablock.start + ((first + bit / 8) << MARK_SHIFT) +
					      (mark & MARK_ODD ? TARGET_WORD : 0);
			reached = report_closure(ghc, worker, reached, address,
						 mark & MARK_SIZE_MASK);
		}
	report_gap(ghc, worker, megablock.start, (struct range){reached, megablock.end});
}

/* A node stands for a static closure's header, which is all that a key needs. */
static void report_statics(struct ghc *ghc)
{
	guint count;
	g_autofree gpointer *statics = g_hash_table_get_keys_as_array(ghc->statics, &count);
	G_STATIC_ASSERT(sizeof(gpointer) == sizeof(target_addr));
	qsort(statics, count, sizeof(*statics), ranges_compare_addresses);
	for (guint i = 0; i < count; i++) {
		target_addr address = GPOINTER_TO_SIZE(statics[i]);
		if (closure_info(ghc, address) &&
		    !ranges_have(ghc->reading->heap->claimed, address))
			reading_add_node(ghc->reading, 0, address, TARGET_WORD);
	}
}

void report_objects(struct ghc *ghc)
{
	ranges_normalise(ghc->crossing);
	pool_run(ghc->reading->pool, range_size(ghc->span) / MEGABLOCK_SIZE, report_megablock, ghc);
	report_statics(ghc);
	reading_claim(ghc->reading, 0, ghc->span);
}
