#include "types/rules/cxx.h"

#include "types/type_name.h"

static void follow_vector(const struct container *container)
{
	target_addr begin = container_pointer(container);
	uint64_t used = container_field(container, 0) - begin;
	uint64_t capacity = container_field(container, 1) - begin;
	uint64_t stride = container_stride(container);
	if (begin && stride && used <= capacity && used % stride == 0)
		container_own_buffer(container, capacity,
				     (struct elements){.count = used / stride});
}

struct type *rules_cxx_vector(struct catalog *catalog, struct type *type,
			      const char *const paths[3])
{
	struct member members[3];
	if (!rules_find(catalog, type, members, paths[0], paths[1], paths[2], NULL) ||
	    members[0].type->kind != TYPE_POINTER)
		return NULL;
	/* A compiler may leave the element's class out. It is then an array of unknown stride. */
	struct type *element = type_complete(catalog, members[0].type->target);
	if (element->is_declaration)
		return rules_container(catalog, type, element, (struct lead){.form = SHAPE_ARRAY},
				       members, 1);
	return rules_container(catalog, type, element,
			       (struct lead){SHAPE_SPAN, .follow = follow_vector}, members, 3);
}

/* The tuple in which the pointer lies may have a member of the same name for the deleter. */
static bool find_pointer(struct catalog *catalog, struct type *type, unsigned depth,
			 struct member *found)
{
	type = type_complete(catalog, type);
	for (unsigned i = 0; i < type->member_count && depth < TYPE_MAX_DEPTH; i++) {
		const struct member *member = &type->members[i];
		*found = (struct member){.type = member->type};
		bool is_data_pointer = member->type->kind == TYPE_POINTER &&
				       member->type->target->kind != TYPE_FUNCTION;
		if (is_data_pointer || (rules_is_library(member->type) &&
					find_pointer(catalog, member->type, depth + 1, found))) {
			found->offset += member->offset;
			return true;
		}
	}
	return false;
}

struct type *rules_cxx_unique_ptr(struct catalog *catalog, struct type *type)
{
	g_autofree char *held = type_name_argument(type->name, 0);
	g_autofree char *deleter = type_name_argument(type->name, 1);
	struct member pointer;
	if (deleter || !held || !find_pointer(catalog, type, 0, &pointer))
		return NULL;
	bool is_array = g_str_has_suffix(held, "[]");
	enum shape_form form = is_array ? SHAPE_ARRAY : SHAPE_SINGLE;
	return rules_container(catalog, type, pointer.type->target, (struct lead){.form = form},
			       &pointer, 1);
}

/* If one allocation has the counts and the object, this pointer leads into it, and owns nothing. */
static void follow_shared(const struct container *container)
{
	container_own_object(container, container->slot->shape);
}

struct type *rules_cxx_shared_ptr(struct catalog *catalog, struct type *type, const char *object,
				  const char *counts, bool owns)
{
	struct member members[2];
	if (!rules_find(catalog, type, members, counts, object, NULL) ||
	    members[1].type->kind != TYPE_POINTER)
		return NULL;
	members[0].name = members[1].name = NULL;
	members[1].type = type_lead(catalog, members[1].type->target,
				    &(struct lead){SHAPE_POINTEE, .follow = follow_shared});
	return rules_holding_all(catalog, type, members, owns ? 2 : 1);
}

struct type *rules_cxx_optional(struct catalog *catalog, struct type *type, const char *engaged)
{
	struct member flag;
	if (!type_find(catalog, type, engaged, &flag))
		return NULL;
	return rules_only_if(catalog, type, (struct condition){type_number(&flag, 0), 0, true},
			     type_parameter(catalog, type, 0));
}

struct type *rules_cxx_variant(struct catalog *catalog, struct type *type, const char *data,
			       const char *index)
{
	struct member members[2];
	unsigned count = type->parameter_count;
	if (!count || !rules_find(catalog, type, members, data, index, NULL))
		return NULL;
	struct condition *conditions = catalog_allocate(catalog, count * sizeof(*conditions));
	struct variant *variants = catalog_allocate(catalog, (count + 1) * sizeof(*variants));
	for (unsigned i = 0; i < count; i++) {
		conditions[i] = (struct condition){type_number(&members[1], 0), i, false};
		variants[i] = (struct variant){
			&conditions[i], 1,
			rules_holding(catalog, type, members[0].offset, type->parameters[i])};
	}
	variants[count] = (struct variant){NULL, 0, type_void(catalog)};
	return type_choice(catalog, type->size, variants, count + 1);
}

struct type *rules_cxx_hash_table(struct catalog *catalog, struct type *type,
				  struct type *node_pointer, const struct member members[3])
{
	if (!node_pointer)
		return NULL;
	struct lead buckets = {SHAPE_SPAN, rules_key(catalog, type, "buckets"),
			       .follow = container_follow_counted,
			       .fields = {type_number(&members[2], members[1].offset)}};
	struct member pointers[] = {
		{.type = node_pointer, .offset = members[0].offset},
		{.type = type_lead(catalog, node_pointer, &buckets), .offset = members[1].offset},
	};
	return rules_holding_all(catalog, type, pointers, G_N_ELEMENTS(pointers));
}

