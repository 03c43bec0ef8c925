/*
 * Objects that get the same key share a holding, which becomes a row of the names' table. With no
 * type on its path, an object's root tells its holding, so one sweep does those. The others are
 * done going down the forest: each object's entry in the names is set to its row before that
 * exists, so that its children can look their own up from it.
 */
#include "holders/owners.h"

#include <pthread.h>
#include <string.h>

#include "base/key_cache.h"
#include "holders/tally.h"
#include "names/name_table.h"
#include "types/shape.h"

enum owner_kind {
	OWNER_NONE,
	OWNER_FIELD,  /* or a variable of the debug information */
	OWNER_OFFSET, /* in an object that has a name, but no field there */
	OWNER_ROOT,
	OWNER_LIBRARY, /* that it points into */
};

struct holding {
	enum owner_kind kind;
	key_id owner; /* in the assignment's texts */
	uint32_t size_name;
	uint32_t is_direct, is_doubtful;
	uint32_t root; /* for OWNER_ROOT */
};

struct owners_worker {
	_Alignas(CACHE_LINE) struct key_cache known;
	GArray *amounts; /* by holding */
	GString *text;
	uint32_t last[4], last_row;
};

struct assignment {
	const struct forest *forest;
	struct names *names;
	uint32_t first_row;
	struct owners_worker *per_worker;
	pthread_mutex_t lock; /* guards the next three */
	GArray *holdings;
	struct key_cache known;
	struct keys *texts;
	bool has_some_under_types;
	struct range libraries; /* all that are not the system's lie in it */
};

struct survey {
	const struct graph *graph;
	const struct names *names;
	bool needs_typed, needs_lost;
};

static void survey_batch(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	struct survey *survey = context;
	const struct graph *graph = survey->graph;
	const struct names names = *survey->names;
	object_id first = batch * EDGES_BATCH, id = first;
	const uint32_t *starts = &graph->edges.starts[batch];
	const edge *to = graph->edges.batches[batch];
	uint32_t end = starts[MIN(first + EDGES_BATCH, graph->heap->count)];
	for (uint32_t at = 0; at < end; at++) {
		if (G_LIKELY(!names.has_untyped[edge_target(to[at]) >> NAMES_REGION_SHIFT]))
			continue;
		while (starts[id + 1] <= at)
			id++;
		if (name_is_untyped(names_of(&names, id)) ||
		    !(graph->reached[id] || graph_counts(graph, id))) {
			at = starts[id + 1] - 1;
		} else if (name_is_untyped(names_of(&names, edge_target(to[at])))) {
			__atomic_store_n(&survey->needs_typed, true, __ATOMIC_RELAXED);
			if (!graph->reached[edge_target(to[at])])
				__atomic_store_n(&survey->needs_lost, true, __ATOMIC_RELAXED);
		}
	}
}

struct owners_need owners_survey(const struct graph *graph, const struct names *names,
				 struct pool *pool)
{
	struct survey survey = {graph, names, false, false};
	bool has_typed = false, has_untyped = false;
	for (uint32_t row = 0; row < names->count; row++) {
		const struct name *name = &names->table[row];
		has_untyped |= name->key && name_is_untyped(name);
		has_typed |= name->key && !name_is_untyped(name);
	}
	if (has_typed && has_untyped)
		pool_run(pool, pool_tasks_for(graph->heap->count, EDGES_BATCH), survey_batch,
			 &survey);
	return (struct owners_need){survey.needs_typed || !has_typed, survey.needs_lost};
}

/* An array of numbers or characters has no field to name. */
static inline bool is_buffer(const struct assignment *assignment, object_id id)
{
	uint32_t row = assignment->names->of_object[id];
	const struct name *name =
		row < assignment->first_row ? &assignment->names->table[row] : NULL;
	return name && name->shape && name->shape->type->kind == TYPE_SCALAR &&
	       !name->pointer_words;
}

