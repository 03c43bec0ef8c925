/*
 * Keeps the interpreter's leftover words from holding objects. Its data is full of pointers that
 * are no references: slots past the count of a free list, caches that only borrow, the heads of the
 * collector's lists, the unused part of a running frame. Extensions have such words too. Where they
 * lie changes with each release, and debug information takes them for good pointers.
 *
 * So this reasons as the cycle collector does. If the references from other objects make up all of
 * an object's reference count, then no word outside the heap is a reference to it. Those words are
 * taken out of the roots. What remains of the interpreter's own words becomes weak roots, which
 * hold only what no variable of the program holds.
 */
#include <string.h>

#include "heap/python/internal.h"

enum {
	/* An object with more references is not worth counting for: all workers would meet there.
	 */
	MAX_COUNTED = 1 << 10,
	NO_THREAD = UINT32_MAX,
};

enum place {
	IN_STATE,            /* of the runtime, an interpreter or a thread; or in a frame */
	IN_INTERPRETER_DATA, /* the rest of the interpreter's variables */
	IN_OTHER_DATA,
};

struct word {
	target_addr slot, pointer;
	object_id target;
	enum place place;
	uint32_t thread;           /* or NO_THREAD */
	const struct frame *frame; /* or NULL */
};

struct search {
	struct reference_sink sink; /* first, so that it leads to the rest */
	struct python *python;
	GArray *words;
	struct word next; /* what is known of the words that are being added */
	struct address_table counted;
	int32_t *
		unexplained; /* by the index in that table: references that are still to be found */
};

static bool is_pythons(enum role role)
{
	return role >= ROLE_OBJECT && role != ROLE_BUFFER;
}

static void add_word(struct search *search, target_addr slot, target_addr pointer)
{
	struct word word = search->next;
	word.slot = slot;
	word.pointer = pointer;
	word.target = python_find(search->python, pointer);
	if (word.target != NO_OBJECT &&
	    (word.place == IN_STATE || is_pythons(search->python->roles[word.target])))
		g_array_append_val(search->words, word);
}

static void add_range(struct search *search, struct range range)
{
	const struct image *image = search->python->image;
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(range, image->pages, touched);
	FOR_EACH_IN (const struct range, part, touched)
		for (target_addr at = align_up(part->start, TARGET_WORD);
		     at + TARGET_WORD <= part->end; at += TARGET_WORD)
			add_word(search, at, load_u64(image_bytes(image, at)));
}

static void add_temporary(struct reference_sink *sink, target_addr slot, target_addr pointer,
			  enum reference_kind kind, enum role role G_GNUC_UNUSED)
{
	struct search *search = (struct search *)sink;
	if (kind == REFERENCE_UNKNOWN && python_find_object(search->python, pointer) != NO_OBJECT)
		add_word(search, slot, pointer);
}

static void add_state(struct search *search, target_addr state)
{
	object_id id = python_find(search->python, state);
	if (id != NO_OBJECT && search->python->roles[id] == ROLE_STATE)
		add_range(search, python_block(search->python, id));
}

/* Those of threads come first, so that their names are used. */
static void list_words(struct search *search)
{
	const struct python *python = search->python;
	search->sink.add = add_temporary;
	FOR_EACH_IN (const struct frame, frame, python->thread_frames) {
		search->next =
			(struct word){.place = IN_STATE, .thread = frame->owner, .frame = frame};
		frames_visit(python, frame, &search->sink);
	}
	for (guint i = 0; i < python->threads->len; i++) {
		target_addr state = g_array_index(python->threads, struct python_thread, i).state;
		search->next = (struct word){.place = IN_STATE, .thread = i};
		add_range(search, range_at(state, python->layout.thread_size));
	}
	search->next = (struct word){.place = IN_STATE, .thread = NO_THREAD};
	FOR_EACH_IN (const struct python_thread, thread, python->threads)
		add_state(search, thread->state);
	FOR_EACH_IN (const target_addr, interpreter, python->interpreters)
		add_state(search, *interpreter);
	add_range(search, python->runtime);
	FOR_EACH_POINTER (const struct module, module, python->image->modules) {
		/* A program that has the interpreter linked in keeps the names of its variables. */
		bool is_interpreter =
			module == python->module && strstr(module_name(module), "python");
		search->next.place = is_interpreter ? IN_INTERPRETER_DATA : IN_OTHER_DATA;
		struct range runtime = range_common(module->range, python->runtime);
		add_range(search, range_size(runtime)
					  ? (struct range){module->range.start, runtime.start}
					  : module->range);
		if (range_size(runtime))
			add_range(search, (struct range){runtime.end, module->range.end});
	}
}

