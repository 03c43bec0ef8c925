#include "names/pools/pools.h"

#include "heap/cut.h"
#include "names/fit.h"
#include "types/members.h"

enum {
	FEW_ITEMS = 4,   /* prove a pool where nothing else explains them */
	MANY_ITEMS = 16, /* are needed of an array's elements, and in a mapping */
	PADDING = 16,    /* a smaller gap belongs to the item before it */
	GAPS_EXAMINED = 64,
};

/* Where the items of one type were seen. */
struct population {
	uint64_t at_starts, inside;
	bool is_pooled; /* it is an item or the header of a block that is a pool */
};

/* An object or a mapping, with its items. */
struct block {
	struct range range;
	object_id id;
	const struct shape *header; /* NULL if it has none that is known */
	struct sighting *items;
	size_t count;
	bool is_pool;
};

struct planning {
	struct typing *typing;
	GHashTable *populations; /* by type */
	struct pools *pools;
};

static struct population *population_of(const struct planning *planning, const struct shape *shape)
{
	struct population *population = g_hash_table_lookup(planning->populations, shape->type);
	if (!population)
		g_hash_table_insert(planning->populations, shape->type,
				    population = g_new0(struct population, 1));
	return population;
}

static target_addr end_of(const struct sighting *item)
{
	return item->address + item->size;
}

static int compare_items(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	return ORDER(a->address, b->address) ?: ORDER(b->size, a->size)
		       ?: ORDER(b->evidence, a->evidence) ?: shape_compare(b->shape, a->shape);
}

/* A header has a link to the next block or data behind it, and is seldom found inside one. */
static bool is_header(const struct planning *planning, const struct block *block,
		      const struct sighting *item)
{
	if (item->address != block->range.start || shape_is_array(item->shape) ||
	    item->evidence == BY_RUNTIME)
		return false;
	const struct population *seen = population_of(planning, item->shape);
	return (item->shape->layout->links_itself || item->is_open) &&
	       seen->inside < (item->evidence >= BY_HINT ? 1 : seen->at_starts);
}

static int score(const struct planning *planning, const struct sighting *item)
{
	struct node node = items_node(planning->typing, item);
	struct fit fit = fit_examine(&node, item->shape->layout, 0);
	return -(int)(fit.bad + fit.stray);
}

/* Of two items that overlap, whether the later one is to be kept. */
static bool prevails(const struct planning *planning, const struct sighting *later,
		     const struct sighting *earlier)
{
	if (sighting_is_data(later) || sighting_is_data(earlier))
		return !sighting_is_data(later);
	if (shape_is_array(earlier->shape) ||
	    type_contains(planning->typing->catalog, earlier->shape->type, later->shape->type,
			  later->address - earlier->address))
		return false;
	return (ORDER(later->evidence, earlier->evidence)
			?: ORDER(score(planning, later), score(planning, earlier))
			?: ORDER(population_of(planning, later->shape)->inside,
				 population_of(planning, earlier->shape)->inside)) > 0;
}

static bool is_blank(const struct planning *planning, const struct sighting *item)
{
	const struct image *image = planning->typing->catalog->image;
	return fit_is_zero(image_bytes(image, item->address), item->size);
}

/* Leaves the block with its header apart, and with items that do not overlap. */
static void sift(const struct planning *planning, struct block *block)
{
	size_t kept = 0;
	for (size_t i = 0; i < block->count; i++) {
		struct sighting item = block->items[i];
		struct sighting *last = kept ? &block->items[kept - 1] : NULL;
		if (is_header(planning, block, &item))
			block->header = block->header ?: item.shape;
		else if (block->header && item.address == block->range.start)
			continue;
		else if (!last || end_of(last) <= item.address)
			block->items[kept++] = item;
		else if (prevails(planning, &item, last))
			*last = item;
	}
	/* The pool's own pointer to its free space leads to what looks like a blank last item. */
	const struct sighting *top = kept ? &block->items[kept - 1] : NULL;
	if (top && top->evidence < BY_HINT && is_blank(planning, top) &&
	    !range_has((struct range){block->items->address, top->address}, top->slot))
		kept--;
	block->count = kept;
}

