/*
 * Marks what the roots reach. Each worker goes depth first from a stack of its own, through a short
 * queue that lets cache misses overlap, and gives half of the stack to any worker that waits.
 * Marking takes no lock: two workers that meet at a closure only repeat each other's work.
 */
#include <string.h>

#include "heap/ghc/internal.h"

enum {
	QUEUE_SIZE = 16,
	CLOSURES_PER_TURN = 8192,
	RECENT_COUNT = 4096,
	MAX_WEAK_ROUNDS = 64,
};

struct addresses {
	target_addr *at;
	size_t count, capacity;
};

struct trace_worker {
	_Alignas(CACHE_LINE) struct pointer_sink sink; /* first, to cast to the worker */
	struct trace *trace;
	struct ghc *ghc;
	struct addresses stack;
	uint64_t bytes; /* of the closures that it has marked */
	struct addresses weaks, cafs, foreign;
	/* Some of what it has met outside the heap, so that it need not look again. */
	target_addr recent_statics[RECENT_COUNT], recent_foreign[RECENT_COUNT];
};

struct trace {
	struct ghc *ghc;
	struct pool *pool;
	struct trace_worker *per_worker;
	const GArray *foreign; /* ranges: the other readers' heaps */
	struct range foreign_span;

	pthread_cond_t changed; /* this and the rest are under the reader's lock */
	struct addresses shared;
	unsigned working, waiting;
};

static inline void append(struct addresses *list, target_addr address)
{
	if (G_UNLIKELY(list->count == list->capacity)) {
		list->capacity = MAX(2 * list->capacity, 256);
		list->at = g_renew(target_addr, list->at, list->capacity);
	}
	list->at[list->count++] = address;
}

/* A direct-mapped cache: false if the address was seen recently. */
static inline bool is_new(target_addr recent[RECENT_COUNT], target_addr address)
{
	target_addr *entry = &recent[address / TARGET_WORD % RECENT_COUNT];
	bool was_there = *entry == address;
	*entry = address;
	return !was_there;
}

static inline void push(struct trace_worker *local, uint64_t pointer)
{
	target_addr address = ghc_untag(pointer);
	if (range_has(local->ghc->span, address) || is_new(local->recent_statics, address))
		append(&local->stack, address);
}

static void push_from_sink(struct pointer_sink *sink, target_addr slot G_GNUC_UNUSED,
			   target_addr pointer)
{
	push((struct trace_worker *)sink, pointer);
}

/* Any word that is no Haskell pointer may be the address of something that malloc returned. */
static inline void find_foreign(struct trace_worker *local, const uint8_t *bytes,
				const uint8_t *end)
{
	const struct trace *trace = local->trace;
	for (; bytes < end; bytes += TARGET_WORD) {
		uint64_t word = load_u64(bytes);
		if (range_has(trace->foreign_span, word) && ranges_have(trace->foreign, word) &&
		    is_new(local->recent_foreign, word))
			append(&local->foreign, word);
	}
}

/* Only in pages that were touched, as a huge array may have few. */
static void find_foreign_in(struct trace_worker *local, struct range range)
{
	const struct image *image = local->ghc->image;
	for (size_t i = ranges_search(image->pages, range.start);
	     i < image->pages->len && ranges_at(image->pages, i).start < range.end; i++) {
		struct range part = range_common(ranges_at(image->pages, i), range);
		const uint8_t *bytes = image_bytes(image, part.start);
		find_foreign(local, bytes, bytes + range_size(part));
	}
}

static bool scan_static(struct trace_worker *local, target_addr address)
{
	const struct info *info = address ? closure_info(local->ghc, address) : NULL;
	if (!info)
		return false;
	if (info->srt)
		push(local, info->srt);
	if (info->type == TYPE_THUNK_STATIC || info->type == TYPE_CONSTR_NOCAF)
		return true;
	if (info->type == TYPE_IND_STATIC)
		append(&local->cafs, address);
	else if (info->type > TYPE_CONSTR_0_2 && info->type != TYPE_FUN_STATIC)
		return false;
	const uint8_t *bytes = image_view(local->ghc->image, address,
					  PAYLOAD + (uint64_t)info->pointers * TARGET_WORD);
	for (uint64_t i = 0; bytes && i < info->pointers; i++)
		push(local, load_u64(bytes + PAYLOAD + i * TARGET_WORD));
	return bytes;
}

static void visit_static(struct trace_worker *local, target_addr address)
{
	struct ghc *ghc = local->ghc;
	pthread_mutex_lock(&ghc->lock);
	bool is_first = g_hash_table_add(ghc->statics, GSIZE_TO_POINTER(address));
	pthread_mutex_unlock(&ghc->lock);
	if (is_first && !scan_static(local, address))
		ghc_flaw(ghc, address);
}

