#include "names/judge.h"

#include "names/fit.h"
#include "names/pools/sightings.h"
#include "types/dwarf_types.h"
#include "types/members.h"
#include "types/vtables.h"

enum {
	ELEMENTS_CHECKED = 32
};

struct trial {
	const struct node *node;
	struct catalog *catalog;
	unsigned worker;
	const struct shape *shape;
	const struct layout *layout;
	enum claim_evidence evidence;
};

static const struct verdict refuted = {NULL, BY_NOTHING};

static struct verdict in_form(const struct trial *trial, enum shape_form form, uint32_t offset)
{
	return (struct verdict){shape_as(trial->catalog, trial->worker, trial->shape, form, offset),
				form == SHAPE_PART ? MIN(trial->evidence, BY_MEMBER)
						   : trial->evidence};
}

static struct trial trial_of(const struct trial *trial, const struct shape *shape)
{
	struct trial other = *trial;
	other.shape = shape;
	other.layout = layout_of(trial->catalog, trial->worker, shape);
	return other;
}

/* Whether asking the allocator for that many bytes could have given this object. */
static bool may_fill(const struct trial *trial, uint64_t bytes)
{
	enum {
		ALIGNING_SLACK = 16
	};
	const struct node *node = trial->node;
	struct range requests = heap_requests(node->heap, node->id).possible;
	return bytes + (trial->layout->is_over_aligned ? ALIGNING_SLACK : 0) >= requests.start &&
	       bytes < requests.end;
}

static const struct shape *const *keep_shapes(struct catalog *catalog, GPtrArray *shapes)
{
	g_ptr_array_add(shapes, NULL);
	return catalog_copy(catalog, shapes->pdata, shapes->len * sizeof(void *));
}

static void add_shape(struct catalog *catalog, GPtrArray *shapes, struct shape value)
{
	const struct shape *shape = shape_intern(catalog, value);
	if (shape)
		g_ptr_array_add(shapes, (void *)shape);
}

static const void *ask_definitions(struct catalog *catalog, const void *about,
				   uint64_t detail G_GNUC_UNUSED)
{
	const struct shape *declared = about;
	g_autoptr(GPtrArray) shapes = g_ptr_array_new();
	for (type_list type = dwarf_types_define(catalog, declared->type); *type; type++)
		add_shape(catalog, shapes,
			  (struct shape){declared->form, declared->offset, *type, declared->key,
					 .path = declared->path});
	return keep_shapes(catalog, shapes);
}

/* The types with a size in a range that have the shape's type at its offset. */
static const void *ask_enclosing(struct catalog *catalog, const void *about, uint64_t detail)
{
	const struct shape *part = about;
	struct range sizes = {MAX(detail >> 32, part->type->size + 1), (uint32_t)detail};
	struct catalog_module *modules[] = {part->type->module, catalog->modules->pdata[0]};
	g_autoptr(GPtrArray) shapes = g_ptr_array_new();
	for (size_t i = 0; i < (modules[0] == modules[1] ? 1 : 2) && modules[i]; i++)
		for (type_list type = dwarf_types_sized(catalog, modules[i], sizes); type && *type;
		     type++)
			if (type_contains(catalog, *type, part->type, part->offset))
				add_shape(
					catalog, shapes,
					(struct shape){SHAPE_SINGLE, 0, *type, .path = part->path});
	return keep_shapes(catalog, shapes);
}

struct enclosing {
	const struct shape *best; /* NULL if there is none, or no one best */
	struct fit fit;
	bool exists;
};

