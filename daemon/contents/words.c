#include "contents/words.h"

#include <inttypes.h>
#include <string.h>

#include "base/ranges.h"
#include "contents/quote.h"
#include "report/text/text.h"

enum {
	LISTED_WORDS = 32,
	MAX_SEARCHED = 1 << 20,
	MAX_LATER_TEXTS = 24,
	/* One number in twenty has four printable bytes. */
	LEAST_TEXT = 6,
	ADDRESS_BYTES = 6,
	LEAST_TARGET_TEXT = 3,
	TARGET_TEXT_SHOWN = 60,

	/* Longer than most names, so that it is likely a statement, a path or a message. */
	LEAST_TELLING_TEXT = 32,
	MAX_NEIGHBOURS = 64,
	MAX_NEIGHBOUR_SIZE = 16 << 10,
	MAX_DISTANCE = 3,
};

struct walk {
	struct listing *listing;
	target_addr address;
	const uint8_t *bytes;
	uint64_t size, at;
};

static struct short_text name_offset(uint64_t offset)
{
	return text_printf("+%" PRIu64, offset);
}

/* Only at a word's start. */
static bool is_pointer(const struct walk *walk, uint64_t at)
{
	return at % TARGET_WORD == 0 && at + TARGET_WORD <= walk->size &&
	       listing_knows_address(walk->listing, load_u64(walk->bytes + at));
}

/* The length of the text at that offset, up to the next pointer; 0 if it is too short to tell. */
static size_t text_at(const struct walk *walk, uint64_t at)
{
	uint64_t end = at + quote_text_length(walk->bytes + at, MIN(walk->size - at, MAX_SEARCHED));
	/*
	 * An address ends in two zero bytes, so only the text's last word can be one. But a string
	 * that ends in the low bytes of a stale pointer looks like one too, so a NUL there decides.
	 */
	uint64_t last = align_down(end - 1, TARGET_WORD);
	if (end > at && is_pointer(walk, last) &&
	    (last <= at || end - last >= ADDRESS_BYTES || walk->bytes[end]))
		end = MAX(at, last);
	/* An address may also lead to nothing that we know, such as a stack or freed memory. */
	if (end - at < TARGET_WORD && at % TARGET_WORD == 0 && at + TARGET_WORD <= walk->size &&
	    image_find_mapping(walk->listing->analysis->image, load_u64(walk->bytes + at)))
		return 0;
	return end - at >= LEAST_TEXT ? end - at : 0;
}

static void add_text(struct walk *walk, size_t length)
{
	g_autoptr(GString) value = g_string_new(NULL);
	quote_append(value, walk->bytes + walk->at, length, LISTING_MAX_VALUE);
	listing_add(walk->listing, name_offset(walk->at).text, value->str, 0);
	walk->at += length;
}

void words_add_pointer(struct listing *listing, const char *name, target_addr pointer)
{
	g_autoptr(GString) value = g_string_new(NULL);
	uint64_t size = 0;
	const uint8_t *bytes = listing_bytes_at(listing, pointer, &size);
	size_t length = bytes ? quote_text_length(bytes, MIN(size, LISTING_MAX_TEXT)) : 0;
	bool is_string = length >= LEAST_TARGET_TEXT && length < size && !bytes[length] &&
			 (size < TARGET_WORD ||
			  !image_find_mapping(listing->analysis->image, load_u64(bytes)));
	if (is_string || length >= 2 * TARGET_WORD)
		quote_append(value, bytes, length, TARGET_TEXT_SHOWN);
	listing_add(listing, name, value->str, pointer);
}

/* A whole word, or the part of one that lies beside a text. */
static void add_number(struct walk *walk, uint64_t end)
{
	uint64_t number = 0, size = end - walk->at;
	memcpy(&number, walk->bytes + walk->at, size);
	struct short_text value = number <= UINT32_MAX || -number <= UINT32_MAX
					  ? text_printf("%" PRId64, (int64_t)number)
					  : text_printf("0x%0*" PRIx64, (int)(2 * size), number);
	if (number || size == TARGET_WORD)
		listing_add(walk->listing, name_offset(walk->at).text, value.text, 0);
	walk->at = end;
}

/* Pages that were never touched are zero, and there may be terabytes of them. */
static uint64_t skip_untouched(const struct walk *walk, uint64_t at)
{
	if ((walk->address + at) % TARGET_PAGE)
		return at;
	const GArray *pages = walk->listing->analysis->image->pages;
	size_t next = ranges_search(pages, walk->address + at);
	target_addr start = next < pages->len ? ranges_at(pages, next).start : TARGET_ADDRESS_END;
	return MIN(MAX(start, walk->address + at) - walk->address, walk->size);
}