/* What the block as a whole is taken for, or NULL. */
static const struct shape *shape_of(const struct planning *planning, const struct block *block)
{
	const struct typing *typing = planning->typing;
	return block->id == NO_OBJECT ? NULL
				      : typing_typed_shape(typing, typing->states[block->id]);
}

/* Whether the block's own type has something other than spare bytes where the item lies. */
static bool is_member(const struct planning *planning, const struct block *block,
		      const struct sighting *item)
{
	struct typing *typing = planning->typing;
	const struct shape *whole = shape_of(planning, block);
	if (!whole || whole->type->kind == TYPE_SCALAR)
		return false;
	uint64_t offset = item->address - block->range.start, size = whole->layout->size;
	if (shape_is_array(whole))
		return !size || type_contains(typing->catalog, whole->type, item->shape->type,
					      (offset - whole->offset) % size);
	struct node node = node_of(typing->graph, block->id);
	const struct slot *slot = instance_locate_in(&node.instance, whole, whole->layout, offset);
	if (slot && slot->kind == SLOT_DATA && slot->size >= POOL_MIN_SIZE)
		return false;
	return state_evidence(typing->states[block->id]) == BY_VTABLE ||
	       2 * size > range_size(block->range);
}

/* Whether what follows the item could be one more of its type. */
static bool may_repeat(const struct planning *planning, const struct block *block,
		       struct sighting item)
{
	item.address = end_of(&item);
	struct node node = items_node(planning->typing, &item);
	const struct layout *layout = item.shape->layout;
	/* A fit does not count pointers into an object as stray. */
	for (uint64_t at = 0; at + TARGET_WORD <= item.size; at += TARGET_WORD) {
		if (!range_has(block->range, instance_word(&node.instance, at)))
			continue;
		const struct slot *slot = instance_locate(&node.instance, layout->slots, 0, at);
		if (!slot || slot->kind == SLOT_DATA)
			return false;
	}
	struct fit fit = fit_examine(&node, layout, 0);
	return !fit.bad && !fit.stray;
}

/*
 * Records that begin with a small common struct, as a syntax tree's do, leave gaps as if few of an
 * array's elements were pointed to. But what is in the gaps is no such element.
 */
static bool has_foreign_gaps(const struct planning *planning, const struct block *block)
{
	unsigned gaps = 0, foreign = 0;
	for (size_t i = 0; i + 1 < block->count && gaps < GAPS_EXAMINED; i++) {
		const struct sighting *item = &block->items[i];
		if (shape_is_array(item->shape) || item[1].address - end_of(item) < item->size)
			continue;
		gaps++;
		foreign += !may_repeat(planning, block, *item);
	}
	return foreign >= MANY_ITEMS / 2 && 4 * foreign >= gaps;
}

static bool proves_pool(const struct planning *planning, const struct block *block)
{
	if (block->id != NO_OBJECT && sightings_is_pool(planning->typing, block->id))
		return block->count > 0;
	uint64_t apart = 0, bytes = 0, data_bytes = 0;
	for (const struct sighting *item = block->items; item < block->items + block->count;
	     item++) {
		bytes += item->size;
		if (is_member(planning, block, item))
			continue;
		if (sighting_is_data(item))
			data_bytes += item->size;
		else if (item->address != block->range.start || item->evidence == BY_RUNTIME)
			apart += item->evidence == BY_HINT || item->evidence == BY_RUNTIME
					 ? MANY_ITEMS
					 : 1;
	}
	if (apart >= (block->id == NO_OBJECT ? MANY_ITEMS : FEW_ITEMS))
		return true;
	if (block->count < FEW_ITEMS || block->id == NO_OBJECT)
		return false;
	uint64_t span = end_of(&block->items[block->count - 1]) - block->items->address;
	if (data_bytes)
		return 4 * data_bytes >= span && block->count >= MANY_ITEMS / 2;
	const struct shape *whole = shape_of(planning, block);
	return block->count >= MANY_ITEMS &&
	       state_evidence(planning->typing->states[block->id]) != BY_VTABLE &&
	       (2 * bytes >= span || (whole && shape_is_array(whole) &&
				      type_same(whole->type, block->items->shape->type) &&
				      has_foreign_gaps(planning, block)));
}

