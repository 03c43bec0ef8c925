/*
 * Types an object that no typed pointer leads to, as under a stripped program's variable, by
 * elimination. It must be of a type that the program allocates. A candidate stays if it fits the
 * object, and what its fields lead to fits as well, a few levels down. Only if one candidate is
 * left does the object get it. For what a variable holds, the types that are allocated in the
 * functions that use the variable are tried first.
 */
#include <string.h>

#include "heap/go/internal.h"
#include "heap/go/references.h"

enum {
	DEPTH = 5,
	BUDGET = 200, /* pointers that one check follows */
	ELEMENTS = 16,
	MAX_USES = 64,
};

struct go_guesser {
	const struct go *go;
	pthread_mutex_t lock;
	GArray *all;           /* struct go_shape; NULL until the first guess */
	GHashTable *by_layout; /* struct layout_class */
};

/* The candidates for objects of one size and mask. */
struct layout_class {
	uint64_t size, mask;
	GArray *shapes;
};

static guint hash_class(const void *key)
{
	const struct layout_class *class = key;
	return g_int64_hash(&class->mask) * 31 + class->size;
}

static gboolean is_same_class(const void *left, const void *right)
{
	const struct layout_class *a = left, *b = right;
	return a->size == b->size && a->mask == b->mask;
}

static void destroy_class(void *class)
{
	g_array_unref(((struct layout_class *)class)->shapes);
	g_free(class);
}

struct go_guesser *go_guess_create(const struct go *go)
{
	struct go_guesser *guesser = g_new(struct go_guesser, 1);
	*guesser = (struct go_guesser){
		go, PTHREAD_MUTEX_INITIALIZER, NULL,
		g_hash_table_new_full(hash_class, is_same_class, destroy_class, NULL)};
	return guesser;
}

void go_guess_destroy(struct go_guesser *guesser)
{
	g_clear_pointer(&guesser->all, g_array_unref);
	g_hash_table_unref(guesser->by_layout);
	g_free(guesser);
}

struct check {
	const struct go *go;
	unsigned budget;
	bool allows_first_fields; /* a pointer to an object's start may be one to its first field */
};

static bool check_object(struct check *check, const struct go_object *object, struct go_shape shape,
			 unsigned depth);

/* Whether the words beside a pointer agree with the room that there is from it on. */
static bool check_length(const struct go *go, const struct go_slot *slot, target_addr address,
			 uint64_t room, uint64_t size)
{
	uint64_t most = size ? room / size : UINT64_MAX;
	enum go_kind kind = slot->type->kind;
	if (kind == GO_STRING)
		return go_word(go, address + TARGET_WORD) <= most;
	if (kind == GO_SLICE)
		return go_word(go, address + TARGET_WORD) <=
			       go_word(go, address + 2 * TARGET_WORD) &&
		       go_word(go, address + 2 * TARGET_WORD) <= most;
	if (!room || (kind != GO_BUCKETS_POINTER && kind != GO_GROUPS_POINTER))
		return true;
	uint64_t count =
		kind == GO_GROUPS_POINTER
			? go_word(go, address + TARGET_WORD) + 1
			: UINT64_C(1)
				  << (*image_bytes(go->image, address - MAP_LOG_BEFORE_BUCKETS) %
				      64);
	/* A sixteenth more for overflow, and then up to a size class or a page. */
	return count <= most && most <= count + count / 3;
}

static bool check_slot(struct check *check, const struct go_slot *slot, target_addr address,
		       unsigned depth)
{
	const struct go *go = check->go;
	target_addr pointer = go_word(go, address);
	bool is_interface = slot->type->kind == GO_INTERFACE;
	target_addr type_word = is_interface ? go_word(go, address - TARGET_WORD) : 0;
	struct go_object object;
	if (is_interface)
		return type_word ? go_types_dynamic(go->types, type_word) ||
					   range_has(go->range, type_word)
				 : !pointer;
	struct go_shape shape = go_fit_target(go, slot, pointer, 0);
	if (!go_object_at(go, pointer, &object))
		return check_length(go, slot, address, 0, pointer ? 0 : 1);
	if (slot->type->kind == GO_FUNC || slot->type->kind == GO_CHAN) {
		const struct go_type *found = go_fit_recognise(go, &object).type;
		return found &&
		       g_str_has_prefix(found->name,
					slot->type->kind == GO_FUNC ? "closure " : "chan ");
	}
	if (!shape.type || !shape.type->size)
		return true;
	if (!check_length(go, slot, address, object.data.end - pointer, shape.type->size))
		return false;
	if (go_fit(go, &object, pointer, shape))
		return check_object(check, &object, shape, depth + 1);
	/* It may lead to a field or an element, though seldom to a string's bytes in a struct. */
	return (pointer > object.data.start || check->allows_first_fields) &&
	       slot->type->kind != GO_STRING &&
	       range_holds(object.data, pointer, shape.type->size) &&
	       (object.span->has_pointers || !shape.type->has_pointers);
}