/* False unless several words in a row are zero. */
static bool add_zeros(struct walk *walk)
{
	uint64_t end = walk->at;
	while (end + TARGET_WORD <= walk->size && !load_u64(walk->bytes + end))
		end = skip_untouched(walk, end + TARGET_WORD);
	if (walk->at % TARGET_WORD || end - walk->at <= 2 * TARGET_WORD)
		return false;
	listing_add(walk->listing, name_offset(walk->at).text,
		    text_printf("%s zero bytes", text_count(end - walk->at).text).text, 0);
	walk->at = end;
	return true;
}

static void add_next(struct walk *walk)
{
	if (is_pointer(walk, walk->at)) {
		words_add_pointer(walk->listing, name_offset(walk->at).text,
				  load_u64(walk->bytes + walk->at));
		walk->at += TARGET_WORD;
		return;
	}
	if (add_zeros(walk))
		return;
	uint64_t start = walk->at, end = MIN(align_up(start + 1, TARGET_WORD), walk->size);
	size_t length = 0;
	while (start < end && !(length = text_at(walk, start)))
		start++;
	if (start > walk->at)
		add_number(walk, start);
	if (length)
		add_text(walk, length);
}

static void add_later_texts(struct walk *walk)
{
	uint64_t end = MIN(walk->size, walk->at + MAX_SEARCHED);
	walk->listing->is_cut |= walk->at < walk->size;
	for (unsigned count = 0; walk->at < end && count < MAX_LATER_TEXTS;) {
		size_t length = text_at(walk, walk->at);
		if (length)
			add_text(walk, length);
		else
			walk->at += is_pointer(walk, walk->at) ? TARGET_WORD : 1;
		count += length > 0;
	}
}

static struct walk walk_over(struct listing *listing, object_id id, uint64_t from)
{
	const struct heap *heap = listing->analysis->heap;
	return (struct walk){listing, heap_address(heap, id), heap_bytes(heap, id),
			     heap_size(heap, id), from};
}

void words_list(struct listing *listing, object_id id, uint64_t from)
{
	struct walk walk = walk_over(listing, id, from);
	for (unsigned count = 0; walk.at < walk.size && count < LISTED_WORDS; count++)
		add_next(&walk);
	add_later_texts(&walk);
}

/* Replaces `longest` if the object has a longer text. */
static void find_longest_text(struct listing *listing, object_id id, struct range *longest)
{
	struct walk walk = walk_over(listing, id, 0);
	for (size_t length; walk.at < walk.size; walk.at += MAX(length, 1))
		if ((length = text_at(&walk, walk.at)) > range_size(*longest))
			*longest = range_at(walk.address + walk.at, length);
}

struct neighbours {
	object_id at[MAX_NEIGHBOURS];
	size_t count;
};

static void add_neighbours(const struct analysis *analysis, struct neighbours *all, object_id id)
{
	struct edge_list edges = edges_of(&analysis->graph->edges, id);
	for (uint32_t i = 0; i < edges.count && all->count < MAX_NEIGHBOURS; i++) {
		object_id next = edge_target(edges.at[i]);
		bool is_new = graph_counts(analysis->graph, next) &&
			      heap_size(analysis->heap, next) <= MAX_NEIGHBOUR_SIZE;
		for (size_t k = 0; k < all->count; k++)
			is_new &= all->at[k] != next;
		if (is_new)
			all->at[all->count++] = next;
	}
}

void words_add_nearby_text(struct listing *listing, object_id id)
{
	if (heap_size(listing->analysis->heap, id) > MAX_SEARCHED)
		return;
	struct neighbours all = {{id}, 1};
	struct range longest = {0};
	unsigned distance = 0;
	for (size_t first = 0, end = 1;; first = end, end = all.count, distance++) {
		for (size_t i = first; i < end; i++)
			find_longest_text(listing, all.at[i], &longest);
		if (range_size(longest) >= LEAST_TELLING_TEXT || distance == MAX_DISTANCE)
			break;
		for (size_t i = first; i < end; i++)
			add_neighbours(listing->analysis, &all, all.at[i]);
	}
	if (range_size(longest) < LEAST_TELLING_TEXT || !distance)
		return;
	g_autoptr(GString) value = g_string_new(NULL);
	quote_append(value, image_bytes(listing->analysis->image, longest.start),
		     range_size(longest), LISTING_MAX_VALUE);
	g_string_append_printf(value, ", %u pointer%s away,", distance, distance == 1 ? "" : "s");
	listing_add(listing, "nearby", value->str, longest.start);
}
