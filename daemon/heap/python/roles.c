/*
 * Decides what each allocation is to Python. It is an object if it has a reference count and a
 * known type where a header should be. Objects then claim the buffers that they point to, such as a
 * list's items. Claims are found in parallel and granted in order, those of known layout first.
 */
#include "heap/mimalloc/mimalloc.h"
#include "heap/python/internal.h"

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

/* ROLE_OBJECT, ROLE_FREED, or ROLE_NONE if what should be a reference count is none. */
static enum role judge_header(const struct python *python, const uint8_t *header,
			      const struct python_type *type)
{
	const uint64_t above_count = UINT64_C(0xffff) << 32; /* flags lie above these bits */
	enum role if_dead = type->is_built_in ? ROLE_FREED : ROLE_NONE;
	if (python->layout.is_free_threaded)
		return python_refcount(python, header) ? ROLE_OBJECT : if_dead;
	/* From 3.14 on, a free list is linked through this word. */
	uint64_t word = load_u64(header);
	if (!word ||
	    (word > UINT16_MAX && word % TARGET_WORD == 0 && python_type_of(python, word) == type))
		return if_dead;
	/* Immortal objects have 2^31 or more, and the interpreter may be loaded below that. */
	return word & above_count || range_has(python->module->range, word) ? ROLE_NONE
									    : ROLE_OBJECT;
}

static void recognise(struct python *python, object_id id)
{
	const struct python_layout *layout = &python->layout;
	struct range block = python_block(python, id);
	const uint8_t *bytes = image_bytes(python->image, block.start);
	for (int at = 0; at <= layout->collector_links + PY_MANAGED_SIZE &&
			 range_holds(block, block.start + at, layout->header);
	     at += PY_MANAGED_SIZE) {
		const struct python_type *type =
			python_find_type(python, load_u64(bytes + at + layout->object_type));
		enum role role = type && type->preheader == (unsigned)at
					 ? judge_header(python, bytes + at, type)
					 : ROLE_NONE;
		if (role != ROLE_NONE) {
			python->roles[id] = role;
			python->links[id] = type - python_type_at(python, 0);
			return;
		}
	}
}

/* The last page of mimalloc's that was looked up. */
struct known_page {
	struct range range;
	bool has_objects;
};

/*
 * Without the GIL any words pass for a reference count. But such a build keeps its objects in pages
 * of mimalloc's that have nothing else, and gives those a tag.
 */
static bool may_be_object(const struct python *python, object_id id, struct known_page *page)
{
	const struct heap *heap = python->reading->heap;
	const struct heap_reader *reader = heap_reader_of(heap, id);
	if (heap->flags[id] & OBJECT_UNCOUNTED ||
	    (reader != python->reading->reader && reader->key))
		return false;
	if (!python->layout.is_free_threaded)
		return true;
	if (!range_has(page->range, heap_address(heap, id))) {
		*page = (struct known_page){0};
		page->has_objects =
			mimalloc_page_tag(heap, heap_address(heap, id), &page->range) > 0;
	}
	return page->has_objects;
}

static void recognise_objects(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct python *python = context;
	struct known_page page = {0};
	FOR_EACH_OBJECT_OF_TASK (id, python, task)
		if (may_be_object(python, id, &page))
			recognise(python, id);
}

static void mark_state(struct python *python, target_addr state)
{
	object_id id = python_find(python, state);
	if (id != NO_OBJECT && !range_has(python->runtime, state))
		python->roles[id] = ROLE_STATE;
}

void roles_find_objects(struct python *python)
{
	size_t count = python->reading->heap->count;
	python->roles = big_array_zeroed(&python->role_memory, count);
	python->marks = big_array_zeroed(&python->mark_memory, count);
	python->links = big_array_reserve(&python->link_memory, count * sizeof(uint32_t));
	pool_run(python->reading->pool, python_task_count(python), recognise_objects, python);
	FOR_EACH_IN (const target_addr, interpreter, python->interpreters)
		mark_state(python, *interpreter);
	FOR_EACH_IN (const struct python_thread, thread, python->threads)
		mark_state(python, thread->state);
}

/* Returns whether it is an allocation that did not have the mark. */
static bool mark(const struct python *python, target_addr object, enum mark mark)
{
	object_id id = python_find(python, object);
	return id != NO_OBJECT &&
	       !(__atomic_fetch_or(&python->marks[id], mark, __ATOMIC_RELAXED) & mark);
}

static void mark_constant(const struct python *python, target_addr constant, int depth)
{
	enum {
		MAX_DEPTH = 8
	};
	if (!mark(python, constant, MARK_CONSTANT) || depth == MAX_DEPTH ||
	    !python_is_a(python, constant, BASE_TUPLE))
		return;
	struct items items = contents_tuple(python, constant);
	for (uint64_t i = 0; i < items.count; i++)
		mark_constant(python, items_at(python, items, i), depth + 1);
}

static void mark_constants(const struct python *python, const struct instance *code)
{
	const struct python_layout *layout = &python->layout;
	const int offsets[] = {layout->code_constants, layout->code_names, layout->code_local_names,
			       layout->code_short_name};
	for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
		mark_constant(python, python_word(python, code, offsets[i]), 0);
}

static bool is_in_pool(const struct python *python, object_id id)
{
	return heap_reader_of(python->reading->heap, id) == python->reading->reader;
}

/* What an extension's objects point to in malloc's heap stays in the native census. */
static bool may_own(const struct python *python, object_id owner, object_id buffer)
{
	const struct python_type *type = python_type_at(python, python->links[owner]);
	return is_in_pool(python, buffer) || type->is_built_in || type->base == BASE_TYPE;
}