static bool check_value(struct check *check, const struct go_type *type, target_addr address,
			uint64_t count, unsigned depth)
{
	for (count = MIN(count, ELEMENTS); count--; address += type->size) {
		for (uint32_t i = 0; i < type->slot_count && check->budget; i++) {
			const struct go_slot *slot = &type->slots[i];
			check->budget--;
			if (slot->type->kind == GO_ARRAY
				    ? !check_value(check, slot->target, address + slot->offset,
						   slot->type->length, depth)
				    : !check_slot(check, slot, address + slot->offset, depth))
				return false;
		}
	}
	return true;
}

static bool check_object(struct check *check, const struct go_object *object, struct go_shape shape,
			 unsigned depth)
{
	const struct go_type *type = shape.type, *header = go_pointers_header(check->go, object);
	if (header && type->descriptor && header != type && !header->is_shape && !type->is_shape)
		return false;
	if (depth >= DEPTH || !object->span->has_pointers)
		return true;
	/* Half is kept for the holder's other fields. */
	unsigned kept = depth ? check->budget / 2 : 0;
	check->budget -= kept;
	bool agrees =
		check_value(check, type, object->data.start,
			    shape.is_array ? range_size(object->data) / type->size : 1, depth);
	check->budget += kept;
	return agrees;
}

static bool is_plausible(const struct go *go, const struct go_object *object, struct go_shape shape,
			 bool allows_first_fields)
{
	return go_fit(go, object, object->data.start, shape) &&
	       check_object(&(struct check){go, BUDGET, allows_first_fields}, object, shape, 0);
}

bool go_guess_is_plausible(const struct go *go, const struct go_object *object,
			   struct go_shape shape)
{
	return is_plausible(go, object, shape, false);
}

static void add_candidate(const struct go *go, GArray *shapes, struct go_type *type, bool is_array)
{
	if (go_types_complete(go->types, type) && type->kind == GO_MAP && !is_array)
		type = go_types_complete(go->types, type->other);
	struct go_shape shape = {type, is_array};
	/* An unsafe.Pointer would fit wherever any other pointer does. */
	if (type && type->has_pointers && !type->is_common && type->kind != GO_UNSAFE_POINTER)
		g_array_append_val(shapes, shape);
}

static void add_allocation(const struct go *go, const struct go_module *module,
			   const struct go_allocation *allocation, GArray *shapes)
{
	add_candidate(go, shapes,
		      go_types_at(go->types, module->elf->range.start + allocation->descriptor),
		      allocation->is_array);
}

static int compare_shapes(const void *left, const void *right)
{
	const struct go_shape *a = left, *b = right;
	return ORDER(a->type->index, b->type->index) ?: ORDER(a->is_array, b->is_array);
}

static GArray *list_all(const struct go *go)
{
	GArray *shapes = ARRAY_OF(struct go_shape);
	FOR_EACH_IN (const struct go_module, module, go->modules) {
		FOR_EACH_IN (const struct go_allocation, each,
			     go_references_of(module)->allocations)
			add_allocation(go, module, each, shapes);
		/* Generic code gets its types from its caller, so no allocation names them. */
		for (size_t i = 0; i < go_types_linked_count(module); i++) {
			struct go_type *type = go_types_linked(go->types, module, i);
			if (type && type->kind == GO_MAP)
				add_candidate(go, shapes, type, false);
			else if (type &&
				 (type->kind == GO_SLICE ||
				  (type->kind == GO_POINTER && g_str_has_suffix(type->name, "]"))))
				add_candidate(go, shapes,
					      go_types_complete(go->types, type)->element,
					      type->kind == GO_SLICE);
		}
	}
	g_array_sort(shapes, compare_shapes);
	return shapes;
}

