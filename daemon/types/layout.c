#include "types/layout.h"

#include <string.h>

#include "types/hints/apply.h"
#include "types/rules/rules.h"

enum {
	/* Nested enums and unions multiply. Past this a layout stays incomplete. */
	MAX_STEPS = 100000
};

struct builder {
	struct catalog *catalog;
	struct layout *layout;
	GString *path;
	GArray *overrides; /* struct hint_override, of the structs that we are in */
	unsigned steps, hints_used;
};

/* Where the descent is within the outermost type, and the list that gets the slots found there. */
struct place {
	GArray *slots;
	uint64_t offset;
	const struct hint *path; /* the steps of hints that have matched so far */
	unsigned depth;
	/* `is_loose` is as in struct slot. With `is_last`, an array here may be flexible. */
	bool is_loose, is_last, is_in_union;
};

static void flatten(struct builder *builder, struct type *type, struct place place);

/* Whether propagation can skip the slot, because it holds no pointer of a known type. */
static bool is_quiet(const struct slot *slot)
{
	return slot->kind >= SLOT_OPAQUE || (slot->kind == SLOT_ARRAY && !slot->inner.count);
}

static int compare_quiet(const void *a, const void *b)
{
	return is_quiet(a) - is_quiet(b);
}

/* Copies the list into the catalog, with the slots that propagation needs first. */
static struct slots keep_slots(struct builder *builder, GArray *list)
{
	g_array_sort(list, compare_quiet);
	struct slots slots = {
		catalog_copy(builder->catalog, list->data, list->len * sizeof(struct slot)), 0,
		list->len};
	while (slots.count < slots.total && !is_quiet(&slots.at[slots.count]))
		slots.count++;
	return slots;
}

/* Flattens into a list of its own, as for an array's element or one case of a choice. */
static struct slots flatten_apart(struct builder *builder, struct type *type, struct place place)
{
	g_autoptr(GArray) list = place.slots = ARRAY_OF(struct slot);
	flatten(builder, type, place);
	return keep_slots(builder, list);
}

static void add(struct builder *builder, struct place place, struct slot slot)
{
	slot.offset = place.offset;
	slot.is_loose |= place.is_loose;
	slot.path = g_string_chunk_insert_const(builder->catalog->texts, builder->path->str);
	g_array_append_val(place.slots, slot);
}

/* The shape that a pointer of this type claims for its target. */
static const struct shape *target_shape(struct builder *builder, const struct type *pointer,
					const struct hint *path)
{
	static const struct lead plain = {.form = SHAPE_POINTEE};
	const struct lead *lead = pointer->lead ?: &plain;
	struct type *target = pointer->target;
	struct shape shape = {.form = lead->form,
			      .offset = lead->header,
			      .type = target,
			      .key = lead->key,
			      .path = target->kind == TYPE_SCALAR ? NULL : path,
			      .may_be_sentinel = lead->may_be_sentinel};
	if (shape.form == SHAPE_POINTEE && !type_is_record(target))
		shape.form = SHAPE_ARRAY;
	/* An array of pointers or an anonymous struct is named after the field that holds it. */
	if ((target->kind == TYPE_POINTER || !target->name) && builder->layout->owner &&
	    strlen(builder->layout->owner) < TARGET_PAGE / 8)
		shape.owner = catalog_text(builder->catalog, "%s%s%s", builder->layout->owner,
					   builder->path->str, type_is_record(target) ? "" : "[]");
	return shape_intern(builder->catalog, shape);
}

static void flatten_pointer(struct builder *builder, struct type *type, struct place place)
{
	struct type *hinted = hints_for_typedef(builder->catalog, type);
	type = hinted ?: type;
	if (!type->lead)
		type = rules_pointer_to(builder->catalog, type->target) ?: type;
	const struct type *target = type->target;
	struct slot slot = {.kind = SLOT_OPAQUE, .size = TARGET_WORD, .lead = type->lead};
	if (type->lead && type->lead->words)
		slot.size *= type->lead->words;
	if (target->kind == TYPE_FUNCTION)
		slot.kind = SLOT_CODE;
	else if ((target->size || target->is_declaration) && !rules_is_internal(target))
		slot.shape = target_shape(builder, type, place.path);
	if (slot.shape)
		slot.kind = SLOT_POINTER;
	slot.is_loose = type->lead && type->lead->is_loose;
	add(builder, place, slot);
}