/* These three need the lock. */
static struct holding holding_of_root(struct assignment *assignment, object_id id)
{
	const struct root_name *root = forest_root(assignment->forest, id);
	if (!root->owner)
		return (struct holding){.kind = OWNER_NONE};
	return (struct holding){root->is_variable ? OWNER_FIELD : OWNER_ROOT,
				keys_intern(assignment->texts, root->owner),
				.is_direct = root->is_variable};
}

static struct holding holding_of_field(struct assignment *assignment, object_id id, GString *text)
{
	const struct forest *forest = assignment->forest;
	object_id parent = forest_parent(forest, id);
	uint32_t offset = forest_offset(forest, id);
	bool is_field =
		offset < OFFSET_FAR &&
		names_append_owning_field(forest->names, parent,
					  heap_address(forest->graph->heap, parent) + offset,
					  g_string_truncate(text, 0));
	if (!is_field) {
		g_string_assign(text,
				keys_text(forest->keys, names_of(forest->names, parent)->key));
		forest_append_field(forest, id, text);
	}
	return (struct holding){is_field ? OWNER_FIELD : OWNER_OFFSET,
				keys_intern(assignment->texts, text->str), .is_direct = true};
}

static uint32_t row_of(struct assignment *assignment, struct holding holding)
{
	uint32_t tuple[sizeof(holding) / sizeof(uint32_t)];
	memcpy(tuple, &holding, sizeof(holding));
	uint32_t *row = key_cache_find(&assignment->known, tuple, G_N_ELEMENTS(tuple));
	if (!*row)
		*row = assignment->first_row +
		       g_array_append_val(assignment->holdings, holding)->len - 1;
	return *row;
}

static uint32_t find_row(struct assignment *assignment, struct owners_worker *local, object_id id)
{
	const struct forest *forest = assignment->forest;
	object_id first = id, parent = forest_parent(forest, id);
	bool is_under_type = forest->descents[id].has_typed;
	if (is_under_type && is_buffer(assignment, parent))
		parent = forest_parent(forest, first = parent);
	uint32_t above =
		is_under_type && parent != NO_OBJECT ? assignment->names->of_object[parent] : 0;
	struct holding holding;
	pthread_mutex_lock(&assignment->lock);
	if (!is_under_type || parent == NO_OBJECT) {
		holding = holding_of_root(assignment, first);
		holding.is_direct &= parent == NO_OBJECT;
		holding.is_doubtful = !is_under_type && forest_is_doubtful(forest, id);
	} else if (above < assignment->first_row) {
		holding = holding_of_field(assignment, first, local->text);
	} else {
		holding = g_array_index(assignment->holdings, struct holding,
					above - assignment->first_row);
		holding.is_direct = false;
	}
	holding.is_direct &= first == id;
	holding.size_name = assignment->names->of_object[id];
	holding.is_doubtful |= (forest->descents[id].doubt & DOUBT_HERE) != 0;
	holding.root = holding.kind == OWNER_ROOT ? forest->descents[id].root : 0;
	/* The system's libraries are never blamed on a guess. */
	if (holding.kind == OWNER_NONE ||
	    (forest_is_doubtful(forest, id) && forest_root(forest, id)->class >= CLASS_SYSTEM))
		holding = (struct holding){OWNER_NONE, .size_name = holding.size_name};
	uint32_t row = row_of(assignment, holding);
	pthread_mutex_unlock(&assignment->lock);
	return row;
}

/* Objects that agree in all of these get the same row. */
static inline bool describe(const struct assignment *assignment, object_id id, uint32_t tuple[4])
{
	const struct forest *forest = assignment->forest;
	object_id parent = forest_parent(forest, id);
	tuple[0] = assignment->names->of_object[id];
	tuple[1] = forest->descents[id].root << 3 | forest->descents[id].doubt;
	tuple[2] = forest->descents[id].has_typed ? assignment->names->of_object[parent]
						  : UINT32_MAX - (parent != NO_OBJECT);
	tuple[3] = 0;
	if (tuple[2] >= assignment->first_row)
		return true;
	if (is_buffer(assignment, parent)) {
		tuple[3] = parent;
		return true;
	}
	uint32_t offset = forest_offset(forest, id);
	uint64_t folded =
		offset >= OFFSET_FAR
			? offset
			: trust_fold_offset(forest->names, forest->graph->heap, parent, offset);
	tuple[3] = folded ^ folded >> 32;
	/* A runtime may name each object's fields differently. */
	return !names_has_runtime_fields(forest->names, forest->graph->heap, parent);
}

