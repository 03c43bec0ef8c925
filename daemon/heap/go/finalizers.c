/*
 * The roots that the runtime keeps outside the heap: the finalizers, cleanups and weak pointers'
 * handles that each span lists as "specials" (runtime/mheap.go), and the queues of those that are
 * due to run (mfinal.go, mcleanup.go). A queue grows without end if one of them blocks.
 */
#include "heap/go/internal.h"

enum {
	MAX_SPECIALS = 1 << 20, /* in a span */
	/* Words after a special's common part. */
	SPECIAL_FUNCTION = 0,
	SPECIAL_OBJECT_TYPE = 3,
};

/* A queue's blocks, in words. An entry starts with a function. */
struct queue {
	const char *name;
	unsigned link, count, first, entry_size, capacity;
	unsigned pointers; /* how many of an entry's first words */
	unsigned type;     /* the word that has the second one's, or 0 */
};

static const struct queue finalizers = {"queued finalizers", 0, 2, 3, 5, 101, 2, 4};
static const struct queue cleanups = {"queued cleanups", 2, 3, 4, 1, 60, 1, 0};
static const struct queue cleanups_with_arguments = {"queued cleanups", 2, 3, 4, 3, 20, 3, 0};

static const struct queue *cleanup_queue(const struct go *go)
{
	return go->minor >= GO_WITH_CLEANUP_ARGUMENT ? &cleanups_with_arguments : &cleanups;
}

struct special {
	target_addr next;
	unsigned count;
	unsigned kind; /* as numbered before 1.25 */
	target_addr object, rest;
};

static struct special before_specials(const struct go *go, const struct go_span *span)
{
	return (struct special){.next = go_load(span->record, go->structs.span.specials)};
}

static bool next_special(const struct go *go, const struct go_span *span, struct special *special)
{
	const uint8_t *record = special->next ? GO_RECORD(go, special, special->next) : NULL;
	if (!record || special->count == MAX_SPECIALS)
		return false;
	*special = (struct special){go_load(record, go->structs.special.next), special->count + 1,
				    go_load(record, go->structs.special.kind) -
					    (go->minor >= GO_WITH_CLEANUP_QUEUE),
				    span->range.start + go_load(record, go->structs.special.offset),
				    special->next + go->structs.special.type->size};
	return true;
}

void go_finalizers_mark(const struct go *go, const struct go_span *span, uint64_t *slots)
{
	for (struct special special = before_specials(go, span);
	     next_special(go, span, &special);) {
		uint64_t slot = (special.object - span->range.start) / span->size;
		if (special.kind == GO_SPECIAL_FINALIZER && slot < span->count)
			slots[slot / 64] |= UINT64_C(1) << slot % 64;
	}
}

static uint64_t word_after(const struct go *go, target_addr address, unsigned words)
{
	return image_word(go->image, address + (uint64_t)words * TARGET_WORD);
}

static void add_specials(struct go *go)
{
	struct go_holder *finalized = go_roots_add_holder(go, GO_FINALIZER, "finalizers");
	struct go_holder *cleaning = go_roots_add_holder(go, GO_FINALIZER, "cleanups");
	struct go_holder *weak = go_roots_add_holder(go, GO_FINALIZER, "weak pointers");
	FOR_EACH_IN (const struct go_span, span, go->spans) {
		for (struct special special = before_specials(go, span);
		     !span->is_manual && next_special(go, span, &special);) {
			uint64_t first = word_after(go, special.rest, SPECIAL_FUNCTION);
			if (special.kind == GO_SPECIAL_FINALIZER) {
				go_roots_add(finalized, first, 0);
				go_roots_add(finalized, special.object,
					     word_after(go, special.rest, SPECIAL_OBJECT_TYPE));
			} else if (special.kind == GO_SPECIAL_WEAK_HANDLE &&
				   go->minor >= GO_WITH_WEAK_HANDLES) {
				go_roots_add(weak, first, 0);
			} else if (special.kind == GO_SPECIAL_CLEANUP &&
				   go->minor >= GO_WITH_CLEANUPS) {
				for (unsigned i = 0; i < cleanup_queue(go)->pointers; i++)
					go_roots_add(cleaning, word_after(go, special.rest, i), 0);
			}
		}
	}
}

struct queue_search {
	const struct queue *queue;
	struct go_holder *holder;
	GHashTable *seen;
};

static bool is_function_value(const struct go *go, target_addr value)
{
	struct go_function function;
	target_addr code = image_word(go->image, value);
	return go_module_function(go->modules, code, &function) && function.entry == code;
}

/* Any global that points among the runtime's records is tried. Only a queue has such entries. */
static void add_queue(struct go *go, target_addr address G_GNUC_UNUSED, uint64_t block,
		      void *context)
{
	const struct queue_search *search = context;
	const struct queue *queue = search->queue;
	for (; ranges_have(go->tables, block) &&
	       g_hash_table_add(search->seen, GSIZE_TO_POINTER(block));
	     block = word_after(go, block, queue->link)) {
		uint32_t count = word_after(go, block, queue->count);
		if (count > queue->capacity)
			return;
		for (unsigned i = 0; i < count; i++) {
			target_addr entry =
				block + (queue->first + i * queue->entry_size) * TARGET_WORD;
			target_addr function = word_after(go, entry, 0);
			/* An entry is cleared as it runs. */
			if (function && !is_function_value(go, function))
				return;
			for (unsigned k = 0; function && k < queue->pointers; k++)
				go_roots_add(search->holder, word_after(go, entry, k),
					     k == 1 && queue->type
						     ? word_after(go, entry, queue->type)
						     : 0);
		}
	}
}

static void find_queue(struct go *go, const struct queue *queue)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct go_holder *holder = go_roots_add_holder(go, GO_FINALIZER, "%s", queue->name);
	go_runtime_visit_globals(go, add_queue, &(struct queue_search){queue, holder, seen});
}

void go_finalizers_find_roots(struct go *go)
{
	add_specials(go);
	find_queue(go, &finalizers);
	if (go->minor >= GO_WITH_CLEANUP_QUEUE)
		find_queue(go, cleanup_queue(go));
}
