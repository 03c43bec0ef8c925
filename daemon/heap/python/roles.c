/*
 * Decides what each allocation is to Python. It is an object if it has a reference count and a
 * known type where a header should be. Objects then claim the buffers that they point to, such as a
 * list's items. Claims are found in parallel and granted in order, those of known layout first.
 */
#include "heap/python/internal.h"

enum {
	OBJECTS_PER_TASK = 1 << 14
};

/* That an allocation is a buffer of that owner. */
struct claim {
	object_id buffer, owner;
	enum role role;
};

struct claiming {
	struct reference_sink sink; /* first, so that it leads to the rest */
	const struct python *python;
	object_id owner;
	GArray *claims;
};

struct assigning {
	struct python *python;
	GArray **claims; /* by task, so that their order does not depend on the workers */
};

static bool is_refcount(const struct python *python, uint64_t count)
{
	/* Immortal objects have 2^32 - 1, and the interpreter may be loaded below that. */
	return count <= UINT32_MAX && !range_has(python->module->range, count);
}

static bool has_free_list(const struct python_type *type)
{
	return type->is_built_in &&
	       (type->base == BASE_TUPLE || type->base == BASE_LIST || type->base == BASE_DICT);
}

static void recognise(struct python *python, object_id id)
{
	const struct heap *heap = python->reading->heap;
	uint64_t size = heap_size(heap, id);
	const uint8_t *bytes = heap_bytes(heap, id);
	for (unsigned at = 0; at <= 2 * PY_PREHEADER_STEP && at + PY_HEADER <= size;
	     at += PY_PREHEADER_STEP) {
		const struct python_type *type = types_at(python, load_u64(bytes + at + PY_TYPE));
		uint64_t count = load_u64(bytes + at + PY_REFCOUNT);
		if (!type || type->preheader != at || !is_refcount(python, count) ||
		    (!count && !has_free_list(type)))
			continue;
		python->roles[id] = count ? ROLE_OBJECT : ROLE_FREED;
		python->links[id] = type - python_type_at(python, 0);
		return;
	}
}

static object_id task_end(const struct python *python, size_t task)
{
	return MIN((task + 1) * OBJECTS_PER_TASK, python->reading->heap->count);
}

static void recognise_objects(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct python *python = context;
	const struct heap *heap = python->reading->heap;
	for (object_id id = task * OBJECTS_PER_TASK; id < task_end(python, task); id++) {
		const struct heap_reader *reader = heap_reader_of(heap, id);
		if (!(heap->flags[id] & OBJECT_UNCOUNTED) &&
		    (reader == python->reading->reader || !reader->key))
			recognise(python, id);
	}
}

/* What an extension's objects point to in malloc's heap stays in the native census. */
static bool may_own(const struct python *python, object_id owner, object_id buffer)
{
	const struct python_type *type = python_type_at(python, python->links[owner]);
	return python->roles[buffer] == ROLE_NONE &&
	       (heap_reader_of(python->reading->heap, buffer) == python->reading->reader ||
		type->is_built_in || type->base == BASE_TYPE || type->base == BASE_DEQUE ||
		type->base == BASE_DICT);
}

static void add_claim(struct reference_sink *sink, target_addr slot G_GNUC_UNUSED,
		      target_addr pointer, enum role role)
{
	const struct claiming *claiming = (struct claiming *)sink;
	const struct heap *heap = claiming->python->reading->heap;
	if (role == ROLE_OBJECT)
		return;
	object_id buffer =
		role == ROLE_VALUES
			? heap_find(heap, pointer - 1 + claiming->python->layout->values_header)
			: heap_find_start(heap, pointer);
	if (buffer == NO_OBJECT || buffer == claiming->owner ||
	    heap->flags[buffer] & OBJECT_UNCOUNTED ||
	    (role == ROLE_NONE && !may_own(claiming->python, claiming->owner, buffer)))
		return;
	struct claim claim = {buffer, claiming->owner, role == ROLE_NONE ? ROLE_BUFFER : role};
	g_array_append_val(claiming->claims, claim);
}

