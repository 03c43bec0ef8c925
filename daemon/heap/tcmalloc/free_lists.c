/*
 * Lists the freed objects in each thread's cache, and in the batches on their way between threads.
 * Their spans count them as in use. Caches are found from pointers in the module's data, and from
 * their links to each other.
 */
#include <inttypes.h>

#include "heap/tcmalloc/internal.h"
#include "image/threads.h"

struct lists {
	struct tcmalloc *tcmalloc;
	uint64_t budget;   /* of objects, as a damaged list may run in a circle */
	GArray *caches;    /* the addresses of those found so far */
	GHashTable *seen;  /* the same */
	GArray *gone;      /* thread pointers */
	bool is_abandoned; /* the cache being read is such a thread's, so a flaw is no damage */
};

/* Takes objects until there are `length` of them or `tail` is taken. */
static void take_list(struct lists *lists, unsigned size_class, target_addr head, uint64_t length,
		      target_addr tail)
{
	struct tcmalloc *tcmalloc = lists->tcmalloc;
	for (target_addr object = head, last = 0; length--;) {
		struct span span;
		if (!lists->budget || !spans_find(tcmalloc, object, &span) ||
		    span.size_class != size_class) {
			if (!lists->is_abandoned)
				reading_note_damage(
					tcmalloc->reading, last ?: object, "a write after free",
					"a list of freed objects breaks off at %#" PRIx64,
					last ?: object);
			return;
		}
		lists->budget--;
		g_array_append_val(tcmalloc->cached, object);
		if (object == tail)
			return;
		last = object;
		object = image_word(tcmalloc->image, object);
	}
}

static void take_batches(struct lists *lists, unsigned size_class)
{
	struct central_list list;
	if (!image_read(lists->tcmalloc->image, central_list_at(lists->tcmalloc, size_class), &list,
			sizeof(list)))
		return;
	for (unsigned i = 0; i < MIN(list.batch_count, TRANSFER_SLOTS); i++)
		take_list(lists, size_class, list.batches[i].head, SPAN_MAX_OBJECTS,
			  list.batches[i].tail);
}

/* Each of a cache's lists repeats the size of its class. */
static const struct thread_list *view_cache(const struct tcmalloc *tcmalloc, target_addr cache)
{
	if (cache % TARGET_WORD || !image_captured(tcmalloc->image, cache, THREAD_CACHE_SIZE))
		return NULL;
	const struct thread_list *lists = (const void *)image_bytes(tcmalloc->image, cache);
	for (unsigned i = 1; i < tcmalloc->class_count; i++)
		if (lists[i].object_size != tcmalloc->class_sizes[i])
			return NULL;
	return lists;
}

/*
 * Remembers the cache that this word points to, if any. It returns false so that globals_search()
 * goes on. The cache of a thread that has ended is empty, and does no harm.
 */
static bool note_cache(struct tcmalloc *tcmalloc, target_addr pointer, void *context)
{
	struct lists *lists = context;
	target_addr cache = load_u64(image_bytes(tcmalloc->image, pointer));
	if (view_cache(tcmalloc, cache) && g_hash_table_add(lists->seen, GSIZE_TO_POINTER(cache)))
		g_array_append_val(lists->caches, cache);
	return false;
}

/* Among the fields after its lists, a cache has its thread's pthread_t. */
static bool is_abandoned(const struct lists *lists, struct range fields)
{
	for (target_addr at = fields.start; at < fields.end; at += TARGET_WORD) {
		uint64_t word = load_u64(image_bytes(lists->tcmalloc->image, at));
		for (guint i = 0; word && i < lists->gone->len; i++)
			if (word == g_array_index(lists->gone, target_addr, i))
				return true;
	}
	return false;
}

static void take_cache(struct lists *lists, target_addr cache)
{
	struct tcmalloc *tcmalloc = lists->tcmalloc;
	const struct thread_list *own = view_cache(tcmalloc, cache);
	struct range fields = {cache + tcmalloc->class_count * sizeof(*own),
			       cache + THREAD_CACHE_SIZE};
	lists->is_abandoned = is_abandoned(lists, fields);
	for (unsigned i = 1; i < tcmalloc->class_count; i++)
		take_list(lists, i, own[i].head, MIN(own[i].length, SPAN_MAX_OBJECTS), 0);
	lists->is_abandoned = false;
	ranges_add(tcmalloc->metadata, range_at(cache, THREAD_CACHE_SIZE));
	for (target_addr at = fields.start; at < fields.end; at += TARGET_WORD)
		note_cache(tcmalloc, at, lists);
}

void free_lists_read(struct tcmalloc *tcmalloc)
{
	g_autoptr(GArray) caches = ARRAY_OF(target_addr);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	uint64_t touched = image_sent_size(tcmalloc->image);
	g_autoptr(GArray) gone = threads_gone_pointers(tcmalloc->image);
	struct lists lists = {tcmalloc, touched / TARGET_WORD, caches, seen, gone, false};
	globals_search(tcmalloc, note_cache, &lists);
	if (!caches->len)
		notes_add(
			tcmalloc->reading->notes, NOTE_PARTIAL,
			"tcmalloc's thread caches were not found, so some freed objects may be counted");
	for (guint i = 0; i < caches->len; i++)
		take_cache(&lists, g_array_index(caches, target_addr, i));
	for (unsigned i = 1; i < tcmalloc->class_count; i++)
		take_batches(&lists, i);
	slab_cached_sort(tcmalloc->cached);
}