static inline void flag_megablock(struct ghc *ghc, target_addr address, enum megablock_flags flag)
{
	uint8_t *flags = ghc_megablock_of(ghc, address);
	if (G_UNLIKELY(!(__atomic_load_n(flags, __ATOMIC_RELAXED) & flag)))
		__atomic_fetch_or(flags, flag, __ATOMIC_RELAXED);
}

static inline void set_mark(struct trace_worker *local, target_addr address, uint64_t size,
			    uint8_t mark)
{
	struct ghc *ghc = local->ghc;
	__atomic_store_n(ghc_mark_of(ghc, address), mark | ghc_mark_parity(address),
			 __ATOMIC_RELAXED);
	flag_megablock(ghc, address, MEGABLOCK_HAS_MARKS);
	local->bytes += size;
	if (G_UNLIKELY(address % MEGABLOCK_SIZE + size > MEGABLOCK_SIZE)) {
		pthread_mutex_lock(&ghc->lock);
		ranges_add(ghc->crossing, range_at(address, size));
		pthread_mutex_unlock(&ghc->lock);
	}
}

static inline void mark(struct trace_worker *local, target_addr address, uint64_t size)
{
	set_mark(local, address, size, MIN(size / TARGET_WORD, MARK_LARGE));
}

/* A region lives and dies as a whole, and points at nothing outside itself that could die. */
static bool visit_compact(struct trace_worker *local, target_addr address)
{
	struct range block = blocks_compact_at(local->ghc, address);
	if (!range_size(block) || ghc_is_marked(local->ghc, block.start))
		return range_size(block);
	mark(local, block.start, range_size(block));
	const uint8_t *bytes = image_bytes(local->ghc->image, block.start);
	push(local, load_u64(bytes + COMPACT_BLOCK_OWNER));
	if (load_u64(bytes + COMPACT_BLOCK_NEXT))
		push(local, load_u64(bytes + COMPACT_BLOCK_NEXT));
	return true;
}

/*
 * The slow path: indirections, and closures that are large or are not just pointers and then data.
 */
static bool visit_irregular(struct trace_worker *local, target_addr address,
			    const struct info *info)
{
	struct ghc *ghc = local->ghc;
	target_addr target = closure_resolve(ghc, address);
	if (target != address) {
		flag_megablock(ghc, address, MEGABLOCK_HAS_INDIRECTIONS);
		push(local, target);
		return true;
	}
	uint64_t size = closure_size(ghc, address, info);
	/* Closures that overlap could make the work grow with the square of the heap. */
	if (!size || local->bytes > range_size(ghc->span))
		return false;
	mark(local, address, size);
	if (info->type == TYPE_WEAK)
		append(&local->weaks, address);
	else if (info->type == TYPE_STACK)
		find_foreign_in(
			local,
			range_common(range_at(address, size),
				     (struct range){
					     ghc_untag(image_word(ghc->image, address + STACK_TOP)),
					     TARGET_ADDRESS_END}));
	else if (info->type == TYPE_ARR_WORDS ||
		 (info->type >= TYPE_AP && info->type <= TYPE_AP_STACK) ||
		 info->type == TYPE_CONTINUATION)
		find_foreign_in(local, range_at(address, size));
	return closure_pointers(ghc, address, info, &local->sink);
}

/* The next collection will put a static closure in its place. */
static inline bool is_small_box(const struct info *info, const uint8_t *bytes)
{
	int64_t value = (int64_t)load_u64(bytes + PAYLOAD);
	return info->is_box && value >= info->least_static && value <= GREATEST_STATIC_VALUE;
}

static inline bool visit_in_heap(struct trace_worker *local, target_addr address)
{
	const struct ghc *ghc = local->ghc;
	const uint8_t *bytes = ghc_heap_bytes(ghc, address, LEAST_CLOSURE_SIZE);
	if (G_UNLIKELY(!bytes || address % MEGABLOCK_SIZE < FIRST_BLOCK))
		return false;
	/* A megablock is captured as a whole, and lies in one piece. */
	const uint8_t *descriptor = bytes - (address - blocks_descriptor(address));
	if (G_UNLIKELY(load_u32(descriptor + DESCRIPTOR_FLAGS) & BLOCK_COMPACT))
		return visit_compact(local, address);
	const struct info *info = info_find(ghc, load_u64(bytes));
	if (G_UNLIKELY(!info))
		return false;
	if (G_UNLIKELY(!info->first_field || info->size > BLOCK_SIZE || info->type == TYPE_IND ||
		       info->type == TYPE_BLACKHOLE))
		return visit_irregular(local, address, info);
	if (G_UNLIKELY(!ghc_heap_bytes(ghc, address, info->size)))
		return false;
	set_mark(local, address, info->size,
		 is_small_box(info, bytes) ? MARK_UNCOUNTED
					   : MIN(info->size / TARGET_WORD, MARK_LARGE));
	const uint8_t *fields = bytes + info->first_field;
	for (size_t i = info->pointers; i--;)
		push(local, load_u64(fields + i * TARGET_WORD));
	if (info->srt)
		push(local, info->srt);
	if (!info->holds_address)
		find_foreign(local, fields + (size_t)info->pointers * TARGET_WORD,
			     bytes + info->size);
	return true;
}