static void follow_nothing(const struct container *container G_GNUC_UNUSED)
{
}

/* The map is an array of pointers to blocks. Only the deque knows which elements are in use. */
struct type *rules_cxx_deque(struct catalog *catalog, struct type *type, const char *const paths[5],
			     type_follower *follow)
{
	struct member members[5];
	if (!rules_find(catalog, type, members, paths[0], paths[1], paths[2], paths[3], paths[4],
			NULL))
		return NULL;
	struct type *element = type_parameter(catalog, type, 0);
	if (!element || !element->size)
		return NULL;
	struct lead to_block = {SHAPE_SPAN, .follow = follow_nothing};
	return rules_container(catalog, type, type_lead(catalog, element, &to_block),
			       (struct lead){SHAPE_SPAN, .follow = follow}, members,
			       G_N_ELEMENTS(members));
}

static const void *ask_block(struct catalog *catalog, const void *about,
			     uint64_t detail G_GNUC_UNUSED)
{
	const struct shape *map = about;
	return shape_intern(
		catalog,
		(struct shape){SHAPE_SPAN, 0, map->type->target,
			       .owner = map->type->target->kind == TYPE_POINTER ? map->owner : NULL,
			       .path = map->path});
}

void rules_cxx_follow_deque(const struct container *deque, uint64_t block_length,
			    struct range blocks, struct range used)
{
	const struct shape *block =
		catalog_ask(deque->catalog, deque->worker, ask_block, deque->slot->shape, 0);
	struct owned map = {container_pointer(deque),
			    container_bytes(deque, blocks.end),
			    false,
			    deque->slot->shape,
			    {blocks.start, range_size(blocks), 0}};
	if (!block || blocks.start > blocks.end || !deque->own(deque, map))
		return;
	for (uint64_t i = blocks.start; i < blocks.end; i++) {
		target_addr start = image_word(deque->instance->image, map.start + i * TARGET_WORD);
		struct range part = range_common(used, range_at(i * block_length, block_length));
		struct elements in_block = {part.start - i * block_length, range_size(part), 0};
		deque->own(deque, (struct owned){start, block_length * block->type->size, true,
						 block, in_block});
	}
}

void rules_cxx_follow_sgi_deque(const struct container *deque)
{
	enum {
		DEQUE_BLOCK_BYTES = 512 /* _GLIBCXX_DEQUE_BUF_SIZE; Boost's deque_block_size */
	};
	target_addr map = container_pointer(deque);
	uint64_t stride = deque->slot->shape->type->target->size;
	uint64_t length = MAX(DEQUE_BLOCK_BYTES / stride, 1), blocks[2], elements[2];
	for (unsigned end = 0; end < 2; end++) {
		target_addr node = container_field(deque, 2 * end);
		target_addr block = map ? image_word(deque->instance->image, node) : 0;
		blocks[end] = (node - map) / TARGET_WORD;
		elements[end] = blocks[end] * length +
				(container_field(deque, 2 * end + 1) - block) / stride;
	}
	rules_cxx_follow_deque(deque, length, (struct range){blocks[0], blocks[1] + 1},
			       (struct range){elements[0], elements[1]});
}

/* The shape of what a std::any holds, as SHAPE_PART if that lies in the any itself. */
static const void *ask_held(struct catalog *catalog, const void *about, uint64_t manager)
{
	const struct shape *declared = about;
	struct type *handler = type_of_method(catalog, manager, "_S_manage")
				       ?: type_of_method(catalog, manager, "__handle");
	struct type *held = handler ? type_parameter(catalog, handler, 0) : NULL;
	if (!held)
		return NULL;
	const char *kind = type_name_last_part(handler->name);
	bool is_inside = g_str_has_prefix(kind, "_Manager_internal") ||
			 g_str_has_prefix(kind, "_SmallHandler");
	return shape_intern(catalog, (struct shape){is_inside ? SHAPE_PART : SHAPE_SINGLE, 0, held,
						    .path = declared->path});
}

void rules_cxx_follow_erased(const struct container *erased, catalog_question *ask)
{
	target_addr manager = container_field(erased, 0);
	if (!modules_find(erased->instance->image->modules, manager))
		return;
	const struct shape *held =
		catalog_ask(erased->catalog, erased->worker, ask, erased->slot->shape, manager);
	if (held && held->form == SHAPE_PART)
		erased->embed(erased, held);
	else
		container_own_object(erased, held);
}

static void follow_any(const struct container *any)
{
	rules_cxx_follow_erased(any, ask_held);
}

struct type *rules_cxx_any(struct catalog *catalog, struct type *type, const char *storage,
			   const char *manager)
{
	struct member members[2];
	if (!rules_find(catalog, type, members, storage, manager, NULL))
		return NULL;
	struct lead lead = {SHAPE_SPAN, .follow = follow_any,
			    .words = members[0].type->size / TARGET_WORD};
	return rules_container(catalog, type, type_scalar(catalog, "char", 1), lead, members, 2);
}