static void count_in(const struct assignment *assignment, struct owners_worker *local, object_id id,
		     uint32_t row)
{
	const struct graph *graph = assignment->forest->graph;
	assignment->names->of_object[id] = row;
	row -= assignment->first_row;
	if (G_UNLIKELY(row >= local->amounts->len))
		g_array_set_size(local->amounts, row + 1);
	if (graph_counts(graph, id))
		amount_add(&g_array_index(local->amounts, struct amount, row),
			   (struct amount){heap_size(graph->heap, id), 1});
}

static inline void assign_object(struct assignment *assignment, struct owners_worker *local,
				 object_id id)
{
	uint32_t tuple[4], unshared = 0;
	bool is_general = describe(assignment, id, tuple);
	/* Not memcmp(), whose wide loads would wait for the narrow stores just made. */
	const uint32_t *last = local->last;
	if (!is_general || !local->last_row || tuple[0] != last[0] || tuple[1] != last[1] ||
	    tuple[2] != last[2] || tuple[3] != last[3]) {
		uint32_t *row = is_general
					? key_cache_find(&local->known, tuple, G_N_ELEMENTS(tuple))
					: &unshared;
		local->last_row = *row = *row ?: find_row(assignment, local, id);
		memcpy(local->last, tuple, sizeof(tuple));
	}
	count_in(assignment, local, id, local->last_row);
}

static void assign_by_roots(void *context, unsigned worker, size_t batch)
{
	struct assignment *assignment = context;
	const struct forest *forest = assignment->forest;
	object_id id = batch * EDGES_BATCH, end = MIN(id + EDGES_BATCH, forest->graph->heap->count);
	if (!forest->names->has_untyped[id >> NAMES_REGION_SHIFT])
		return;
	bool has_left_some = false;
	for (; id < end; id++) {
		if (!forest_has(forest, id))
			continue;
		if (!forest->descents[id].has_typed)
			assign_object(assignment, &assignment->per_worker[worker], id);
		else
			has_left_some |= names_is_untyped(forest->names, id);
	}
	if (has_left_some)
		__atomic_store_n(&assignment->has_some_under_types, true, __ATOMIC_RELAXED);
}

static void assign_by_parents(void *context, unsigned worker, const object_id *ids, size_t count)
{
	struct assignment *assignment = context;
	const struct forest *forest = assignment->forest;
	const uint32_t *of_object = assignment->names->of_object;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count) {
			object_id later = ids[i + 2 * PREFETCH_AHEAD],
				  soon = ids[i + PREFETCH_AHEAD];
			PREFETCH(&forest->descents[later]);
			PREFETCH(&forest->links[later]);
			PREFETCH(&of_object[later]);
			if (forest->descents[soon].has_typed && forest->links[soon].parent) {
				PREFETCH(&of_object[forest_parent(forest, soon)]);
				PREFETCH(&forest->graph->heap->objects.packed[soon]);
				PREFETCH(&forest->graph->heap->flags[soon]);
				PREFETCH(&forest->graph->reached[soon]);
			}
		}
		if (forest->descents[ids[i]].has_typed && names_is_untyped(forest->names, ids[i]))
			assign_object(assignment, &assignment->per_worker[worker], ids[i]);
	}
}

/* The one library, not of the system's, that the object's first words point into; or NULL. */
static const struct module *library_of(const struct assignment *assignment, object_id id)
{
	enum {
		READ_BYTES = 32 * TARGET_WORD
	};
	const struct heap *heap = assignment->forest->graph->heap;
	const struct module *found = NULL;
	for (uint64_t at = 0; at + TARGET_WORD <= MIN(heap_size(heap, id), READ_BYTES);
	     at += TARGET_WORD) {
		target_addr word = load_u64(heap_bytes(heap, id) + at);
		const struct module *module = range_has(assignment->libraries, word)
						      ? modules_find(heap->image->modules, word)
						      : NULL;
		if (!module || module == found || module->is_program || module_is_system(module))
			continue;
		if (found)
			return NULL;
		found = module;
	}
	return found;
}