/* A block with few items is a pool if its header or its items are like those of one. */
static bool resembles_pool(const struct planning *planning, const struct block *block)
{
	const struct shape *whole = shape_of(planning, block);
	bool has_known_header = block->header && population_of(planning, block->header)->is_pooled;
	for (const struct sighting *item = block->items; item < block->items + block->count;
	     item++) {
		bool is_known = !sighting_is_data(item) &&
				population_of(planning, item->shape)->is_pooled &&
				(!is_member(planning, block, item) ||
				 type_same(whole->type, item->shape->type));
		if (item->address != block->range.start && (has_known_header || is_known))
			return true;
	}
	return false;
}

static void note_pooled(const struct planning *planning, const struct block *block)
{
	if (block->header)
		population_of(planning, block->header)->is_pooled = true;
	for (size_t i = 0; i < block->count; i++)
		population_of(planning, block->items[i].shape)->is_pooled = true;
}

/* The distance between the items if they are of one type and lie on a grid, as in a slab; else 0.
 */
static uint64_t stride_of(const struct block *block)
{
	const struct sighting *items = block->items;
	uint64_t least = UINT64_MAX;
	for (size_t i = 1; i < block->count; i++)
		least = MIN(least, items[i].address - items[i - 1].address);
	for (size_t i = 1; i < block->count; i++)
		if (items[i].shape->type != items->shape->type ||
		    (items[i].address - items->address) % least)
			return 0;
	return block->count > 1 ? least : 0;
}

static void add_piece(const struct planning *planning, struct heap_piece piece, struct claim claim)
{
	if (!range_size(piece.range))
		return;
	g_array_append_val(planning->pools->pieces, piece);
	g_array_append_val(planning->pools->claims, claim);
}

/* Where the item ends, with its padding or its data. `limit` is where the next thing begins. */
static target_addr reach_of(const struct sighting *item, uint64_t stride, target_addr limit,
			    bool is_last)
{
	target_addr end = MIN(align_up(end_of(item), TARGET_WORD), limit);
	if (item->is_open && stride)
		return MIN(item->address + stride, limit);
	return !is_last && (item->is_open || limit - end < PADDING) ? limit : end;
}

/* One piece counts as the allocation: the largest of the rest or, if items fill it, the first. */
static void finish_pool(const struct planning *planning, guint first, bool is_allocation)
{
	GArray *pieces = planning->pools->pieces;
	struct heap_piece *start = &g_array_index(pieces, struct heap_piece, first), *rest = NULL;
	for (struct heap_piece *piece = start; piece < start + (pieces->len - first); piece++)
		if (piece->flags == OBJECT_REMNANT &&
		    (!rest || range_size(piece->range) > range_size(rest->range)))
			rest = piece;
	start->begins_pool = true;
	start->flags |= start->flags == OBJECT_ITEM ? OBJECT_FIRST_ITEM : 0;
	if (is_allocation)
		(rest ?: start)->flags &= OBJECT_FIRST_ITEM;
}

/* Of a mapping only the stretches with items are taken, since the rest of it may be anything. */
static void add_pieces(const struct planning *planning, const struct block *block)
{
	bool is_mapping = block->id == NO_OBJECT;
	struct claim rest = {block->id, 0, 0};
	uint64_t stride = stride_of(block);
	guint first = planning->pools->pieces->len;
	target_addr done = is_mapping ? block->items->address : block->range.start;
	for (size_t i = 0; i < block->count; i++) {
		const struct sighting *item = &block->items[i];
		bool is_last = i + 1 == block->count;
		target_addr limit = is_last ? block->range.end : item[1].address;
		bool ends_stretch = is_mapping && limit - end_of(item) > TARGET_PAGE;
		add_piece(planning,
			  (struct heap_piece){{done, item->address}, OBJECT_REMNANT, false}, rest);
		done = reach_of(item, stride, limit, is_last || ends_stretch);
		add_piece(planning, (struct heap_piece){{item->address, done}, OBJECT_ITEM, false},
			  (struct claim){block->id,
					 state_make(item->shape->id, STATUS_SETTLED,
						    MIN(item->evidence, BY_VTABLE), 0),
					 typing_pack_elements(planning->typing, item->used)});
		if (ends_stretch && !is_last) {
			finish_pool(planning, first, false);
			first = planning->pools->pieces->len;
			done = limit;
		}
	}
	if (!is_mapping)
		add_piece(planning,
			  (struct heap_piece){{done, block->range.end}, OBJECT_REMNANT, false},
			  rest);
	finish_pool(planning, first, !is_mapping);
}