/* Of the structs of the object's size that contain the claimed type, the one that fits best. */
static struct enclosing find_enclosing(const struct trial *trial)
{
	enum {
		LARGEST_STRUCT = 1 << 16
	};
	const struct node *node = trial->node;
	struct enclosing found = {0};
	if (node->instance.size > LARGEST_STRUCT || !trial->shape->type->module)
		return found;
	struct range usual = heap_requests(node->heap, node->id).usual;
	struct range sizes = heap_requests(node->heap, node->id).possible;
	const struct shape *const *shapes =
		catalog_ask(trial->catalog, trial->worker, ask_enclosing, trial->shape,
			    sizes.start << 32 | sizes.end);
	int best_score = INT_MIN;
	for (; *shapes; shapes++) {
		const struct layout *layout = layout_of(trial->catalog, trial->worker, *shapes);
		struct fit fit = fit_examine(node, layout, 0);
		int score = 2 * fit_score(fit) + range_has(usual, layout->size);
		if (fit.bad || layout->is_polymorphic || score < best_score)
			continue;
		if (score > best_score)
			found = (struct enclosing){*shapes, fit, true};
		else if (found.best && !type_same(found.best->type, (*shapes)->type))
			found.best = NULL;
		best_score = score;
	}
	return found;
}

enum likeness {
	NOT_AN_ARRAY,
	MAY_BE_AN_ARRAY,
	IS_AN_ARRAY,
};

/* Twice the size does not make an array: the later elements must look the part too. */
static enum likeness array_likeness(const struct trial *trial)
{
	const struct node *node = trial->node;
	const struct layout *layout = trial->layout;
	uint64_t stride = layout->size, count = node->instance.size / stride;
	if (count < 2 || !may_fill(trial, count * stride))
		return NOT_AN_ARRAY;
	uint64_t least = heap_requests(node->heap, node->id).possible.start;
	uint64_t sure = CLAMP(pool_tasks_for(least, stride), 2, ELEMENTS_CHECKED);
	for (uint64_t i = 1; i < sure; i++) {
		struct fit fit = fit_examine(node, layout, i * stride);
		/* A fit lets an array in a struct hold anything, even if it is all that there is.
		 */
		bool is_no_pointer = stride == TARGET_WORD && layout->slots.count &&
				     layout->slots.at[0].kind == SLOT_ARRAY && !fit.good &&
				     instance_word(&node->instance, i * stride) > TARGET_PAGE;
		if (fit.bad || fit.stray || is_no_pointer)
			return NOT_AN_ARRAY;
		if (fit.good && (i + 1 == sure || i > 2 || !layout->links_itself))
			return IS_AN_ARRAY;
	}
	bool has_pointers = layout->slots.count > 0;
	if (has_pointers && layout->links_itself)
		return count > ELEMENTS_CHECKED &&
				       !fit_is_zero(node->instance.bytes + stride, stride)
			       ? MAY_BE_AN_ARRAY
			       : NOT_AN_ARRAY;
	return MAY_BE_AN_ARRAY;
}

/* A struct with its own text or data behind it, as in malloc(sizeof *item + length). */
static bool has_own_tail(const struct trial *trial)
{
	const struct node *node = trial->node;
	uint64_t size = trial->layout->size;
	struct range start_of_tail =
		range_at(node->instance.address + size, 2 * (uint64_t)TARGET_WORD);
	for (uint64_t at = 0; at < size; at += TARGET_WORD)
		if (range_has(start_of_tail, instance_word(&node->instance, at)))
			return true;
	return fit_is_text(node->instance.bytes + size, node->instance.size - size) &&
	       !fit_is_text(node->instance.bytes, size);
}

/* For an object with room to spare, or a list's link: an array, an enclosing struct, or neither. */
static struct verdict judge_larger(const struct trial *trial, struct fit first)
{
	enum likeness likeness =
		trial->shape->form == SHAPE_POINTEE ? array_likeness(trial) : NOT_AN_ARRAY;
	struct enclosing outer = find_enclosing(trial);
	if (outer.best && (likeness == NOT_AN_ARRAY || trial->layout->is_link ||
			   (likeness == MAY_BE_AN_ARRAY && outer.fit.good > first.good)))
		return (struct verdict){outer.best, MIN(trial->evidence, BY_MEMBER)};
	if (likeness == IS_AN_ARRAY && !(outer.exists && trial->layout->is_link))
		return in_form(trial, SHAPE_ARRAY, 0);
	if (outer.exists)
		return in_form(trial, SHAPE_PART, 0);
	if (may_fill(trial, trial->layout->size) || has_own_tail(trial))
		return (struct verdict){trial->shape, trial->evidence};
	return in_form(trial, likeness == MAY_BE_AN_ARRAY ? SHAPE_ARRAY : SHAPE_PART, 0);
}