static void assign_libraries(void *context, unsigned worker, size_t batch)
{
	struct assignment *assignment = context;
	const struct names *names = assignment->names;
	const struct graph *graph = assignment->forest->graph;
	struct owners_worker *local = &assignment->per_worker[worker];
	object_id id = batch * EDGES_BATCH, end = MIN(id + EDGES_BATCH, graph->heap->count);
	for (; id < end && names->has_untyped[id >> NAMES_REGION_SHIFT]; id++) {
		const struct name *name = names_of(names, id);
		const struct module *library =
			name->evidence == EVIDENCE_SIZE && graph_counts(graph, id)
				? library_of(assignment, id)
				: NULL;
		if (!library)
			continue;
		uint32_t tuple[] = {names->of_object[id], library->range.start / TARGET_PAGE};
		uint32_t *row = key_cache_find(&local->known, tuple, G_N_ELEMENTS(tuple));
		if (!*row) {
			pthread_mutex_lock(&assignment->lock);
			*row = row_of(assignment,
				      (struct holding){
					      OWNER_LIBRARY,
					      keys_intern(assignment->texts, module_name(library)),
					      .size_name = tuple[0]});
			pthread_mutex_unlock(&assignment->lock);
		}
		assignment->names->of_object[id] = *row;
	}
}

static void add_new_rows(const struct assignment *assignment, struct keys *keys)
{
	struct names *names = assignment->names;
	while (names->count < assignment->first_row + assignment->holdings->len) {
		const struct holding *holding = &g_array_index(
			assignment->holdings, struct holding, names->count - assignment->first_row);
		struct name name = names->table[holding->size_name];
		const char *size = keys_text(keys, name.plain_key);
		const char *owner =
			holding->kind ? keys_text(assignment->texts, holding->owner) : NULL;
		const char *doubt = holding->is_doubtful ? FOREST_DOUBTFUL : "";
		if (holding->kind == OWNER_LIBRARY)
			name.key = keys_printf(keys, "%s of %s", size, owner);
		else if (holding->kind == OWNER_ROOT)
			name.key = keys_printf(keys, "%s under %s%s", size, owner, doubt);
		else if (holding->kind)
			name.key = keys_printf(keys, "%s %s%s",
					       holding->is_direct ? "via" : "under", owner, doubt);
		if (holding->kind && holding->kind != OWNER_LIBRARY)
			name.evidence = EVIDENCE_OWNER;
		if (holding->kind == OWNER_FIELD && !holding->is_doubtful) {
			name.field = keys_intern(keys, owner);
			name.is_direct = holding->is_direct;
		}
		name_table_add(names, name);
	}
}