/* Before C99, a flexible array was written with one element. */
static bool is_flexible(const struct builder *builder, const struct type *array, struct place place)
{
	bool is_c = !strstr(builder->layout->owner ?: "", "::");
	return place.is_last && (array->count == 0 || (array->count == 1 && is_c));
}

static void flatten_array(struct builder *builder, struct type *type, struct place place)
{
	struct type *element = type_complete(builder->catalog, type->target);
	struct slot slot = {.kind = SLOT_ARRAY,
			    .stride = element->size,
			    .is_flexible = is_flexible(builder, type, place),
			    .length = type->length};
	slot.size = slot.is_flexible ? TARGET_ADDRESS_END : type->size;
	builder->layout->is_flexible |= slot.is_flexible;
	g_string_append(builder->path, "[]");
	place.is_last = false;
	if (element->kind == TYPE_SCALAR && !element->holds_address)
		slot.kind = SLOT_DATA;
	else if (slot.stride)
		slot.inner = flatten_apart(builder, element, place);
	if (slot.size >= TARGET_WORD && (slot.kind == SLOT_DATA || slot.inner.total))
		add(builder, place, slot);
}

static void add_choice(struct builder *builder, struct place place, uint64_t size, GArray *cases)
{
	bool has_slots = false;
	for (guint i = 0; i < cases->len; i++)
		has_slots |= g_array_index(cases, struct slot_case, i).slots.total > 0;
	if (has_slots)
		add(builder, place,
		    (struct slot){.kind = SLOT_CHOICE,
				  .size = size,
				  .cases = catalog_copy(builder->catalog, cases->data,
							cases->len * sizeof(struct slot_case)),
				  .case_count = cases->len});
}

static void flatten_choice(struct builder *builder, const struct type *type, struct place place)
{
	g_autoptr(GArray) cases = ARRAY_OF(struct slot_case);
	place.is_last = false;
	for (const struct variant *variant = type->variants;
	     variant < type->variants + type->variant_count; variant++) {
		struct slot_case added = {variant->conditions, variant->condition_count,
					  flatten_apart(builder, variant->type, place)};
		g_array_append_val(cases, added);
	}
	add_choice(builder, place, type->size, cases);
}

/* Each hint on the member is a case, and the last case is the member as it was declared. */
static void flatten_hinted(struct builder *builder, const struct member *member, struct place place)
{
	g_autoptr(GArray) cases = NULL;
	struct place fallback = place;
	struct type *type = member->type;
	for (guint i = 0; i < builder->overrides->len; i++) {
		struct hint_override hint =
			g_array_index(builder->overrides, struct hint_override, i);
		if (hint.offset != place.offset || hint.name != member->name ||
		    hint.depth >= place.depth)
			continue;
		builder->hints_used++;
		struct place hinted = place;
		hinted.path = hint.path;
		hinted.is_loose = false;
		if (!hint.condition_count) {
			type = hint.type;
			fallback = hinted;
			break;
		}
		struct slot_case added = {hint.conditions, hint.condition_count,
					  flatten_apart(builder, hint.type, hinted)};
		cases = cases ?: ARRAY_OF(struct slot_case);
		g_array_append_val(cases, added);
	}
	if (!cases)
		return flatten(builder, type, fallback);
	struct slot_case otherwise = {NULL, 0, flatten_apart(builder, type, fallback)};
	if (place.is_in_union && type == member->type) /* it is there only when a hint says so */
		otherwise.slots.count = 0;
	g_array_append_val(cases, otherwise);
	add_choice(builder, place, member->type->size ?: TARGET_ADDRESS_END, cases);
}

/* rustc calls a tuple's fields __0, __1 and so on. */
static const char *as_in_source(const char *name)
{
	return g_str_has_prefix(name, "__") && g_ascii_isdigit(name[2]) ? name + 2 : name;
}