/* Judges by the declared type, where no vtable tells better. */
static struct verdict judge_static(const struct trial *trial)
{
	const struct node *node = trial->node;
	const struct layout *layout = trial->layout;
	if (node->instance.size < layout->size || !layout->size)
		return refuted;
	struct fit fit = fit_glance(node, layout, 0);
	if (!fit_is_plausible(fit))
		return refuted;
	bool fills = node->instance.size - layout->size < JUDGE_SURE_SLACK ||
		     range_has(heap_requests(node->heap, node->id).usual, layout->size);
	/* A rule or a hint that gives a key knows what the object is. */
	if (layout->is_flexible || trial->shape->key || (fills && !layout->is_link))
		return (struct verdict){trial->shape, trial->evidence};
	return judge_larger(trial, fit);
}

/* A class of which only the name is known. An array of them has the same vtable again. */
static struct verdict judge_by_name(const struct trial *trial)
{
	enum {
		LARGEST_CLASS = 4096
	};
	const struct node *node = trial->node;
	uint64_t vtable = instance_word(&node->instance, 0);
	for (uint64_t at = TARGET_WORD; at < MIN(node->instance.size, LARGEST_CLASS);
	     at += TARGET_WORD)
		if (instance_word(&node->instance, at) == vtable && 2 * at <= node->instance.size)
			return in_form(trial, SHAPE_ARRAY, 0);
	return in_form(trial, SHAPE_SINGLE, 0);
}

static struct verdict judge_class(const struct trial *claimed, const struct shape *class)
{
	const struct node *node = claimed->node;
	struct trial trial = trial_of(claimed, class);
	trial.evidence = BY_VTABLE;
	uint64_t size = trial.layout->size;
	if (!trial.layout->is_defined)
		return judge_by_name(&trial);
	if (node->instance.size < size || !size)
		return refuted;
	if (instance_word(&node->instance, size) == instance_word(&node->instance, 0) &&
	    2 * size <= node->instance.size)
		return in_form(&trial, SHAPE_ARRAY, 0);
	if (may_fill(&trial, size) || trial.layout->is_flexible || has_own_tail(&trial))
		return (struct verdict){class, BY_VTABLE};
	/* It is the first member of something, or the only element so far of an array. */
	return in_form(&trial, SHAPE_PART, 0);
}

static const void *ask_starts_with(struct catalog *catalog, const void *about, uint64_t detail)
{
	const struct shape *outer = about, *inner = catalog->shapes[detail];
	bool starts = !type_same(outer->type, inner->type) &&
		      type_contains(catalog, outer->type, inner->type, 0);
	return starts ? outer : NULL;
}

static const struct shape *class_of(const struct trial *trial)
{
	return vtables_class(trial->catalog, trial->worker,
			     instance_word(&trial->node->instance, 0), trial->shape->path);
}

/* For a type that is only declared: tries each definition of that name, and takes the best. */
static struct verdict judge_declared(const struct trial *trial)
{
	const struct shape *const *shapes =
		catalog_ask(trial->catalog, trial->worker, ask_definitions, trial->shape, 0);
	struct verdict best = refuted;
	int best_score = INT_MIN;
	for (const struct shape *const *shape = shapes; *shape; shape++) {
		struct verdict verdict =
			judge_claim(trial->node, (struct verdict){*shape, trial->evidence});
		if (!verdict.shape || !shapes[1]) {
			best = best.shape ? best : verdict;
			continue;
		}
		int score = fit_score(fit_examine(trial->node, trial_of(trial, *shape).layout, 0)) -
			    (shape_is_typed(verdict.shape) ? 0 : INT_MAX / 2);
		if (score > best_score)
			best = verdict;
		best_score = MAX(best_score, score);
	}
	const struct shape *class = shapes[0] ? NULL : class_of(trial);
	return class ? judge_class(trial, class) : best;
}