/* Whether they are the same, or one is generic code's stand-in for the other. */
static bool are_alike(struct go_shape a, struct go_shape b)
{
	if (a.type == b.type ||
	    (a.is_array == b.is_array && g_str_equal(a.type->name, b.type->name)))
		return true;
	size_t stem = strcspn(a.type->name, "[") + 1;
	return a.is_array == b.is_array && (a.type->is_shape || b.type->is_shape) &&
	       strncmp(a.type->name, b.type->name, stem) == 0;
}

/* Returns how many differ, counting to two. */
static unsigned eliminate(const struct go *go, const struct go_object *object, const GArray *shapes,
			  bool allows_first_fields, struct go_shape *left)
{
	*left = (struct go_shape){0};
	const struct go_shape *before = NULL;
	FOR_EACH_IN (const struct go_shape, shape, shapes) {
		bool is_repeated = before && compare_shapes(before, shape) == 0;
		before = shape;
		if (is_repeated || !is_plausible(go, object, *shape, allows_first_fields))
			continue;
		if (left->type && !are_alike(*left, *shape)) {
			*left = (struct go_shape){0};
			return 2;
		}
		/* An array with room for one element cannot be told from that element. */
		if (!left->type || left->type->is_shape || (left->is_array && !shape->is_array))
			*left = *shape;
	}
	return left->type != NULL;
}

struct go_shape go_guess(struct go_guesser *guesser, const struct go_object *object)
{
	struct go_shape shape = {0};
	if (!object->span->has_pointers)
		return shape;
	struct layout_class wanted = {object->span->size, go_pointers_mask(guesser->go, object),
				      NULL};
	pthread_mutex_lock(&guesser->lock);
	struct layout_class *class = g_hash_table_lookup(guesser->by_layout, &wanted);
	if (!class) {
		guesser->all = guesser->all ?: list_all(guesser->go);
		wanted.shapes = ARRAY_OF(struct go_shape);
		FOR_EACH_IN (const struct go_shape, each, guesser->all)
			if (go_fit_mask(object, wanted.mask, *each))
				g_array_append_val(wanted.shapes, *each);
		class = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(guesser->by_layout, class);
	}
	pthread_mutex_unlock(&guesser->lock);
	if (!eliminate(guesser->go, object, class->shapes, false, &shape))
		eliminate(guesser->go, object, class->shapes, true, &shape);
	return shape;
}

static void add_allocated_around(const struct go *go, target_addr code, GArray *shapes)
{
	struct go_function function;
	if (!go_module_function(go->modules, code, &function))
		return;
	const GArray *allocations = go_references_of(function.module)->allocations;
	const struct go_allocation *all = (struct go_allocation *)allocations->data;
	target_addr start = function.module->elf->range.start;
	for (size_t i = COUNT_LEADING(k, allocations->len, start + all[k].code < function.entry);
	     i < allocations->len && start + all[i].code < function.end; i++)
		add_allocation(go, function.module, &all[i], shapes);
}

struct go_shape go_guess_held(struct go_guesser *guesser, const struct go_object *object,
			      const struct go_holder *holder)
{
	const struct go *go = guesser->go;
	struct go_shape shape = {0};
	if (!object->span->has_pointers)
		return shape;
	g_autoptr(GArray) near = ARRAY_OF(struct go_shape);
	add_allocated_around(go, holder->code, near);
	FOR_EACH_IN (const struct go_module, module, go->modules) {
		if (!range_has(module->elf->range, holder->variable))
			continue;
		const GArray *uses = go_references_of(module)->uses;
		size_t first = go_references_search(module, holder->variable);
		size_t end = go_references_search(module, holder->variable + 1);
		for (size_t i = first; i < MIN(end, first + MAX_USES); i++)
			add_allocated_around(go,
					     module->elf->range.start +
						     g_array_index(uses, struct go_use, i).code,
					     near);
	}
	g_array_sort(near, compare_shapes);
	eliminate(go, object, near, false, &shape);
	return shape.type && !shape.type->is_shape ? shape : go_guess(guesser, object);
}