/* The block is named after its header, and not after an item that happens to come first. */
static void correct_state(struct typing *typing, const struct block *block)
{
	uint32_t *state = &typing->states[block->id];
	const struct shape *whole = typing_typed_shape(typing, *state);
	if (block->header && (!whole || shape_is_array(whole)))
		*state = state_make(block->header->id, STATUS_SETTLED, BY_POINTER, 0);
	else if (whole && !shape_is_array(whole) && block->items->address == block->range.start &&
		 type_same(whole->type, block->items->shape->type))
		*state = 0;
	typing->is_listed = false;
}

static struct sighting *copy_first_struct(const struct block *block)
{
	for (size_t i = 0; i < block->count; i++)
		if (!sighting_is_data(&block->items[i]))
			return g_memdup2(&block->items[i], sizeof(*block->items));
	return NULL;
}

static struct block block_of(const struct typing *typing, struct sighting *item)
{
	const struct heap *heap = typing->graph->heap;
	struct range range =
		item->block == NO_OBJECT
			? ranges_at(typing->mappings,
				    ranges_search(typing->mappings, item->address))
			: range_at(heap_address(heap, item->block), heap_size(heap, item->block));
	return (struct block){range, item->block, .items = item};
}

static GArray *list_blocks(const struct planning *planning, GArray *items)
{
	GArray *blocks = ARRAY_OF(struct block);
	struct block *block = NULL;
	g_array_sort(items, compare_items);
	FOR_EACH_IN (struct sighting, item, items) {
		if (!block || item->address >= block->range.end) {
			struct block next = block_of(planning->typing, item);
			g_array_append_val(blocks, next);
			block = &g_array_index(blocks, struct block, blocks->len - 1);
		}
		block->count++;
		struct population *seen = population_of(planning, item->shape);
		*(item->address == block->range.start ? &seen->at_starts : &seen->inside) += 1;
	}
	return blocks;
}

struct pools *pools_plan(struct typing *typing, GArray *items)
{
	g_autoptr(GHashTable) populations = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct pools *pools = g_new(struct pools, 1);
	*pools = (struct pools){ARRAY_OF(struct heap_piece), ARRAY_OF(struct claim),
				g_hash_table_new_full(NULL, NULL, NULL, g_free)};
	struct planning planning = {typing, populations, pools};
	g_autoptr(GArray) blocks = list_blocks(&planning, items);
	FOR_EACH_IN (struct block, block, blocks) {
		sift(&planning, block);
		block->is_pool = proves_pool(&planning, block);
		if (block->is_pool)
			note_pooled(&planning, block);
	}
	FOR_EACH_IN (const struct block, block, blocks) {
		if (!block->is_pool && !resembles_pool(&planning, block))
			continue;
		add_pieces(&planning, block);
		if (block->id == NO_OBJECT)
			continue;
		correct_state(typing, block);
		g_hash_table_insert(pools->blocks, GUINT_TO_POINTER(block->id),
				    copy_first_struct(block));
	}
	if (!pools->pieces->len || pools->pieces->len > MAX_OBJECTS - typing->graph->heap->count)
		g_clear_pointer(&pools, pools_destroy);
	return pools;
}

void pools_destroy(struct pools *pools)
{
	g_array_unref(pools->pieces);
	g_array_unref(pools->claims);
	g_hash_table_unref(pools->blocks);
	g_free(pools);
}
