#include "contents/duplicates.h"

#include <inttypes.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/room.h"
#include "contents/native_text.h"
#include "contents/quote.h"

enum {
	PARTITION_BITS = 10,
	PARTITIONS = 1 << PARTITION_BITS,
	BATCH = 1 << 16,
	LEAST_SLOTS = 1 << 10,
	SIGHTINGS_PER_OBJECT = 8,
	MAX_SIGHTINGS = 1 << 20,
	LARGE_OBJECT = 64 << 10,
	PREVIEW_LENGTH = 60,
};

struct hashed {
	uint32_t hash;
	object_id id;
};

/* The objects of a partition that are equal to `copies.first`. */
struct group {
	uint32_t hash;
	struct copies copies; /* until the partition is done, `wasted` is the bytes of all */
	uint64_t least_size;
	struct contents contents; /* read when a second object comes */
};

struct duplicates_worker {
	_Alignas(CACHE_LINE) struct hashed *unsorted; /* a batch */
	uint16_t *partition_of;
	uint8_t *sightings; /* by the low bits of a hash: 0, 1, or 2 for more */
	uint32_t *slots;    /* an open-addressed table: a group's index + 1, or 0 */
	size_t slot_count;
	GArray *groups, *rows;
	uint64_t row_count, surplus_count, wasted;
	struct copies last_kept; /* a row that comes after it is past the limit for sure */
};

struct duplicates_store {
	struct analysis *analysis;
	const uint8_t *selected;
	unsigned limit;
	uint64_t seed; /* random, so that no heap can be made to collide */
	size_t batches;
	struct big_array hashed, marks;
	uint32_t (*starts)[PARTITIONS + 1]; /* by batch: where each partition's part begins */
	struct duplicates_worker *per_worker;
};

static bool read_native(const struct analysis *analysis, object_id id, struct contents *contents)
{
	const struct name *name = names_of(analysis->names, id);
	uint64_t size = native_text_used_size(analysis, id);
	*contents = (struct contents){.range = range_at(heap_address(analysis->heap, id), size)};
	/* What lies past a string's end may be a stale pointer. */
	unsigned words = analysis->graph->edges.words[id];
	if (name->has_layout || !words)
		return true;
	unsigned used_words = MIN(align_up(size, TARGET_WORD) / TARGET_WORD, EDGE_WORDS);
	return size < heap_size(analysis->heap, id) && !(words & ((1u << used_words) - 1));
}

static bool read_contents(const struct analysis *analysis, object_id id, struct contents *contents)
{
	const struct name *name = names_of(analysis->names, id);
	if (name->has_layout && name->pointer_words)
		return false;
	struct range object =
		range_at(heap_address(analysis->heap, id), heap_size(analysis->heap, id));
	/* Pages that were never touched cost nothing, and there may be terabytes of them. */
	if (!range_size(object) ||
	    (range_size(object) >= LARGE_OBJECT &&
	     image_resident_size(analysis->image, object) < range_size(object) / 2))
		return false;
	if (name->evidence != EVIDENCE_RUNTIME)
		return read_native(analysis, id, contents);
	const struct reading *reading = heap_reading_of(analysis->heap, id);
	*contents = (struct contents){0};
	return reading->reader->contents && reading->reader->contents(reading, id, contents) &&
	       range_holds(object, contents->range.start, range_size(contents->range));
}

static const uint8_t *bytes_of(const struct analysis *analysis, object_id id,
			       const struct contents *contents)
{
	return heap_bytes(analysis->heap, id) +
	       (contents->range.start - heap_address(analysis->heap, id));
}

static uint64_t hash_contents(const struct duplicates_store *store, object_id id,
			      const struct contents *contents)
{
	const struct analysis *analysis = store->analysis;
	uint64_t hash = XXH3_64bits_withSeed(bytes_of(analysis, id, contents),
					     range_size(contents->range), store->seed);
	return hash + names_of(analysis->names, id)->key * UINT64_C(0x9e3779b97f4a7c15);
}

static unsigned partition_of(uint64_t hash)
{
	return hash >> (64 - PARTITION_BITS);
}

