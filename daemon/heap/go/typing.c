/*
 * Gives objects their types, in a breadth-first walk from the roots on all workers. Each typed
 * pointer makes a claim on its target, which stands if it fits (fit.c). Of several claims the best
 * wins, whichever came first, and the object is then visited again.
 *
 * Targets lie anywhere, while visits go in address order. So the first claim on an object's start
 * is taken on trust, and checked when the object is visited, or when another claim disputes it.
 *
 * The targets of other pointers wait until no typed pointer is left to follow. Those that are still
 * without a type then get what they say of themselves, or a guess (guess.c), and the walk goes on.
 * Even in an object without a type, an interface can be told by its first word.
 */
#include "base/frontier.h"
#include "heap/go/internal.h"

enum {
	QUEUE = 64,
	/* These bound the time that goes into objects for which no one type is left. */
	MAX_FAILURES_IN_A_ROW = 8,
	MAX_GUESSING_ROUNDS = 256,
};

struct claim {
	target_addr pointer;
	uint32_t state;
	uint32_t length; /* of a string or a slice of bytes */
};

struct typing_worker {
	_Alignas(CACHE_LINE) struct pointer_sink sink; /* first, so that it leads to the worker */
	struct go_typing *typing;
	unsigned worker;
	target_addr last_slot; /* the sink's */
	size_t queued;
	struct claim claims[QUEUE];
};

struct go_typing {
	struct go *go;
	struct go_guesser *guesser;
	struct frontier *typed, *waiting;
	struct typing_worker *per_worker;
	unsigned rounds;
};

/* A pointer to a struct's first field, or to its first element, fits less of it. */
static bool is_better(const struct go *go, uint32_t state, uint32_t than)
{
	const struct go_type *a = go_shape_in(go, state).type, *b = go_shape_in(go, than).type;
	if (!a || !b)
		return a || !than;
	const struct go_type *text = go->types->string_data;
	int order = ORDER(state & GO_STATE_SURE, than & GO_STATE_SURE)
			    ?: ORDER(b == text, a == text)
			    ?: ORDER(a->is_part, b->is_part)
			    ?: ORDER(than & GO_STATE_ARRAY, state & GO_STATE_ARRAY)
			    ?: ORDER(b->is_shape, a->is_shape)
			    ?: ORDER(a->size, b->size)
			    ?: ORDER(a->wrappings, b->wrappings) ?: ORDER(a->name_hash, b->name_hash);
	return order > 0;
}

static uint32_t state_of(struct go_shape shape, bool is_sure)
{
	if (!shape.type || !shape.type->index)
		return GO_STATE_REACHED;
	return shape.type->index << GO_STATE_TYPE_SHIFT | (is_sure ? GO_STATE_SURE : 0) |
	       (shape.is_array ? GO_STATE_ARRAY : 0) | GO_STATE_REACHED;
}

static uint32_t load_state(const struct go *go, object_id id)
{
	return __atomic_load_n(go_state(go, id), __ATOMIC_ACQUIRE);
}

