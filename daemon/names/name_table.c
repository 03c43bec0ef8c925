#include "names/name_table.h"

#include <inttypes.h>
#include <string.h>

#include "names/owners.h"

enum {
	EXACT_SIZES = 1024,
	SIZE_CLASSES = EXACT_SIZES + 64,
	ALL_WORDS = (1 << EDGE_WORDS) - 1,
	IDS_PER_TASK = 1 << 14,
};

struct tally {
	uint64_t bytes;
	bool is_used;
};

struct building {
	struct typing *typing;
	uint32_t first_of_shapes;
	GArray **tallies; /* per worker, by name */
};

static uint32_t size_class(uint64_t size)
{
	return size <= EXACT_SIZES ? size : EXACT_SIZES + g_bit_storage(size - 1);
}

static const void *ask_without_words(struct catalog *catalog, const void *about, uint64_t words)
{
	struct shape value = *(const struct shape *)about;
	value.dead_words = words;
	const struct shape *shape = shape_intern(catalog, value) ?: about;
	layout_prepare(catalog, shape);
	return shape;
}

/* Where the object decides which words are pointers, those that are not go into its name. */
static const struct shape *without_dead_words(struct typing *typing, unsigned worker, object_id id,
					      const struct shape *shape)
{
	unsigned words = typing->graph->edges.words[id], dead = 0;
	if (!words || words & EDGE_WORDS_OTHER)
		return shape;
	struct node node = typing_node(typing, id, shape);
	for (; words; words &= words - 1) {
		const struct slot *slot =
			instance_locate_in(&node.instance, shape, shape->layout,
					   (uint64_t)__builtin_ctz(words) * TARGET_WORD);
		if (!slot || slot->kind == SLOT_DATA)
			dead |= words & -words;
	}
	return dead ? catalog_ask(typing->catalog, worker, ask_without_words, shape, dead) : shape;
}

static bool varies_by_object(const struct shape *shape)
{
	const struct layout *layout = shape->layout;
	return layout->is_defined && shape->type->kind != TYPE_SCALAR &&
	       (shape_is_array(shape) || layout->is_variable);
}

static unsigned variant_of(uint32_t state)
{
	static const enum evidence evidence_of[BY_RUNTIME] = {
		[BY_GUESS] = EVIDENCE_GUESS,
		[BY_MEMBER] = EVIDENCE_POINTER,
		[BY_LOOSE_POINTER] = EVIDENCE_POINTER,
		[BY_POINTER] = EVIDENCE_POINTER,
		[BY_HINT] = EVIDENCE_HINT,
		[BY_VTABLE] = EVIDENCE_VTABLE,
	};
	if (state_status(state) == STATUS_OWNED)
		return !owners_is_direct(state);
	return evidence_of[state_evidence(state)] - EVIDENCE_VTABLE;
}

/* `is_general` is set if any object in that state has this name. */
static uint32_t name_of(const struct building *building, unsigned worker, object_id id,
			uint32_t state, bool *is_general)
{
	struct typing *typing = building->typing;
	*is_general = state_shape(state) != 0;
	if (!state_shape(state))
		return size_class(heap_size(typing->graph->heap, id));
	if (state_evidence(state) == BY_RUNTIME)
		return SIZE_CLASSES + state_shape(state);
	const struct shape *shape = typing->catalog->shapes[state_shape(state)];
	if (shape->form != SHAPE_OWNED && varies_by_object(shape)) {
		*is_general = false;
		shape = without_dead_words(typing, worker, id, shape);
	}
	return building->first_of_shapes + shape->id * NAME_VARIANTS + variant_of(state);
}

static void name_objects(void *context, unsigned worker, size_t task)
{
	const struct building *building = context;
	const struct graph *graph = building->typing->graph;
	const struct objects objects = graph->heap->objects;
	const uint8_t *reached = graph->reached, *flags = graph->heap->flags;
	uint32_t *states = building->typing->states;
	GArray *tallies = building->tallies[worker];
	object_id id = task * IDS_PER_TASK, end = MIN(id + IDS_PER_TASK, graph->heap->count);
	while (id < end) {
		bool is_general;
		uint32_t state = states[id],
			 name = name_of(building, worker, id, state, &is_general);
		uint64_t bytes = 0;
		do {
			states[id] = name;
			if (G_LIKELY(reached[id]) ? !(flags[id] & OBJECT_UNCOUNTED)
						  : graph_counts(graph, id))
				bytes += objects_size(&objects, id);
		} while (++id < end && is_general && states[id] == state);
		if (name >= tallies->len)
			g_array_set_size(tallies, name + 1);
		g_array_index(tallies, struct tally, name).is_used = true;
		g_array_index(tallies, struct tally, name).bytes += bytes;
	}
}

static struct name name_for_shape(const struct shape *shape, unsigned variant, struct keys *keys)
{
	if (shape->form == SHAPE_OWNED)
		return (struct name){
			keys_printf(keys, "%s %s", variant ? "under" : "via", shape->owner),
			EVIDENCE_OWNER, ALL_WORDS, false, false};
	g_autofree char *key = shape_key(shape);
	uint16_t words = shape->layout->is_defined ? shape->layout->pointer_words : ALL_WORDS;
	if (shape->type->kind == TYPE_SCALAR)
		words = shape->type->holds_address ? ALL_WORDS : 0;
	else if (varies_by_object(shape))
		words = ALL_WORDS & ~shape->dead_words;
	bool is_all_pointers = shape->form == SHAPE_ARRAY && shape->type->kind == TYPE_POINTER;
	return (struct name){keys_intern(keys, key), EVIDENCE_VTABLE + variant, words,
			     shape->layout->is_defined, is_all_pointers};
}