/* A counting sort, which leaves each partition's part in the order of the ids. */
static void hash_batch(void *context, unsigned worker, size_t batch)
{
	const struct duplicates_store *store = context;
	const struct analysis *analysis = store->analysis;
	struct duplicates_worker *local = &store->per_worker[worker];
	uint32_t *starts = store->starts[batch], next[PARTITIONS] = {0}, count = 0;
	object_id end = MIN((batch + 1) * BATCH, analysis->heap->count);
	for (object_id id = batch * BATCH; id < end; id++) {
		struct contents contents;
		if ((store->selected && !store->selected[id]) ||
		    !graph_counts(analysis->graph, id) || !read_contents(analysis, id, &contents))
			continue;
		uint64_t hash = hash_contents(store, id, &contents);
		local->unsorted[count] = (struct hashed){(uint32_t)hash, id};
		next[local->partition_of[count++] = partition_of(hash)]++;
	}
	for (unsigned i = 0; i < PARTITIONS; i++) {
		starts[i + 1] = starts[i] + next[i];
		next[i] = starts[i];
	}
	struct hashed *sorted = (struct hashed *)store->hashed.data + batch * BATCH;
	for (uint32_t i = 0; i < count; i++)
		sorted[next[local->partition_of[i]]++] = local->unsorted[i];
	pool_count_objects(analysis->pool, worker, end - batch * BATCH);
}

struct part {
	const struct hashed *at, *end;
};

static struct part part_of(const struct duplicates_store *store, size_t batch, unsigned partition)
{
	const struct hashed *all = (struct hashed *)store->hashed.data + batch * BATCH;
	return (struct part){all + store->starts[batch][partition],
			     all + store->starts[batch][partition + 1]};
}

static bool is_copy(const struct analysis *analysis, object_id id, object_id original,
		    const struct contents *of_original)
{
	const struct heap *heap = analysis->heap;
	const struct name *name = names_of(analysis->names, original);
	uint64_t size = range_size(of_original->range);
	if (names_of(analysis->names, id)->key != name->key)
		return false;
	/* Native objects of one size end in the same place if they agree up to and with the NUL. */
	if (name->evidence != EVIDENCE_RUNTIME && heap_size(heap, id) == heap_size(heap, original))
		return memcmp(heap_bytes(heap, id), heap_bytes(heap, original),
			      MIN(size + 1, heap_size(heap, id))) == 0;
	struct contents contents;
	return read_contents(analysis, id, &contents) &&
	       contents.encoding == of_original->encoding && range_size(contents.range) == size &&
	       memcmp(bytes_of(analysis, id, &contents), bytes_of(analysis, original, of_original),
		      size) == 0;
}

static void resize_table(struct duplicates_worker *local, size_t slot_count)
{
	local->slot_count = slot_count;
	local->slots = g_renew(uint32_t, local->slots, slot_count);
	memset(local->slots, 0, slot_count * sizeof(*local->slots));
	for (guint i = 0; i < local->groups->len; i++) {
		size_t slot = g_array_index(local->groups, struct group, i).hash;
		while (local->slots[slot & (slot_count - 1)])
			slot++;
		local->slots[slot & (slot_count - 1)] = i + 1;
	}
}

/* Most groups never get a second object, so nothing of the first is read until one does. */
static bool try_to_join(const struct analysis *analysis, struct group *group, object_id id)
{
	object_id first = group->copies.first;
	if (group->copies.count == 1) {
		read_contents(analysis, first, &group->contents);
		group->copies.wasted = group->least_size = heap_size(analysis->heap, first);
	}
	if (!is_copy(analysis, id, first, &group->contents))
		return false;
	group->copies.count++;
	group->copies.wasted += heap_size(analysis->heap, id);
	group->least_size = MIN(group->least_size, heap_size(analysis->heap, id));
	return true;
}

static void add_to_group(const struct analysis *analysis, struct duplicates_worker *local,
			 struct hashed object)
{
	size_t mask = local->slot_count - 1, slot = object.hash & mask;
	for (; local->slots[slot]; slot = (slot + 1) & mask) {
		struct group *group =
			&g_array_index(local->groups, struct group, local->slots[slot] - 1);
		if (group->hash == object.hash && try_to_join(analysis, group, object.id))
			return;
	}
	struct group group = {.hash = object.hash, .copies = {object.id, 1, 0}};
	local->slots[slot] = g_array_append_val(local->groups, group)->len;
	if (local->groups->len > local->slot_count / 2)
		resize_table(local, 2 * local->slot_count);
}