static void flatten_member(struct builder *builder, const struct type *owner,
			   const struct member *member, struct place place)
{
	size_t path_length = builder->path->len;
	bool is_first = place.offset + member->offset == 0;
	place.offset += member->offset;
	place.depth++;
	if (member->name && rules_shows_member(owner, member))
		g_string_append_printf(builder->path, ".%s", as_in_source(member->name));
	if (member->vtable_back) {
		struct place base = {NULL, 0, place.path, place.depth, .is_loose = place.is_loose};
		add(builder, place,
		    (struct slot){.kind = SLOT_VIRTUAL_BASE,
				  .inner = flatten_apart(builder, member->type, base),
				  .size = type_complete(builder->catalog, member->type)->size,
				  .stride = member->vtable_back});
	} else if (member->name && g_str_has_prefix(member->name, "_vptr")) {
		builder->layout->is_polymorphic |= is_first;
		add(builder, place, (struct slot){.kind = SLOT_CODE, .size = TARGET_WORD});
	} else if (!member->bit_size) {
		/* A compiler leaves out a class that has its vtable in another module. */
		builder->layout->is_polymorphic |=
			is_first && member->is_base &&
			type_complete(builder->catalog, member->type)->is_declaration;
		flatten_hinted(builder, member, place);
	}
	g_string_truncate(builder->path, path_length);
}

static void flatten_struct(struct builder *builder, const struct type *type, struct place place)
{
	bool is_last = place.is_last;
	for (unsigned i = 0; i < type->member_count; i++) {
		place.is_last = is_last && i + 1 == type->member_count;
		flatten_member(builder, type, &type->members[i], place);
	}
}

static bool has_pointers(const GArray *slots, guint first)
{
	for (guint i = first; i < slots->len; i++) {
		enum slot_kind kind = g_array_index(slots, struct slot, i).kind;
		if (kind != SLOT_DATA && kind != SLOT_CODE)
			return true;
	}
	return false;
}

static struct slot *find_same_place(GArray *slots, guint first, const struct slot *slot)
{
	for (guint i = first; i < slots->len; i++) {
		struct slot *other = &g_array_index(slots, struct slot, i);
		if (other->offset == slot->offset && other->size == slot->size)
			return other;
	}
	return NULL;
}

/*
 * Merges the slots of a union's members into one for each place. Where their types disagree, the
 * slot becomes an untyped pointer, named after a void * member if there is one, or else the union.
 */
static void merge_members(struct builder *builder, GArray *slots, GArray *into)
{
	const char *whole = catalog_text(builder->catalog, "%s", builder->path->str);
	guint first = into->len;
	for (guint i = 0; i < slots->len; i++) {
		struct slot slot = g_array_index(slots, struct slot, i);
		if (slot.kind == SLOT_DATA || slot.kind == SLOT_CODE)
			continue;
		struct slot *known = find_same_place(into, first, &slot);
		if (slot.kind != SLOT_OPAQUE && (slot.kind != SLOT_POINTER || slot.lead ||
						 (known && slot.shape != known->shape)))
			slot = (struct slot){SLOT_OPAQUE, true, slot.offset, slot.size,
					     .path = whole};
		if (!known)
			g_array_append_val(into, slot);
		else if (known->kind != SLOT_OPAQUE || known->path == whole)
			*known = slot;
	}
}

/*
 * A union's pointers keep their types if only one member has pointers, or where all members agree.
 * If hints say which member is in use, only the hinted members keep theirs.
 */