static bool replace_state(const struct go *go, object_id id, uint32_t *old, uint32_t state)
{
	return __atomic_compare_exchange_n(go_state(go, id), old, state, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

/* Returns the object's state, after checking any claim that was taken on trust. */
static inline uint32_t checked_state(struct typing_worker *local, const struct go_object *object,
				     object_id id)
{
	const struct go *go = local->typing->go;
	uint32_t state = load_state(go, id);
	while (state & GO_STATE_UNCHECKED) {
		bool fits = go_fit(go, object, object->address, go_shape_in(go, state));
		uint32_t checked = fits ? state & ~GO_STATE_UNCHECKED : 0;
		if (!replace_state(go, id, &state, checked))
			continue;
		if (!fits)
			frontier_push(local->typing->waiting, local->worker, id);
		return checked;
	}
	return state;
}

static void settle(struct typing_worker *local, const struct go_object *object, object_id id,
		   uint32_t state)
{
	const struct go *go = local->typing->go;
	uint32_t old;
	do {
		old = checked_state(local, object, id);
		if (!is_better(go, state, old))
			return;
	} while (!replace_state(go, id, &old, state));
	if (object->span->has_pointers)
		frontier_push(local->typing->typed, local->worker, id);
}

static void extend(const struct go *go, object_id id, uint64_t end)
{
	uint32_t *extent = (uint32_t *)go->extents.data + id;
	end = MIN(end, UINT32_MAX);
	for (uint32_t old = __atomic_load_n(extent, __ATOMIC_RELAXED);
	     old < end && !__atomic_compare_exchange_n(extent, &old, end, false, __ATOMIC_RELAXED,
						       __ATOMIC_RELAXED);)
		continue;
}

static void judge(struct typing_worker *local, const struct claim *claim)
{
	const struct go *go = local->typing->go;
	struct go_object object;
	object_id id =
		go_object_at(go, claim->pointer, &object) ? go_object_id(go, &object) : NO_OBJECT;
	if (id == NO_OBJECT)
		return;
	if (claim->length)
		extend(go, id, claim->pointer - object.address + claim->length);
	uint32_t old = checked_state(local, &object, id);
	struct go_shape shape = go_shape_in(go, claim->state);
	if (shape.type && is_better(go, claim->state, old) &&
	    go_fit(go, &object, claim->pointer, shape))
		settle(local, &object, id, claim->state);
	else if (!old)
		frontier_push(local->typing->waiting, local->worker, id);
}

/* In stages, so that the cache misses of all claims overlap. */
static void flush(struct typing_worker *local)
{
	const struct go *go = local->typing->go;
	const struct object_index index = go->reading->heap->index;
	object_id ids[QUEUE];
	size_t count = local->queued, trusted = 0;
	for (size_t i = 0; i < count; i++) {
		ids[i] = object_index_find(&index, local->claims[i].pointer);
		if (ids[i] < NO_OBJECT)
			PREFETCH(go_state(go, ids[i]));
	}
	for (size_t i = 0; i < count; i++) {
		const struct claim *claim = &local->claims[i];
		object_id id = ids[i];
		uint32_t old = 0;
		if (id >= NO_OBJECT || claim->state == GO_STATE_REACHED) {
			judge(local, claim);
			continue;
		}
		if (claim->length)
			extend(go, id, claim->length);
		if (replace_state(go, id, &old, claim->state | GO_STATE_UNCHECKED))
			ids[trusted++] = id;
		else if ((old & ~GO_STATE_UNCHECKED) != claim->state)
			judge(local, claim);
	}
	frontier_push_all(local->typing->typed, local->worker, ids, trusted);
	local->queued = 0;
}

static inline void queue(struct typing_worker *local, target_addr pointer, struct go_shape shape,
			 bool is_sure, uint64_t length)
{
	local->claims[local->queued] =
		(struct claim){pointer, state_of(shape, is_sure), MIN(length, UINT32_MAX)};
	heap_prefetch_find(local->typing->go->reading->heap, pointer);
	if (++local->queued == QUEUE)
		flush(local);
}

static void follow_values(struct typing_worker *local, const struct go_type *type,
			  target_addr address, uint64_t count, bool is_sure)
{
	const struct go *go = local->typing->go;
	const uint8_t *bytes = image_bytes(go->image, address);
	for (uint64_t start = 0; start < count * type->size; start += type->size) {
		for (const struct go_slot *slot = type->slots;
		     slot < type->slots + type->slot_count; slot++) {
			enum go_kind kind = slot->type->kind;
			if (kind == GO_ARRAY) {
				follow_values(local, slot->target, address + start + slot->offset,
					      slot->type->length, is_sure);
				continue;
			}
			const uint8_t *at = bytes + start + slot->offset;
			target_addr pointer = load_u64(at);
			if (!range_has(go->range, pointer))
				continue;
			struct go_shape shape =
				G_LIKELY(kind != GO_INTERFACE && kind != GO_DIRECTORY_POINTER)
					? go_slot_target(go, slot)
					: go_fit_target(go, slot, pointer,
							kind == GO_INTERFACE
								? load_u64(at - TARGET_WORD)
								: 0);
			bool is_bytes = (kind == GO_STRING || kind == GO_SLICE) && shape.type &&
					shape.type->kind == GO_UINT8;
			queue(local, pointer, shape, is_sure || kind == GO_INTERFACE,
			      is_bytes ? load_u64(at + TARGET_WORD) : 0);
		}
	}
}

/* The collector does not count an interface's first word as a pointer. */
static void follow_untyped(struct pointer_sink *sink, target_addr slot, target_addr pointer)
{
	struct typing_worker *local = (struct typing_worker *)sink;
	const struct go *go = local->typing->go;
	bool may_be_interface = slot - TARGET_WORD > local->last_slot;
	local->last_slot = slot;
	if (!range_has(go->range, pointer))
		return;
	target_addr type_word = may_be_interface ? go_word(go, slot - TARGET_WORD) : 0;
	queue(local, pointer, go_fit_target(go, NULL, pointer, type_word), true, 0);
}

static void visit_typed(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	const struct go_typing *typing = context;
	const struct go *go = typing->go;
	const struct heap *heap = go->reading->heap;
	struct typing_worker *local = &typing->per_worker[worker];
	for (size_t i = 0; i < count; i++) {
		if (i + PREFETCH_AHEAD < count) {
			PREFETCH(&heap->objects.packed[ids[i + PREFETCH_AHEAD]]);
			PREFETCH(go_state(go, ids[i + PREFETCH_AHEAD]));
			PREFETCH(heap_bytes(heap, ids[i + PREFETCH_AHEAD / 2]));
		}
		struct go_object object;
		if (!go_object_at(go, heap_address(heap, ids[i]), &object)) {
			/* Only a damaged pointer leads to the start of a stack. */
			__atomic_store_n(go_state(go, ids[i]), go->stack_state, __ATOMIC_RELEASE);
			continue;
		}
		uint32_t state = checked_state(local, &object, ids[i]);
		if (!state || !object.span->has_pointers)
			continue;
		struct go_shape shape = go_shape_in(go, state);
		if (shape.type && shape.type->size && !shape.type->lacks_slots) {
			follow_values(local, shape.type, object.data.start,
				      shape.is_array ? range_size(object.data) / shape.type->size
						     : 1,
				      state & GO_STATE_SURE);
		} else {
			local->last_slot = object.data.start - TARGET_WORD;
			go_pointers_visit(go, &object, &local->sink);
		}
	}
	flush(local);
	pool_count_objects(go->reading->pool, worker, count);
}

static void visit_waiting(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	const struct go_typing *typing = context;
	const struct go *go = typing->go;
	const struct go_span *span = NULL;
	unsigned failures = 0;
	for (size_t i = 0; i < count; i++) {
		struct go_object object;
		if (load_state(go, ids[i]) ||
		    !go_object_at(go, heap_address(go->reading->heap, ids[i]), &object))
			continue;
		if (!span || span->size != object.span->size)
			failures = 0;
		span = object.span;
		struct go_shape shape = go_fit_recognise(go, &object);
		bool is_sure = shape.type;
		if (!is_sure && span->has_pointers && failures < MAX_FAILURES_IN_A_ROW &&
		    typing->rounds < MAX_GUESSING_ROUNDS) {
			shape = go_guess(typing->guesser, &object);
			failures = shape.type ? 0 : failures + 1;
		}
		settle(&typing->per_worker[worker], &object, ids[i], state_of(shape, is_sure));
	}
}

static void follow_typed(struct go_typing *typing)
{
	flush(typing->per_worker);
	while (frontier_advance(typing->typed))
		frontier_visit(typing->typed, visit_typed, typing);
}

static void follow_all(struct go_typing *typing)
{
	follow_typed(typing);
	for (typing->rounds = 0; frontier_advance(typing->waiting); typing->rounds++) {
		frontier_visit(typing->waiting, visit_waiting, typing);
		follow_typed(typing);
	}
}

/* Drops the values that lead to no object and, of a weak holder, those that are not needed. */
static void claim_held(struct go_typing *typing, struct go_holder *holder)
{
	const struct go *go = typing->go;
	struct go_value *values = (struct go_value *)holder->values->data;
	guint kept = 0;
	for (guint i = 0; i < holder->values->len; i++) {
		struct go_object object;
		bool is_stack = !go_object_at(go, values[i].pointer, &object);
		object_id id = is_stack ? heap_find_start(go->reading->heap, values[i].pointer)
					: go_object_id(go, &object);
		if (id == NO_OBJECT || heap_reading_of(go->reading->heap, id) != go->reading ||
		    (holder->standing > GO_LOCAL && *go_state(go, id)))
			continue;
		values[kept++] = values[i];
		if (is_stack)
			*go_state(go, id) = go->stack_state;
		else
			queue(typing->per_worker, values[i].pointer,
			      go_fit_target(go, holder->slot, values[i].pointer,
					    values[i].type_word),
			      holder->standing != GO_UNMAPPED && !holder->is_unsure, 0);
	}
	g_array_set_size(holder->values, kept);
}

static void guess_held(struct go_typing *typing, const struct go_holder *holder)
{
	const struct go *go = typing->go;
	struct go_shape shape = {0};
	unsigned failures = 0;
	FOR_EACH_IN (const struct go_value, value, holder->values) {
		struct go_object object;
		if (!go_object_at(go, value->pointer, &object) || !object.span->has_pointers ||
		    failures == MAX_FAILURES_IN_A_ROW)
			continue;
		object_id id = go_object_id(go, &object);
		if (*go_state(go, id) || go_fit_recognise(go, &object).type)
			continue;
		if (!shape.type || !go_guess_is_plausible(go, &object, shape))
			shape = go_guess_held(typing->guesser, &object, holder);
		failures = shape.type ? 0 : failures + 1;
		if (shape.type)
			settle(typing->per_worker, &object, id, state_of(shape, false));
	}
}

static void walk_from(struct go_typing *typing, enum go_standing first, enum go_standing last)
{
	const GPtrArray *holders = typing->go->holders;
	FOR_EACH_POINTER (struct go_holder, holder, holders)
		if (holder->standing >= first && holder->standing <= last)
			claim_held(typing, holder);
	follow_typed(typing);
	FOR_EACH_POINTER (const struct go_holder, holder, holders)
		if (holder->standing >= first && holder->standing <= last)
			guess_held(typing, holder);
	follow_all(typing);
}

void go_typing_run(struct go *go)
{
	struct pool *pool = go->reading->pool;
	object_id count = go->reading->heap->count;
	big_array_zeroed(&go->states, count * sizeof(uint32_t));
	big_array_reserve(&go->extents, count * sizeof(uint32_t)); /* new, and so zero */
	struct go_type *stack = go_types_make_struct(go->types, "goroutine stack", 0, NULL, 0);
	go->stack_state =
		state_of((struct go_shape){go_types_complete(go->types, stack), false}, true);
	struct go_typing typing = {go,
				   go_guess_create(go),
				   frontier_create(pool),
				   frontier_create(pool),
				   pool_alloc_per_worker(pool, sizeof(struct typing_worker)),
				   0};
	for (unsigned i = 0; i < pool_workers(pool); i++) {
		typing.per_worker[i].sink.add = follow_untyped;
		typing.per_worker[i].typing = &typing;
		typing.per_worker[i].worker = i;
	}
	frontier_reset(typing.typed, count);
	frontier_reset(typing.waiting, count);
	walk_from(&typing, GO_GLOBAL, GO_LOCAL);
	walk_from(&typing, GO_UNMAPPED, GO_UNMAPPED);
	walk_from(&typing, GO_FINALIZER, GO_FINALIZER);
	g_aligned_free(typing.per_worker);
	frontier_destroy(typing.typed);
	frontier_destroy(typing.waiting);
	go_guess_destroy(typing.guesser);
}