static int compare_rows(const void *left, const void *right)
{
	const struct copies *a = left, *b = right;
	return ORDER(b->wasted, a->wasted) ?: ORDER(a->first, b->first);
}

static void keep_largest(GArray *rows, unsigned limit)
{
	g_array_sort(rows, compare_rows);
	if (limit && rows->len > limit)
		g_array_set_size(rows, limit);
}

static void add_row(struct duplicates_worker *local, struct copies row, unsigned limit)
{
	local->row_count++;
	local->surplus_count += row.count - 1;
	local->wasted += row.wasted;
	if (limit && local->rows->len >= limit && compare_rows(&row, &local->last_kept) > 0)
		return;
	g_array_append_val(local->rows, row);
	if (limit && local->rows->len % limit == 0) {
		keep_largest(local->rows, limit);
		local->last_kept = g_array_index(local->rows, struct copies, limit - 1);
	}
}

/* An object's place is known only from the table of objects, so it is loaded in two steps. */
static void group_candidates(const struct analysis *analysis, struct duplicates_worker *local,
			     size_t count)
{
	const struct hashed *candidates = local->unsorted;
	for (size_t i = 0; i < count; i++) {
		if (i + PREFETCH_AHEAD < count) {
			object_id later = candidates[i + PREFETCH_AHEAD].id;
			PREFETCH(&analysis->heap->objects.packed[later]);
			PREFETCH(&analysis->heap->flags[later]);
			PREFETCH(&analysis->names->of_object[later]);
			PREFETCH(&analysis->graph->edges.words[later]);
			later = candidates[i + PREFETCH_AHEAD / 2].id;
			const uint8_t *bytes = heap_bytes(analysis->heap, later);
			PREFETCH(bytes);
			PREFETCH(bytes + heap_size(analysis->heap, later) - 1);
		}
		add_to_group(analysis, local, candidates[i]);
	}
}

/* Counts the hashes roughly, which rules out most objects that have no copy. Returns the mask. */
static size_t sight_hashes(const struct duplicates_store *store, struct duplicates_worker *local,
			   unsigned partition)
{
	size_t count = 0;
	for (size_t batch = 0; batch < store->batches; batch++)
		count += store->starts[batch][partition + 1] - store->starts[batch][partition];
	size_t mask =
		MIN((size_t)1 << g_bit_storage(count * SIGHTINGS_PER_OBJECT), MAX_SIGHTINGS) - 1;
	memset(local->sightings, 0, mask + 1);
	for (size_t batch = 0; batch < store->batches; batch++)
		for (struct part part = part_of(store, batch, partition); part.at < part.end;
		     part.at++)
			local->sightings[part.at->hash & mask] +=
				local->sightings[part.at->hash & mask] < 2;
	return mask;
}

static void group_partition(void *context, unsigned worker, size_t partition)
{
	const struct duplicates_store *store = context;
	struct duplicates_worker *local = &store->per_worker[worker];
	size_t mask = sight_hashes(store, local, partition), count = 0;
	g_array_set_size(local->groups, 0);
	resize_table(local, MAX(local->slot_count, LEAST_SLOTS));
	for (size_t batch = 0; batch < store->batches; batch++) {
		struct part part = part_of(store, batch, partition);
		if (count + (part.end - part.at) > BATCH) {
			group_candidates(store->analysis, local, count);
			count = 0;
		}
		for (; part.at < part.end; part.at++) {
			local->unsorted[count] = *part.at;
			count += local->sightings[part.at->hash & mask] > 1;
		}
	}
	group_candidates(store->analysis, local, count);
	FOR_EACH_IN (struct group, group, local->groups) {
		group->copies.wasted -= group->least_size;
		if (group->copies.count > 1)
			add_row(local, group->copies, store->limit);
	}
}

static void create_per_worker(struct duplicates_store *store)
{
	struct pool *pool = store->analysis->pool;
	store->per_worker = pool_alloc_per_worker(pool, sizeof(struct duplicates_worker));
	for (unsigned i = 0; i < pool_workers(pool); i++)
		store->per_worker[i] =
			(struct duplicates_worker){.unsorted = g_new(struct hashed, BATCH),
						   .partition_of = g_new(uint16_t, BATCH),
						   .sightings = g_malloc(MAX_SIGHTINGS),
						   .groups = ARRAY_OF(struct group),
						   .rows = ARRAY_OF(struct copies)};
}