static void count_reference(struct reference_sink *sink, target_addr slot G_GNUC_UNUSED,
			    target_addr pointer, enum reference_kind kind,
			    enum role role G_GNUC_UNUSED)
{
	const struct search *search = (struct search *)sink;
	if (kind != REFERENCE_OWNED && kind != REFERENCE_ATTRIBUTES)
		return;
	const struct address_slot *found = address_table_find(&search->counted, pointer);
	if (found->address)
		__atomic_fetch_sub(&search->unexplained[found->index], 1, __ATOMIC_RELAXED);
}

static void count_task(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct search *search = context;
	const struct python *python = search->python;
	FOR_EACH_OBJECT_OF_TASK (id, python, task)
		references_visit(python, id, &search->sink);
}

static bool is_exactly_object(const struct python *python, const struct word *word)
{
	return python->roles[word->target] == ROLE_OBJECT &&
	       python_instance(python, word->target).address == word->pointer;
}

static void count_references(struct search *search)
{
	const struct python *python = search->python;
	search->counted = address_table_create(search->words->len);
	search->unexplained = g_new(int32_t, search->words->len);
	for (guint i = 0; i < search->words->len; i++) {
		const struct word *word = &g_array_index(search->words, struct word, i);
		if (!is_exactly_object(python, word))
			continue;
		uint64_t count = python_refcount(python, image_bytes(python->image, word->pointer));
		if (count > MAX_COUNTED)
			continue;
		*address_table_find(&search->counted, word->pointer) =
			(struct address_slot){word->pointer, i};
		search->unexplained[i] = (int32_t)count;
	}
	search->sink.add = count_reference;
	pool_run(python->reading->pool, python_task_count(python), count_task, search);
}

static bool is_leftover(const struct search *search, const struct word *word)
{
	const struct python *python = search->python;
	enum role role = python->roles[word->target];
	/* A pool's header lies just past a block of the pool before it. */
	if (word->place != IN_OTHER_DATA && word->pointer % TARGET_PAGE == 0 &&
	    word->pointer >= python_block(python, word->target).end)
		return true;
	if (role != ROLE_OBJECT)
		return role_is_buffer(role) && role != ROLE_BUFFER; /* only its owner holds it */
	/* The interpreter points into objects only to link them; C code may keep a string so. */
	if (!is_exactly_object(python, word))
		return word->place == IN_STATE;
	/* Less than none would mean that some were counted wrongly. */
	const struct address_slot *found = address_table_find(&search->counted, word->pointer);
	return found->address && search->unexplained[found->index] == 0;
}

void leftovers_hide(struct python *python)
{
	g_autoptr(GArray) words = ARRAY_OF(struct word);
	struct search search = {.python = python, .words = words};
	list_words(&search);
	count_references(&search);
	python->state_roots = ARRAY_OF(struct word);
	reading_hide_roots(python->reading, 0, python->runtime);
	FOR_EACH_IN (const struct word, word, words) {
		bool is_real = !is_leftover(&search, word);
		if (word->place == IN_OTHER_DATA && is_real)
			continue;
		if (word->place != IN_STATE)
			reading_hide_roots(python->reading, 0, range_at(word->slot, TARGET_WORD));
		if (is_real) {
			internals_mark_from(python, word->target);
			g_array_append_val(python->state_roots, *word);
		}
	}
	g_free(search.counted.slots);
	g_free(search.unexplained);
}

void leftovers_visit_roots(const struct python *python, struct root_sink *sink)
{
	g_autoptr(GString) name = g_string_new(NULL);
	const struct heap *heap = python->reading->heap;
	for (object_id id = 0; id < heap->count; id++)
		if (python->roles[id] == ROLE_ALLOCATOR)
			sink->add(sink, "the interpreter", heap_address(heap, id));
	FOR_EACH_IN (const struct word, word, python->state_roots) {
		target_addr start = heap_address(heap, word->target);
		if (word->thread == NO_THREAD) {
			sink->add_weak(sink, "the interpreter", start);
			continue;
		}
		g_string_printf(
			name, "thread %s: ",
			g_array_index(python->threads, struct python_thread, word->thread).name);
		if (word->frame)
			frames_append_name(python, word->frame, word->slot, name);
		bool is_context = !word->frame && python_is_a(python, word->pointer, BASE_CONTEXT);
		if (!word->frame)
			g_string_append(name, is_context ? "context" : "state");
		(is_context ? sink->add : sink->add_weak)(sink, name->str, start);
	}
}