static inline void visit(struct trace_worker *local, target_addr address)
{
	if (G_UNLIKELY(!range_has(local->ghc->span, address)))
		visit_static(local, address);
	else if (!ghc_is_marked(local->ghc, address) && G_UNLIKELY(!visit_in_heap(local, address)))
		ghc_flaw(local->ghc, address);
}

static void take_turn(struct trace_worker *local)
{
	const struct ghc *ghc = local->ghc;
	target_addr queue[QUEUE_SIZE];
	size_t entered = 0;
	for (size_t left = 0;; left++) {
		while (entered - left < QUEUE_SIZE && entered < CLOSURES_PER_TURN &&
		       local->stack.count) {
			target_addr address = local->stack.at[--local->stack.count];
			queue[entered++ % QUEUE_SIZE] = address;
			if (ghc->whole && range_has(ghc->span, address)) {
				PREFETCH(ghc->whole + (address - ghc->span.start));
				PREFETCH(ghc_mark_of(ghc, address));
			}
		}
		if (left == entered)
			return;
		visit(local, queue[left % QUEUE_SIZE]);
	}
}

/* Moves the bottom half of a stack, whose older entries tend to lead to the most work. */
static void move_half(struct addresses *from, struct addresses *to)
{
	size_t moved = (from->count + 1) / 2;
	for (size_t i = 0; i < moved; i++)
		append(to, from->at[i]);
	from->count -= moved;
	memmove(from->at, from->at + moved, from->count * sizeof(*from->at));
}

static void share(struct trace_worker *local)
{
	struct trace *trace = local->trace;
	if (local->stack.count <= QUEUE_SIZE || !__atomic_load_n(&trace->waiting, __ATOMIC_RELAXED))
		return;
	pthread_mutex_lock(&trace->ghc->lock);
	if (!trace->shared.count)
		move_half(&local->stack, &trace->shared);
	pthread_cond_broadcast(&trace->changed);
	pthread_mutex_unlock(&trace->ghc->lock);
}

static void work(void *context, unsigned worker, size_t task G_GNUC_UNUSED)
{
	struct trace *trace = context;
	struct trace_worker *local = &trace->per_worker[worker];
	pthread_mutex_t *lock = &trace->ghc->lock;
	pthread_mutex_lock(lock);
	while (trace->shared.count || trace->working) {
		if (!trace->shared.count) {
			__atomic_fetch_add(&trace->waiting, 1, __ATOMIC_RELAXED);
			pthread_cond_wait(&trace->changed, lock);
			__atomic_fetch_sub(&trace->waiting, 1, __ATOMIC_RELAXED);
			continue;
		}
		move_half(&trace->shared, &local->stack);
		trace->working++;
		pthread_mutex_unlock(lock);
		for (; local->stack.count; share(local))
			take_turn(local);
		pthread_mutex_lock(lock);
		trace->working--;
	}
	pthread_cond_broadcast(&trace->changed);
	pthread_mutex_unlock(lock);
}

void trace_run(struct trace *trace)
{
	/* Most roots lead to little, which is not worth waking anyone for. */
	struct trace_worker *first = trace->per_worker;
	take_turn(first);
	if (!first->stack.count)
		return;
	while (first->stack.count)
		move_half(&first->stack, &trace->shared);
	pool_run(trace->pool, pool_workers(trace->pool), work, trace);
}

static void keep_root(struct ghc *ghc, const char *name, target_addr pointer)
{
	struct ghc_root root = {name, pointer};
	g_array_append_val(ghc->roots, root);
}

void trace_add_root(struct trace *trace, const char *name, uint64_t pointer)
{
	if (range_has(trace->ghc->span, pointer))
		keep_root(trace->ghc, name, pointer);
	push(trace->per_worker, pointer);
}

/* Moves one list of every worker, given by its offset in trace_worker, to the end of `all`. */
static void gather(struct trace *trace, size_t list_offset, GArray *all)
{
	for (unsigned i = 0; i < pool_workers(trace->pool); i++) {
		struct addresses *list = (void *)((char *)&trace->per_worker[i] + list_offset);
		g_array_append_vals(all, list->at, list->count);
		list->count = 0;
	}
}