static void merge_workers(struct duplicates *duplicates)
{
	struct duplicates_store *store = duplicates->store;
	for (unsigned i = 0; i < pool_workers(store->analysis->pool); i++) {
		struct duplicates_worker *local = &store->per_worker[i];
		g_array_append_vals(duplicates->rows, local->rows->data, local->rows->len);
		duplicates->row_count += local->row_count;
		duplicates->surplus_count += local->surplus_count;
		duplicates->wasted += local->wasted;
		g_free(local->unsorted);
		g_free(local->partition_of);
		g_free(local->sightings);
		g_free(local->slots);
		g_array_unref(local->groups);
		g_array_unref(local->rows);
	}
	g_clear_pointer(&store->per_worker, g_aligned_free);
	keep_largest(duplicates->rows, store->limit);
}

struct duplicates *duplicates_find(struct analysis *analysis, const uint8_t *selected,
				   unsigned limit, GError **error)
{
	size_t batches = pool_tasks_for(analysis->heap->count, BATCH);
	uint64_t needed = (uint64_t)analysis->heap->count * sizeof(struct hashed);
	if (needed > room_left()) {
		error_set(
			error, ERROR_SKIPPED,
			"comparing %u objects takes %" PRIu64
			" MiB more than heapcensus has room for; give it more memory, or run it on another machine with --via",
			analysis->heap->count, ((needed - MIN(room_left(), needed)) >> 20) + 1);
		return NULL;
	}
	struct duplicates *duplicates = g_new0(struct duplicates, 1);
	struct duplicates_store *store = duplicates->store = g_new(struct duplicates_store, 1);
	*store = (struct duplicates_store){analysis, selected, limit, g_random_int(),
					   .batches = batches};
	store->starts = g_malloc0_n(batches, sizeof(*store->starts));
	big_array_reserve(&store->hashed, needed);
	duplicates->rows = ARRAY_OF(struct copies);
	create_per_worker(store);
	pool_enter_phase(analysis->pool, "duplicates");
	pool_run(analysis->pool, batches, hash_batch, store);
	pool_run(analysis->pool, PARTITIONS, group_partition, store);
	pool_enter_phase(analysis->pool, NULL);
	merge_workers(duplicates);
	return duplicates;
}

void duplicates_destroy(struct duplicates *duplicates)
{
	big_array_release(&duplicates->store->hashed);
	big_array_release(&duplicates->store->marks);
	g_free(duplicates->store->starts);
	g_free(duplicates->store);
	g_array_unref(duplicates->rows);
	g_free(duplicates);
}

char *duplicates_preview(const struct duplicates *duplicates, const struct copies *copies)
{
	const struct analysis *analysis = duplicates->store->analysis;
	struct contents contents = {0};
	read_contents(analysis, copies->first, &contents);
	const uint8_t *bytes = bytes_of(analysis, copies->first, &contents);
	GString *text = g_string_new(NULL);
	if (contents.encoding == CONTENTS_BYTES)
		quote_append_sample(text, bytes, range_size(contents.range), PREVIEW_LENGTH);
	else
		quote_append_encoded(text, bytes, range_size(contents.range), contents.encoding,
				     PREVIEW_LENGTH);
	return g_string_free(text, FALSE);
}

struct paths *duplicates_paths(struct duplicates *duplicates, const struct copies *copies,
			       unsigned limit)
{
	struct duplicates_store *store = duplicates->store;
	struct analysis *analysis = store->analysis;
	struct contents contents = {0};
	read_contents(analysis, copies->first, &contents);
	uint64_t hash = hash_contents(store, copies->first, &contents);
	uint8_t *marks = big_array_zeroed(&store->marks, analysis->heap->count);
	for (size_t batch = 0; batch < store->batches; batch++)
		for (struct part part = part_of(store, batch, partition_of(hash));
		     part.at < part.end; part.at++)
			if (part.at->hash == (uint32_t)hash)
				marks[part.at->id] =
					is_copy(analysis, part.at->id, copies->first, &contents);
	OWNED(tally) tally = tally_create(analysis_patterns(analysis), marks);
	return paths_create(tally, NULL, limit);
}