/* The type may be only that of a pool's first item, or of its header. */
static void sight_start(const struct trial *trial)
{
	sightings_add(trial->node,
		      (struct sighting){trial->node->instance.address, .shape = trial->shape,
					.evidence = trial->evidence});
}

static struct verdict judge_start(const struct trial *trial)
{
	if (G_UNLIKELY(sightings_may_be_pool(trial->node->local->typing, trial->node->id)))
		sight_start(trial);
	const struct shape *class = trial->layout->is_polymorphic ? class_of(trial) : NULL;
	if (class &&
	    !catalog_ask(trial->catalog, trial->worker, ask_starts_with, trial->shape, class->id))
		return judge_class(trial, class);
	return judge_static(trial);
}

/* new T[n] puts n just before the elements if they have a destructor (Itanium C++ ABI, 2.7). */
static bool has_array_cookie(const struct trial *trial, uint32_t offset)
{
	uint64_t count = instance_word(&trial->node->instance, offset - TARGET_WORD);
	return (offset == TARGET_WORD || offset == 2 * TARGET_WORD) && count &&
	       count <= trial->node->instance.size && !trial->layout->links_itself &&
	       (trial->layout->slots.count || trial->shape->type->has_destructor) &&
	       may_fill(trial, offset + count * trial->layout->size);
}

/* For a pointer into the middle of the object. */
static struct verdict judge_inside(const struct trial *trial)
{
	uint32_t offset = trial->shape->offset;
	const struct shape *class = class_of(trial);
	struct verdict whole = class ? judge_class(trial, class) : refuted;
	if (whole.shape && shape_is_typed(whole.shape))
		return whole;
	if (offset == SHAPE_FAR_INSIDE)
		return in_form(trial, SHAPE_PART, offset);
	if (!fit_is_plausible(fit_glance(trial->node, trial->layout, offset)))
		return refuted;
	if (heap_may_start_at(trial->node->heap, trial->node->id, offset, trial->layout->size))
		return in_form(trial, SHAPE_SINGLE, offset);
	if (has_array_cookie(trial, offset))
		return in_form(trial, SHAPE_ARRAY, offset);
	const struct shape *outer = trial->layout->links_itself ? find_enclosing(trial).best : NULL;
	return outer ? (struct verdict){outer, trial->evidence}
		     : in_form(trial, SHAPE_PART, offset);
}

struct verdict judge_claim(const struct node *node, struct verdict claim)
{
	struct typing_worker *local = node->local;
	struct trial trial = {node,
			      local->catalog,
			      local->worker,
			      claim.shape,
			      layout_of(local->catalog, local->worker, claim.shape),
			      claim.evidence};
	if (sightings_is_pool(local->typing, node->id) && claim.shape->type->kind != TYPE_SCALAR &&
	    claim.shape->type->size <= node->instance.size / 2) {
		if (claim.shape->form <= SHAPE_SINGLE)
			sight_start(&trial);
		return refuted;
	}
	if (G_UNLIKELY(!trial.layout->is_defined))
		return judge_declared(&trial);
	switch (claim.shape->form) {
	case SHAPE_POINTEE:
	case SHAPE_SINGLE:
		return judge_start(&trial);
	case SHAPE_ARRAY:
		return node->instance.size >= trial.layout->size &&
				       fit_is_plausible(fit_glance(node, trial.layout, 0))
			       ? claim
			       : refuted;
	case SHAPE_INSIDE:
		return judge_inside(&trial);
	default:
		return claim;
	}
}
