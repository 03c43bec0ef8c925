#include "names/names.h"

#include <inttypes.h>

#include "heap/reader.h"

enum {
	EXACT_SIZES = 1024,
	SIZE_CLASSES = EXACT_SIZES + 1 + 64,
	ALL_WORDS = (1 << EDGE_WORDS) - 1,
};

struct names_store {
	struct pool *pool;
	const struct graph *graph;
	struct keys *keys;
	struct big_array of_object;
	struct name *table;
};

struct names *names_create(struct pool *pool, const struct names_options *options G_GNUC_UNUSED,
			   GError **error G_GNUC_UNUSED)
{
	struct names *names = g_new0(struct names, 1);
	names->store = g_new0(struct names_store, 1);
	names->store->pool = pool;
	return names;
}

void names_destroy(struct names *names)
{
	big_array_release(&names->store->of_object);
	g_free(names->store->table);
	g_free(names->store);
	g_free(names);
}

static void name_batch(void *context, unsigned worker, size_t batch)
{
	struct names_store *store = context;
	const struct heap *heap = store->graph->heap;
	uint32_t *of_object = store->of_object.data;
	object_id end = MIN((batch + 1) * EDGES_BATCH, heap->count);
	for (object_id id = batch * EDGES_BATCH; id < end; id++) {
		const struct heap_reader *reader = heap_reader_of(heap, id);
		key_id key = reader->key ? reader->key(heap_reading_of(heap, id), worker, id,
						       store->keys)
					 : NO_KEY;
		uint64_t size = heap_size(heap, id);
		of_object[id] = key != NO_KEY         ? SIZE_CLASSES + key
				: size <= EXACT_SIZES ? size
						      : EXACT_SIZES + g_bit_storage(size - 1);
	}
}

bool names_assign(struct names *names, const struct graph *graph, struct keys *keys,
		  struct notes *notes G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	struct names_store *store = names->store;
	store->graph = graph;
	store->keys = keys;
	size_t count = graph->heap->count;
	names->of_object = big_array_reserve(&store->of_object, (count + 1) * sizeof(uint32_t));
	pool_run(store->pool, (count + EDGES_BATCH - 1) / EDGES_BATCH, name_batch, store);

	key_id runtime_end = keys_end(keys);
	store->table = g_renew(struct name, store->table, SIZE_CLASSES + runtime_end);
	for (uint64_t class = 0; class < SIZE_CLASSES - 1; class ++) {
		uint64_t size = class <= EXACT_SIZES ? class : UINT64_C(1) << (class - EXACT_SIZES);
		store->table[class] =
			(struct name){keys_printf(keys, "untyped %" PRIu64 " B", size),
				      EVIDENCE_SIZE, ALL_WORDS, false};
	}
	for (key_id key = 0; key < runtime_end; key++)
		store->table[SIZE_CLASSES + key] =
			(struct name){key, EVIDENCE_RUNTIME, ALL_WORDS, false};
	names->table = store->table;
	return true;
}

bool names_may_point(const struct names *names G_GNUC_UNUSED, object_id id G_GNUC_UNUSED,
		     uint64_t offset G_GNUC_UNUSED)
{
	return true;
}

const char *names_evidence_text(enum evidence evidence)
{
	static const char *const texts[EVIDENCE_COUNT] = {
		[EVIDENCE_RUNTIME] = "runtime", [EVIDENCE_VTABLE] = "vtable",
		[EVIDENCE_HINT] = "hint",       [EVIDENCE_POINTER] = "typed pointer",
		[EVIDENCE_GUESS] = "guess",     [EVIDENCE_OWNER] = "owner",
		[EVIDENCE_SIZE] = "size",
	};
	return texts[evidence];
}

bool names_append_field(const struct names *names, object_id id, target_addr slot, GString *text)
{
	g_string_append_printf(text, "+%" PRIu64,
			       slot - heap_address(names->store->graph->heap, id));
	return false;
}

bool names_append_root(const struct names *names, const struct root *root, GString *text)
{
	const struct root_area *area = roots_area(&names->store->graph->roots, root);
	if (area->name)
		g_string_append(text, area->name);
	else
		g_string_append_printf(text, "0x%" PRIx64, root->slot);
	return area->name != NULL;
}
