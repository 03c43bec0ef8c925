#include "names/name_table.h"

#include <inttypes.h>

/*
 * The table has the size classes, then the runtimes' keys, and then VARIANTS names for each shape:
 * one for each evidence of a type.
 */
enum {
	EXACT_SIZES = 1024,
	SIZE_CLASSES = EXACT_SIZES + 2 * 64,
	VARIANTS = EVIDENCE_OWNER - EVIDENCE_VTABLE,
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

/* What an allocator may add to a request for a power of two: a few words, or a mapping's page. */
static uint64_t allowance(unsigned power)
{
	enum {
		FIRST_MAPPED_POWER = 17
	};
	return power < FIRST_MAPPED_POWER ? 4 * TARGET_WORD : TARGET_PAGE;
}

/* Above the exact sizes, each power of two has a narrow class and then a wide one. */
static uint32_t size_class(uint64_t size)
{
	if (size <= EXACT_SIZES)
		return size;
	unsigned power = g_bit_storage(size) - 1;
	return EXACT_SIZES + 2 * power + (size - (UINT64_C(1) << power) >= allowance(power));
}

static key_id size_key(uint32_t class, struct keys *keys)
{
	if (class <= EXACT_SIZES)
		return keys_printf(keys, NAMES_UNTYPED "%u B", class);
	unsigned power = (class - EXACT_SIZES) / 2;
	uint64_t base = UINT64_C(1) << power, middle = base + allowance(power);
	bool is_wide = (class - EXACT_SIZES) % 2;
	return keys_printf(keys, NAMES_UNTYPED "%" PRIu64 " to %" PRIu64 " B",
			   is_wide ? middle : MAX(base, EXACT_SIZES + 1),
			   (is_wide ? 2 * base : middle) - 1);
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
	if (varies_by_object(shape)) {
		*is_general = false;
		shape = without_dead_words(typing, worker, id, shape);
	}
	return building->first_of_shapes + shape->id * VARIANTS + variant_of(state);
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
	g_autofree char *key = shape_key(shape);
	uint16_t words = shape->layout->is_defined ? shape->layout->pointer_words : ALL_WORDS;
	if (shape->type->kind == TYPE_SCALAR)
		words = shape->type->holds_address ? ALL_WORDS : 0;
	else if (varies_by_object(shape))
		words = ALL_WORDS & ~shape->dead_words;
	bool is_all_pointers = shape->form == SHAPE_ARRAY && shape->type->kind == TYPE_POINTER;
	return (struct name){keys_intern(keys, key),
			     .evidence = EVIDENCE_VTABLE + variant,
			     words,
			     shape->layout->is_defined,
			     is_all_pointers,
			     shape->is_rest,
			     .shape = shape};
}

static struct name name_at(const struct building *building, uint32_t index, struct keys *keys)
{
	if (index >= building->first_of_shapes) {
		index -= building->first_of_shapes;
		return name_for_shape(building->typing->catalog->shapes[index / VARIANTS],
				      index % VARIANTS, keys);
	}
	if (index >= SIZE_CLASSES)
		return (struct name){index - SIZE_CLASSES, .evidence = EVIDENCE_RUNTIME, ALL_WORDS};
	return (struct name){size_key(index, keys), .evidence = EVIDENCE_SIZE, ALL_WORDS};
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

static void forget_claims(void *context G_GNUC_UNUSED, struct typing_worker *local, object_id id)
{
	local->typing->states[id] = 0;
}

void name_table_build(struct names *names, struct keys *keys)
{
	struct names_store *store = names->store;
	struct typing *typing = store->typing;
	typing_each_unnamed(typing, UNNAMED_ALL, forget_claims, NULL);
	unsigned workers = pool_workers(store->pool);
	g_autofree GArray **of_worker = g_new(GArray *, workers);
	for (unsigned i = 0; i < workers; i++)
		of_worker[i] = g_array_new(FALSE, TRUE, sizeof(struct tally));
	struct building building = {typing, SIZE_CLASSES + keys_end(keys), of_worker};
	pool_run(store->pool, pool_tasks_for(typing->graph->heap->count, IDS_PER_TASK),
		 name_objects, &building);

	g_autoptr(GArray) tallies = merge_tallies(of_worker, workers);
	g_array_set_size(store->table, 0);
	*names = (struct names){typing->states, .has_untyped = typing->has_unnamed, .store = store};
	FOR_EACH_IN (const struct tally, tally, tallies) {
		struct name name = {0};
		if (tally->is_used) {
			name = name_at(&building, names->count, keys);
			name.plain_key = name.key;
			name.hash = g_str_hash(keys_text(keys, name.key));
		}
		names->typed_bytes += name_is_untyped(&name) ? 0 : tally->bytes;
		names->rest_bytes += name.is_rest ? tally->bytes : 0;
		name_table_add(names, name);
	}
}

void name_table_add(struct names *names, struct name name)
{
	GArray *table = g_array_append_val(names->store->table, name);
	names->table = (const struct name *)table->data;
	names->count = table->len;
}