bool trace_has_reached(const struct ghc *ghc, uint64_t pointer)
{
	target_addr address = closure_resolve(ghc, pointer);
	return !range_has(ghc->span, address) || ghc_is_marked(ghc, address) ||
	       ghc_is_marked(ghc, blocks_compact_at(ghc, address).start ?: address);
}

/* Leaves those in the list whose keys are not known to live. */
static void follow_live_weaks(struct trace *trace, GArray *weaks, bool all_live)
{
	guint kept = 0;
	for (guint i = 0; i < weaks->len; i++) {
		target_addr weak = g_array_index(weaks, target_addr, i);
		const uint8_t *bytes = image_bytes(trace->ghc->image, weak);
		if (!all_live && !trace_has_reached(trace->ghc, load_u64(bytes + WEAK_KEY))) {
			g_array_index(weaks, target_addr, kept++) = weak;
			continue;
		}
		push(trace->per_worker, load_u64(bytes + WEAK_VALUE));
		push(trace->per_worker, load_u64(bytes + WEAK_FINALIZER));
		trace_run(trace);
	}
	g_array_set_size(weaks, kept);
}

/* A value lives while its key does. The finalizer of a dead key is still to be run. */
static void follow_weaks(struct trace *trace)
{
	g_autoptr(GArray) weaks = ARRAY_OF(target_addr);
	for (unsigned round = 0, before = 1; weaks->len < before; round++) {
		gather(trace, offsetof(struct trace_worker, weaks), weaks);
		before = weaks->len;
		follow_live_weaks(trace, weaks, round >= MAX_WEAK_ROUNDS);
	}
	for (guint i = 0; i < weaks->len; i++)
		push(trace->per_worker,
		     image_word(trace->ghc->image,
				g_array_index(weaks, target_addr, i) + WEAK_FINALIZER));
	trace_run(trace);
}

/* In order, so that the result does not depend on the workers. */
static void keep_found_roots(struct trace *trace, size_t list_offset, const char *name)
{
	g_autoptr(GArray) found = ARRAY_OF(target_addr);
	gather(trace, list_offset, found);
	g_array_sort(found, ranges_compare_addresses);
	const target_addr *at = (target_addr *)found->data;
	for (guint i = 0; i < found->len; i++)
		if (!i || at[i] != at[i - 1])
			keep_root(trace->ghc, name, at[i]);
}

void trace_finish(struct trace *trace)
{
	trace_run(trace);
	follow_weaks(trace);
	keep_found_roots(trace, offsetof(struct trace_worker, cafs), NULL);
	keep_found_roots(trace, offsetof(struct trace_worker, foreign),
			 "unboxed words in Haskell closures");
}

struct trace *trace_create(struct ghc *ghc)
{
	struct trace *trace = g_new0(struct trace, 1);
	trace->ghc = ghc;
	trace->pool = ghc->reading->pool;
	const GArray *foreign = trace->foreign = ghc->reading->heap->claimed;
	if (foreign->len)
		trace->foreign_span = (struct range){ranges_at(foreign, 0).start,
						     ranges_at(foreign, foreign->len - 1).end};
	pthread_cond_init(&trace->changed, NULL);
	trace->per_worker = pool_alloc_per_worker(trace->pool, sizeof(struct trace_worker));
	for (unsigned i = 0; i < pool_workers(trace->pool); i++) {
		struct trace_worker *local = &trace->per_worker[i];
		local->sink.add = push_from_sink;
		local->trace = trace;
		local->ghc = ghc;
		/* No address, not even a null pointer, has been met. */
		memset(local->recent_statics, 0xff, sizeof(local->recent_statics));
	}
	return trace;
}

void trace_destroy(struct trace *trace)
{
	for (unsigned i = 0; i < pool_workers(trace->pool); i++) {
		struct trace_worker *local = &trace->per_worker[i];
		g_free(local->stack.at);
		g_free(local->weaks.at);
		g_free(local->cafs.at);
		g_free(local->foreign.at);
	}
	g_aligned_free(trace->per_worker);
	g_free(trace->shared.at);
	pthread_cond_destroy(&trace->changed);
	g_free(trace);
}

void trace_add_weaks(struct ghc *ghc, struct trace *trace, target_addr list)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (target_addr weak = list; weak; weak = image_word(ghc->image, weak + WEAK_LINK)) {
		if (!range_has(ghc->span, weak) ||
		    !g_hash_table_add(seen, GSIZE_TO_POINTER(weak))) {
			ghc_flaw(ghc, weak);
			return;
		}
		/* One that was finalized by hand stays in the list, as a constructor. */
		if (closure_is(ghc, weak, TYPE_WEAK))
			trace_add_root(trace, "weak pointers", weak);
	}
}