static object_id find_start(const struct python *python, target_addr pointer)
{
	object_id id = python_find(python, pointer);
	return id != NO_OBJECT && python_block(python, id).start == pointer ? id : NO_OBJECT;
}

static void add_claim(struct reference_sink *sink, target_addr slot G_GNUC_UNUSED,
		      target_addr pointer, enum reference_kind kind, enum role role)
{
	const struct claiming *claiming = (struct claiming *)sink;
	const struct python *python = claiming->python;
	if (kind == REFERENCE_ATTRIBUTES)
		mark(python, pointer, MARK_ATTRIBUTES);
	if ((kind != REFERENCE_BUFFER && kind != REFERENCE_UNKNOWN) || role == ROLE_NONE)
		return;
	/* In 3.11 and 3.12 values follow a prefix, and there may be none of them. */
	bool has_prefix = role == ROLE_VALUES && (python->layout.values == VALUES_BESIDE_DICT ||
						  python->layout.values == VALUES_TAGGED_AS_DICT);
	object_id buffer = role == ROLE_BUFFER ? find_start(python, pointer)
					       : python_find(python, pointer - has_prefix);
	if (buffer == NO_OBJECT || buffer == claiming->owner ||
	    (kind == REFERENCE_UNKNOWN &&
	     (python->roles[buffer] != ROLE_NONE || !may_own(python, claiming->owner, buffer))))
		return;
	struct claim claim = {buffer, claiming->owner, role};
	g_array_append_val(claiming->claims, claim);
}

static void find_claims(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	const struct assigning *assigning = context;
	const struct python *python = assigning->python;
	struct claiming claiming = {{add_claim}, python, 0, ARRAY_OF(struct claim)};
	assigning->claims[task] = claiming.claims;
	FOR_EACH_OBJECT_OF_TASK (id, python, task) {
		if (python->roles[id] != ROLE_OBJECT)
			continue;
		claiming.owner = id;
		references_visit(python, id, &claiming.sink);
		if (python_type_at(python, python->links[id])->base == BASE_CODE) {
			struct instance code = python_instance(python, id);
			mark_constants(python, &code);
		}
	}
}

/*
 * Gives the buffer its role. That may overrule "object", as an array of pointers can look like one.
 */
static bool grant(struct python *python, struct claim claim)
{
	enum role before = python->roles[claim.buffer];
	bool may_overrule =
		claim.role != ROLE_BUFFER && (before == ROLE_OBJECT || before == ROLE_FREED);
	if (python->roles[claim.owner] != ROLE_OBJECT || (before != ROLE_NONE && !may_overrule))
		return false;
	python->roles[claim.buffer] = claim.role;
	python->links[claim.buffer] = claim.owner;
	return true;
}

/* Buffers of unknown layout lead on to more: an OrderedDict's nodes, a greenlet's saved C stack. */
static void follow_buffer(struct python *python, struct claim first)
{
	const struct python_type *type = python_instance(python, first.owner).type;
	bool owns_any = type->base == BASE_GREENLET || type->base == BASE_DICT;
	g_autoptr(GArray) found = ARRAY_OF(struct claim);
	g_array_append_val(found, first);
	for (guint i = 0; i < found->len; i++) {
		struct range words =
			python_block(python, g_array_index(found, struct claim, i).buffer);
		for (; words.start + TARGET_WORD <= words.end; words.start += TARGET_WORD) {
			struct claim claim = {
				find_start(python,
					   load_u64(image_bytes(python->image, words.start))),
				first.owner, ROLE_BUFFER};
			if (claim.buffer != NO_OBJECT &&
			    (is_in_pool(python, claim.buffer) || (owns_any && i == 0)) &&
			    grant(python, claim))
				g_array_append_val(found, claim);
		}
	}
}

static void grant_all(struct python *python, GArray **claims, bool of_unknown_layout)
{
	for (size_t task = 0; task < python_task_count(python); task++) {
		FOR_EACH_IN (const struct claim, claim, claims[task])
			if ((claim->role == ROLE_BUFFER) == of_unknown_layout &&
			    grant(python, *claim) && of_unknown_layout)
				follow_buffer(python, *claim);
	}
}

/* A buffer's owner may have turned out to be a buffer itself. */
static void drop_orphans(struct python *python, GArray **claims)
{
	for (size_t task = 0; task < python_task_count(python); task++) {
		FOR_EACH_IN (const struct claim, claim, claims[task])
			if (role_is_buffer(python->roles[claim->buffer]) &&
			    python->roles[python->links[claim->buffer]] != ROLE_OBJECT)
				python->roles[claim->buffer] = ROLE_NONE;
	}
}

void roles_find_buffers(struct python *python)
{
	size_t tasks = python_task_count(python);
	g_autofree GArray **claims = g_new0(GArray *, tasks);
	pool_run(python->reading->pool, tasks, find_claims, &(struct assigning){python, claims});
	grant_all(python, claims, false);
	drop_orphans(python, claims);
	pools_mark_tables(python);
	grant_all(python, claims, true);
	for (size_t task = 0; task < tasks; task++)
		g_array_unref(claims[task]);
}

static void adopt_task(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct python *python = context;
	FOR_EACH_OBJECT_OF_TASK (id, python, task)
		if (python->roles[id] != ROLE_NONE)
			reading_adopt(python->reading, id);
}

void roles_adopt(struct python *python)
{
	pool_run(python->reading->pool, python_task_count(python), adopt_task, python);
}