static void add_to(GHashTable *sums, const void *key, struct amount amount)
{
	struct amount *sum = g_hash_table_lookup(sums, key);
	if (!sum)
		g_hash_table_insert(sums, (void *)key, sum = g_new0(struct amount, 1));
	amount_add(sum, amount);
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct owners *sum_up(const struct assignment *assignment)
{
	enum {
		MUCH_BYTES = 1 << 20,
		MANY_OBJECTS = 1 << 12,
		LEAST_SHARE = 10, /* for a field, one byte of the heap in this many */
	};
	const struct forest *forest = assignment->forest;
	struct owners owners = {0, g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)};
	g_autoptr(GHashTable) by_module = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) by_field = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	uint64_t all_bytes = forest->names->typed_bytes;
	for (unsigned i = 0; i < pool_workers(forest->pool); i++)
		for (guint row = 0; row < assignment->per_worker[i].amounts->len; row++) {
			const struct holding *holding =
				&g_array_index(assignment->holdings, struct holding, row);
			struct amount amount = g_array_index(assignment->per_worker[i].amounts,
							     struct amount, row);
			all_bytes += amount.total;
			owners.bytes += holding->kind ? amount.total : 0;
			if (holding->kind == OWNER_ROOT)
				add_to(by_module,
				       root_names_at(forest->roots, holding->root)->module, amount);
			if (holding->kind == OWNER_FIELD && !holding->is_doubtful)
				add_to(by_field, keys_text(assignment->texts, holding->owner),
				       amount);
		}
	GHashTableIter each;
	void *key;
	struct amount *sum;
	for (g_hash_table_iter_init(&each, by_module);
	     g_hash_table_iter_next(&each, &key, (void **)&sum);)
		if (key && (sum->total >= MUCH_BYTES || sum->count >= MANY_OBJECTS))
			g_ptr_array_add(owners.holding_much, key);
	for (g_hash_table_iter_init(&each, by_field);
	     g_hash_table_iter_next(&each, &key, (void **)&sum);)
		if (sum->total >= MAX(MUCH_BYTES, all_bytes / LEAST_SHARE))
			g_ptr_array_add(owners.fields, g_strdup(key));
	g_ptr_array_sort(owners.fields, compare_texts);
	return g_memdup2(&owners, sizeof(owners));
}

struct owners *owners_assign(const struct forest *forest, struct names *names, struct keys *keys)
{
	unsigned workers = pool_workers(forest->pool);
	const struct heap *heap = forest->graph->heap;
	struct assignment assignment = {
		forest,
		names,
		names->count,
		pool_alloc_per_worker(forest->pool, sizeof(struct owners_worker)),
		PTHREAD_MUTEX_INITIALIZER,
		ARRAY_OF(struct holding),
		.texts = keys_create()};
	for (unsigned i = 0; i < workers; i++) {
		assignment.per_worker[i].amounts = g_array_new(FALSE, TRUE, sizeof(struct amount));
		assignment.per_worker[i].text = g_string_new(NULL);
	}
	pool_run(forest->pool, pool_tasks_for(heap->count, EDGES_BATCH), assign_by_roots,
		 &assignment);
	if (assignment.has_some_under_types)
		forest_descend(forest, assign_by_parents, NULL, &assignment);
	add_new_rows(&assignment, keys);
	struct owners *owners = sum_up(&assignment);

	FOR_EACH_POINTER (const struct module, module, heap->image->modules)
		if (!module->is_program && !module_is_system(module))
			assignment.libraries =
				(struct range){assignment.libraries.start ?: module->range.start,
					       module->range.end};
	if (assignment.libraries.end)
		pool_run(forest->pool, pool_tasks_for(heap->count, EDGES_BATCH), assign_libraries,
			 &assignment);
	add_new_rows(&assignment, keys);

	for (unsigned i = 0; i < workers; i++) {
		key_cache_release(&assignment.per_worker[i].known);
		g_array_unref(assignment.per_worker[i].amounts);
		g_string_free(assignment.per_worker[i].text, TRUE);
	}
	g_aligned_free(assignment.per_worker);
	g_array_unref(assignment.holdings);
	key_cache_release(&assignment.known);
	keys_destroy(assignment.texts);
	return owners;
}

void owners_destroy(struct owners *owners)
{
	g_ptr_array_unref(owners->holding_much);
	g_ptr_array_unref(owners->fields);
	g_free(owners);
}

/* The text has no figures and no ranking, so that it stays the same from sample to sample. */
void owners_advise(const struct owners *owners, struct notes *notes)
{
	g_autoptr(GString) list = g_string_new(NULL);
	for (guint i = 0, count = owners->fields->len; i < count; i++)
		g_string_append_printf(list, "%s%s",
				       !i              ? ""
				       : i + 1 < count ? ", "
						       : " and ",
				       (char *)owners->fields->pdata[i]);
	if (list->len)
		notes_add(
			notes, NOTE_ADVICE,
			"much of the heap hangs off %s, with no known type; a hint would name it, and `heapcensus hints` drafts one",
			list->str);
}