static void flatten_union(struct builder *builder, const struct type *type, struct place place)
{
	g_autoptr(GArray) plain = ARRAY_OF(struct slot);
	GArray *outer = place.slots;
	unsigned rivals = 0, hints_before = builder->hints_used;
	place.is_loose = place.is_in_union = true;
	place.is_last = false;
	place.slots = plain;
	for (unsigned i = 0; i < type->member_count; i++) {
		guint first = plain->len;
		unsigned hints_used = builder->hints_used;
		flatten_member(builder, type, &type->members[i], place);
		if (builder->hints_used == hints_used) {
			rivals += has_pointers(plain, first);
			continue;
		}
		g_array_append_vals(outer, &g_array_index(plain, struct slot, first),
				    plain->len - first);
		g_array_set_size(plain, first);
	}
	guint first = outer->len;
	bool is_hinted = builder->hints_used != hints_before;
	if (rivals > 1 || is_hinted)
		merge_members(builder, plain, outer);
	else
		g_array_append_vals(outer, plain->data, plain->len);
	for (guint i = first; is_hinted && i < outer->len; i++)
		g_array_index(outer, struct slot, i).kind = SLOT_OPAQUE;
}

static void flatten_record(struct builder *builder, struct type *type, struct place place)
{
	struct type *stand_in = rules_stand_in(builder->catalog, type);
	if (stand_in) {
		place.is_last = false;
		return flatten(builder, stand_in, place);
	}
	guint outer_overrides = builder->overrides->len;
	hints_for_struct(builder->catalog, type, place.path, place.offset, place.depth,
			 builder->overrides);
	if (type->kind == TYPE_UNION)
		flatten_union(builder, type, place);
	else
		flatten_struct(builder, type, place);
	g_array_set_size(builder->overrides, outer_overrides);
}

static void flatten(struct builder *builder, struct type *type, struct place place)
{
	if (++place.depth > 2 * TYPE_MAX_DEPTH || ++builder->steps > MAX_STEPS)
		return;
	size_t path_length = builder->path->len;
	type = type_complete(builder->catalog, type);
	place.is_loose |= type->is_loose;
	if (type->kind == TYPE_POINTER)
		flatten_pointer(builder, type, place);
	else if (type->kind == TYPE_ARRAY)
		flatten_array(builder, type, place);
	else if (type->kind == TYPE_CHOICE)
		flatten_choice(builder, type, place);
	else if (type_is_record(type))
		flatten_record(builder, type, place);
	else if (type->kind == TYPE_SCALAR && type->size >= TARGET_WORD)
		add(builder, place,
		    (struct slot){.kind = type->holds_address ? SLOT_OPAQUE : SLOT_DATA,
				  .size = type->size});
	g_string_truncate(builder->path, path_length);
}

const struct layout *layout_compile(struct catalog *catalog, struct type *type, const char *owner,
				    const struct hint *path)
{
	enum {
		MALLOC_ALIGNMENT = 16
	};
	struct layout *layout = catalog_allocate(catalog, sizeof(struct layout));
	layout->owner = owner ?: type->name;
	layout->size = type->size;
	layout->is_defined = !type->is_declaration;
	if (!layout->is_defined)
		return layout;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) overrides = ARRAY_OF(struct hint_override);
	struct builder builder = {catalog, layout, text, overrides, 0, 0};
	layout->slots = flatten_apart(
		&builder, type, (struct place){.path = path, .is_last = type_is_record(type)});
	layout->is_over_aligned = type_alignment(catalog, type) > MALLOC_ALIGNMENT;
	slots_summarise(layout, type);
	return layout;
}

const struct layout *layout_prepare(struct catalog *catalog, const struct shape *shape)
{
	if (shape->layout)
		return shape->layout;
	/* All forms of a type share one layout. */
	struct shape *plain = (struct shape *)shape_intern(
		catalog,
		(struct shape){.type = shape->type, .owner = shape->owner, .path = shape->path});
	const struct layout *layout = plain ? plain->layout : NULL;
	if (!layout)
		layout = layout_compile(catalog, shape->type, shape->owner, shape->path);
	if (plain)
		plain->layout = layout;
	((struct shape *)shape)->layout = layout;
	return layout;
}

static const void *ask_layout(struct catalog *catalog, const void *shape,
			      uint64_t detail G_GNUC_UNUSED)
{
	return layout_prepare(catalog, shape);
}

const struct layout *layout_ask(struct catalog *catalog, unsigned worker, const struct shape *shape)
{
	return catalog_ask(catalog, worker, ask_layout, shape, 0);
}