static struct name name_at(const struct building *building, uint32_t index, struct keys *keys)
{
	if (index >= building->first_of_shapes) {
		index -= building->first_of_shapes;
		return name_for_shape(building->typing->catalog->shapes[index / NAME_VARIANTS],
				      index % NAME_VARIANTS, keys);
	}
	if (index >= SIZE_CLASSES)
		return (struct name){index - SIZE_CLASSES, EVIDENCE_RUNTIME, ALL_WORDS, false,
				     false};
	uint64_t size = index <= EXACT_SIZES ? index : UINT64_C(1) << (index - EXACT_SIZES);
	return (struct name){keys_printf(keys, "untyped %" PRIu64 " B", size), EVIDENCE_SIZE,
			     ALL_WORDS, false, false};
}

struct gain {
	const char *field;
	uint64_t bytes;
};

static int compare_gains(const void *left, const void *right)
{
	const struct gain *a = left, *b = right;
	return ORDER(b->bytes, a->bytes) ?: strcmp(a->field, b->field);
}

static int compare_fields(const void *left, const void *right)
{
	return strcmp(((const struct gain *)left)->field, ((const struct gain *)right)->field);
}

/* The text has no figures and no ranking, so that it stays the same from sample to sample. */
static void advise_hints(GArray *gains, uint64_t all_bytes, struct notes *notes)
{
	enum {
		MAX_LISTED = 4,
		LEAST_SHARE = 10, /* one part in this many */
		LEAST_BYTES = 1 << 20
	};
	g_array_sort(gains, compare_gains);
	guint count = 0;
	while (count < MIN(gains->len, MAX_LISTED) &&
	       g_array_index(gains, struct gain, count).bytes >=
		       MAX(all_bytes / LEAST_SHARE, LEAST_BYTES))
		count++;
	g_array_sort(g_array_set_size(gains, count), compare_fields);
	g_autoptr(GString) list = g_string_new(NULL);
	for (guint i = 0; i < count; i++)
		g_string_append_printf(list, "%s%s",
				       !i              ? ""
				       : i + 1 < count ? ", "
						       : " and ",
				       g_array_index(gains, struct gain, i).field);
	if (count)
		notes_add(notes, NOTE_ADVICE,
			  "much of the heap hangs off %s, with no known type; a hint would name it "
			  "(see --hints)",
			  list->str);
}

static void add_gain(GArray *gains, const struct shape *shape, uint64_t bytes)
{
	struct gain *last = gains->len ? &g_array_index(gains, struct gain, gains->len - 1) : NULL;
	struct gain gain = {shape->owner, bytes};
	if (last && last->field == shape->owner)
		last->bytes += bytes;
	else if (!strchr(shape->owner, '+')) /* that is an offset, for lack of debug information */
		g_array_append_val(gains, gain);
}

static GArray *merge_tallies(GArray **tallies, unsigned workers)
{
	GArray *sum = tallies[0];
	for (unsigned worker = 1; worker < workers; worker++) {
		g_autoptr(GArray) more = tallies[worker];
		g_array_set_size(sum, MAX(sum->len, more->len));
		for (guint i = 0; i < more->len; i++) {
			g_array_index(sum, struct tally, i).bytes +=
				g_array_index(more, struct tally, i).bytes;
			g_array_index(sum, struct tally, i).is_used |=
				g_array_index(more, struct tally, i).is_used;
		}
	}
	return sum;
}

void name_table_build(struct names *names, struct keys *keys, struct notes *notes)
{
	struct names_store *store = names->store;
	struct typing *typing = store->typing;
	unsigned workers = pool_workers(store->pool);
	g_autofree GArray **of_worker = g_new(GArray *, workers);
	for (unsigned i = 0; i < workers; i++)
		of_worker[i] = g_array_new(FALSE, TRUE, sizeof(struct tally));
	store->first_of_shapes = SIZE_CLASSES + keys_end(keys);
	struct building building = {typing, store->first_of_shapes, of_worker};
	pool_run(store->pool, pool_tasks_for(typing->graph->heap->count, IDS_PER_TASK),
		 name_objects, &building);

	g_autoptr(GArray) tallies = merge_tallies(of_worker, workers);
	g_autoptr(GArray) gains = ARRAY_OF(struct gain);
	g_free(store->table);
	names->table = store->table = g_new0(struct name, tallies->len + 1);
	names->of_object = typing->states;
	names->typed_bytes = names->owned_bytes = 0;
	uint64_t all_bytes = 0;
	for (uint32_t i = 0; i < tallies->len; i++) {
		struct tally tally = g_array_index(tallies, struct tally, i);
		if (!tally.is_used)
			continue;
		store->table[i] = name_at(&building, i, keys);
		enum evidence evidence = store->table[i].evidence;
		names->typed_bytes += evidence < EVIDENCE_OWNER ? tally.bytes : 0;
		names->owned_bytes += evidence == EVIDENCE_OWNER ? tally.bytes : 0;
		all_bytes += tally.bytes;
		if (evidence == EVIDENCE_OWNER)
			add_gain(gains,
				 typing->catalog
					 ->shapes[(i - store->first_of_shapes) / NAME_VARIANTS],
				 tally.bytes);
	}
	advise_hints(gains, all_bytes, notes);
}