static void find_claims(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	const struct assigning *assigning = context;
	const struct python *python = assigning->python;
	struct claiming claiming = {{add_claim}, python, 0, ARRAY_OF(struct claim)};
	assigning->claims[task] = claiming.claims;
	for (object_id id = task * OBJECTS_PER_TASK; id < task_end(python, task); id++) {
		claiming.owner = id;
		if (python->roles[id] == ROLE_OBJECT)
			references_visit(python, id, &claiming.sink);
	}
}

/*
 * Gives the buffer its role. That may overrule "object", as an array of pointers can look like one.
 */
static bool grant(struct python *python, struct claim claim)
{
	enum role before = python->roles[claim.buffer];
	if (python->roles[claim.owner] != ROLE_OBJECT ||
	    (before != ROLE_NONE && (claim.role == ROLE_BUFFER || before > ROLE_FREED)))
		return false;
	python->roles[claim.buffer] = claim.role;
	python->links[claim.buffer] = claim.owner;
	return true;
}

/* Buffers of unknown layout lead on to more: an OrderedDict's nodes, a deque's chain of blocks. */
static void follow_buffer(struct python *python, struct claim first)
{
	const struct heap *heap = python->reading->heap;
	bool is_chain = python_instance(python, first.owner).type->base == BASE_DEQUE;
	g_autoptr(GArray) found = ARRAY_OF(struct claim);
	g_array_append_val(found, first);
	for (guint i = 0; i < found->len; i++) {
		object_id id = g_array_index(found, struct claim, i).buffer;
		struct range words = range_at(heap_address(heap, id), heap_size(heap, id));
		if (is_chain)
			words = range_common(
				words, range_at(words.start + PY_DEQUE_BLOCK_NEXT, TARGET_WORD));
		for (; words.start + TARGET_WORD <= words.end; words.start += TARGET_WORD) {
			struct claim claim = {
				heap_find_start(heap,
						load_u64(image_bytes(heap->image, words.start))),
				first.owner, ROLE_BUFFER};
			if (claim.buffer != NO_OBJECT &&
			    !(heap->flags[claim.buffer] & OBJECT_UNCOUNTED) &&
			    (is_chain ||
			     heap_reader_of(heap, claim.buffer) == python->reading->reader) &&
			    grant(python, claim))
				g_array_append_val(found, claim);
		}
	}
}

static void grant_all(struct python *python, GArray **claims, size_t tasks, bool of_unknown_layout)
{
	for (size_t task = 0; task < tasks; task++) {
		FOR_EACH_IN (const struct claim, claim, claims[task])
			if ((claim->role == ROLE_BUFFER) == of_unknown_layout &&
			    grant(python, *claim) && of_unknown_layout)
				follow_buffer(python, *claim);
	}
}

static void adopt_task(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct python *python = context;
	for (object_id id = task * OBJECTS_PER_TASK; id < task_end(python, task); id++)
		if (python->roles[id] != ROLE_NONE)
			reading_adopt(python->reading, id);
}

/* A buffer's owner may have turned out to be a buffer itself. */
static void drop_orphans(struct python *python, GArray **claims, size_t tasks)
{
	for (size_t task = 0; task < tasks; task++) {
		for (guint i = 0; i < claims[task]->len; i++) {
			object_id buffer = g_array_index(claims[task], struct claim, i).buffer;
			if (python->roles[buffer] > ROLE_FREED &&
			    python->roles[python->links[buffer]] != ROLE_OBJECT)
				python->roles[buffer] = ROLE_NONE;
		}
	}
}

void roles_assign(struct python *python)
{
	struct pool *pool = python->reading->pool;
	size_t count = python->reading->heap->count,
	       tasks = pool_tasks_for(count, OBJECTS_PER_TASK);
	python->roles = big_array_zeroed(&python->role_memory, count);
	python->links = big_array_reserve(&python->link_memory, count * sizeof(uint32_t));
	g_autofree GArray **claims = g_new0(GArray *, tasks);

	pool_run(pool, tasks, recognise_objects, python);
	pool_run(pool, tasks, find_claims, &(struct assigning){python, claims});
	grant_all(python, claims, tasks, false);
	drop_orphans(python, claims, tasks);
	grant_all(python, claims, tasks, true);
	for (size_t task = 0; task < tasks; task++)
		g_array_unref(claims[task]);
	pools_mark_tables(python);
	pool_run(pool, tasks, adopt_task, python);
}
