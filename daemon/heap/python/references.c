/*
 * Lists the references that an object or a buffer holds: its fields (descriptions.c), and what its
 * base type keeps in arrays and frames. The collector's links, weak references and stale entries
 * past a container's length are left out.
 */
#include "heap/python/internal.h"

struct visit {
	const struct python *python;
	const struct python_layout *layout;
	struct reference_sink *sink;
	struct range block; /* add() reads nothing outside this */
};

static inline void add_as(const struct visit *visit, target_addr slot, enum reference_kind kind,
			  enum role role)
{
	if (!range_holds(visit->block, slot, TARGET_WORD))
		return;
	target_addr pointer = load_u64(image_bytes(visit->python->image, slot));
	bool is_object = kind != REFERENCE_UNKNOWN && kind != REFERENCE_BUFFER;
	if (pointer && (is_object || !range_has(visit->block, pointer)))
		visit->sink->add(visit->sink, slot, pointer, kind, role);
}

static inline void add(const struct visit *visit, target_addr slot, enum reference_kind kind)
{
	add_as(visit, slot, kind, ROLE_BUFFER);
}

static inline void add_buffer(const struct visit *visit, target_addr slot, enum role role)
{
	add_as(visit, slot, REFERENCE_BUFFER, role);
}

static void add_items(const struct visit *visit, struct items items)
{
	for (uint64_t i = 0; i < items.count && range_has(visit->block, items_slot(items, i)); i++)
		add(visit, items_slot(items, i), REFERENCE_OWNED);
}

static void add_unknown(const struct visit *visit, target_addr from, target_addr to)
{
	for (target_addr at = align_up(from, TARGET_WORD); at < MIN(to, visit->block.end);
	     at += TARGET_WORD)
		add(visit, at, REFERENCE_UNKNOWN);
}

static void add_attributes(const struct visit *visit, const struct instance *instance)
{
	const struct python_layout *layout = visit->layout;
	target_addr slot = instance->address + layout->managed_dict;
	target_addr dict = python_word(visit->python, instance, layout->managed_dict);
	if (layout->values == VALUES_BESIDE_DICT)
		add_buffer(visit, slot - TARGET_WORD, ROLE_VALUES);
	if (dict % 2)
		visit->sink->add(visit->sink, slot, dict + 1, REFERENCE_BUFFER, ROLE_VALUES);
	else
		add(visit, slot, REFERENCE_ATTRIBUTES);
	if (layout->values == VALUES_INLINE)
		add_items(visit, contents_attributes(visit->python, instance).values);
}

static void add_dict(const struct visit *visit, const struct instance *dict)
{
	const struct python_layout *layout = visit->layout;
	target_addr values = python_word(visit->python, dict, layout->dict_values);
	add_buffer(visit, dict->address + layout->dict_keys, values ? ROLE_NONE : ROLE_KEYS);
	/* The values may lie in the instance whose __dict__ this is, which then holds them. */
	struct values_header header;
	if (values && (layout->values != VALUES_INLINE ||
		       (image_read(visit->python->image, values, &header, sizeof(header)) &&
			!header.is_embedded)))
		add_buffer(visit, dict->address + layout->dict_values, ROLE_VALUES);
}

static void add_string(const struct visit *visit, const struct instance *string)
{
	const struct python_layout *layout = visit->layout;
	uint64_t state = python_word(visit->python, string, layout->string_state) >>
			 layout->string_kind_shift;
	if (layout->string_wide)
		add_buffer(visit, string->address + layout->string_wide, ROLE_DATA);
	if (!(state & PY_STRING_IS_COMPACT))
		add_buffer(visit, string->address + layout->compact_size, ROLE_DATA);
	if (!(state & PY_STRING_IS_ASCII))
		add_buffer(visit, string->address + layout->string_utf8, ROLE_DATA);
}

/* The deque holds each block itself, so that paths do not go down the chain. */
static void add_deque(const struct visit *visit, const struct instance *instance)
{
	const struct python *python = visit->python;
	target_addr fields = instance->address + visit->layout->header;
	uint64_t left = MIN(image_word(python->image, fields) / PY_DEQUE_BLOCK_ITEMS + 2,
			    python->reading->heap->count);
	for (target_addr block = 0;
	     left-- && (block = contents_next_deque_block(python, instance->address, block));)
		visit->sink->add(visit->sink, 0, block, REFERENCE_BUFFER, ROLE_BLOCK);
	struct deque deque;
	if (visit->layout->minor < 11 || !image_read(python->image, fields, &deque, sizeof(deque)))
		return;
	for (uint64_t i = 0; i < MIN(deque.spare_count, G_N_ELEMENTS(deque.spare)); i++)
		add_buffer(visit, fields + offsetof(struct deque, spare) + i * TARGET_WORD,
			   ROLE_SPARE_BLOCK);
}

/* Shortcuts to its defaults and to what its cells hold, so that paths can have their names. */
static void add_function(const struct visit *visit, const struct instance *function)
{
	const struct python *python = visit->python;
	struct captures captures = contents_captures(python, function);
	target_addr slot = function->block.end;
	for (uint64_t i = 0; i < captures.defaults.count; i++, slot += TARGET_WORD)
		visit->sink->add(visit->sink, slot, items_at(python, captures.defaults, i),
				 REFERENCE_BORROWED, ROLE_NONE);
	for (uint64_t i = 0; i < captures.cells.count; i++, slot += TARGET_WORD) {
		target_addr cell = items_at(python, captures.cells, i);
		visit->sink->add(visit->sink, slot,
				 image_word(python->image, cell + visit->layout->header),
				 REFERENCE_BORROWED, ROLE_NONE);
	}
}

static void add_frame(const struct visit *visit, const struct instance *instance)
{
	struct frame frame = frames_within(visit->python, instance);
	frames_visit(visit->python, &frame, visit->sink);
	/* A finished generator still has its code. */
	if (!frame.code && instance->type->base == BASE_GENERATOR && visit->layout->minor >= 12)
		add(visit,
		    instance->address + visit->layout->generator_frame + visit->layout->frame_code,
		    REFERENCE_BORROWED);
}

/* Passes references on as if their slots lay elsewhere. */
struct moving {
	struct reference_sink from; /* first, so that it leads to the rest */
	struct reference_sink *to;
	uint64_t distance;
};

static void add_moved(struct reference_sink *sink, target_addr slot, target_addr pointer,
		      enum reference_kind kind, enum role role)
{
	const struct moving *moving = (struct moving *)sink;
	/* Up to 3.10 the frame is an object, which has the same references. */
	moving->to->add(moving->to, slot + moving->distance, pointer,
			kind == REFERENCE_OWNED ? REFERENCE_BORROWED : kind, role);
}

/* As if its frames followed it, one after the other. */
static void add_greenlet(const struct visit *visit, object_id id)
{
	size_t count;
	const struct frame *frames = stacks_of_greenlet(visit->python, id, &count);
	target_addr place = visit->block.end;
	for (size_t i = 0; i < count; place += range_size(frames_range(&frames[i++]))) {
		struct moving moving = {{add_moved}, visit->sink, place - frames[i].address};
		frames_visit_running(visit->python, &frames[i], &moving.from);
	}
}

static void add_array(const struct visit *visit, const struct instance *instance)
{
	struct array array = contents_array(visit->python, instance->address);
	if (array.data)
		visit->sink->add(visit->sink, 0, array.data, REFERENCE_BUFFER, ROLE_ARRAY);
	if (array.shape)
		visit->sink->add(visit->sink, 0, array.shape, REFERENCE_BUFFER, ROLE_SHAPE);
}

static void add_tuple(const struct visit *visit, const struct instance *tuple)
{
	struct items items = {tuple->address + visit->layout->tuple_items,
			      python_word(visit->python, tuple, visit->layout->object_size),
			      TARGET_WORD};
	add_items(visit, items);
	/* One written in C, such as os.stat_result, has more items than its length says. */
	if (tuple->type->is_subclass && !tuple->type->dict_offset)
		add_unknown(visit, MAX(items_slot(items, items.count), items.first), UINT64_MAX);
}

/* What the base type has besides plain fields. */
static void add_base(const struct visit *visit, const struct instance *instance, object_id id)
{
	const struct python *python = visit->python;
	const struct python_layout *layout = visit->layout;
	const struct python_type *type = instance->type;
	target_addr address = instance->address;
	switch (type->base) {
	case BASE_STRING:
		return add_string(visit, instance);
	case BASE_TUPLE:
		return add_tuple(visit, instance);
	case BASE_LIST:
		return add_buffer(visit, address + layout->list_items, ROLE_ITEMS);
	case BASE_DICT:
		return add_dict(visit, instance);
	case BASE_SET:
		add_buffer(visit, address + layout->set_table, ROLE_TABLE);
		return add_items(visit, contents_set(python, address));
	case BASE_BYTEARRAY:
		if (layout->bytearray_object)
			return add(visit, address + layout->bytearray_object, REFERENCE_OWNED);
		return add_buffer(visit, address + layout->bytearray_bytes, ROLE_DATA);
	case BASE_DEQUE:
		return add_deque(visit, instance);
	case BASE_TYPE:
		return add_buffer(visit, address + layout->type_shared_keys, ROLE_SHARED_KEYS);
	case BASE_FUNCTION:
		return add_function(visit, instance);
	case BASE_FRAME:
	case BASE_GENERATOR:
		return add_frame(visit, instance);
	case BASE_GREENLET:
		return add_greenlet(visit, id);
	case BASE_CONTEXT_PAIRS:
	case BASE_CONTEXT_BRANCHES:
		return add_items(visit, contents_context_node(python, instance));
	case BASE_ARRAY:
		return add_array(visit, instance);
	case BASE_OTHER:
		if (type->item_size)
			add_unknown(visit, address + type->size, UINT64_MAX);
		return;
	default: /* numbers and bytes; and the caches in a code object's instructions only borrow */
		return;
	}
}

static void visit_object(const struct visit *visit, const struct instance *instance, object_id id)
{
	const struct python_type *type = instance->type;
	if (type->flags & PY_FLAG_HEAP_TYPE)
		add(visit, instance->address + visit->layout->object_type, REFERENCE_OWNED);
	if (type->flags & PY_FLAG_MANAGED_DICT)
		add_attributes(visit, instance);
	else if (type->dict_offset < 0)
		add(visit, contents_trailing_dict(visit->python, instance), REFERENCE_ATTRIBUTES);
	add_base(visit, instance, id);
	for (uint64_t i = visit->layout->header / TARGET_WORD; i < type->fields_end; i++)
		if (type->fields[i].kind != REFERENCE_NONE)
			add(visit, instance->address + i * TARGET_WORD, type->fields[i].kind);
	if (G_UNLIKELY(type->size / TARGET_WORD > type->field_count))
		add_unknown(visit, instance->address + (uint64_t)type->field_count * TARGET_WORD,
			    instance->address + type->size);
}

/* Its fields are stale, but for the one, which differs by type, that links the free list. */
static void visit_freed(const struct visit *visit, const struct instance *instance)
{
	const struct python *python = visit->python;
	for (target_addr at = instance->address; at + TARGET_WORD <= visit->block.end;
	     at += TARGET_WORD) {
		object_id next = python_find(python, load_u64(image_bytes(python->image, at)));
		if (next != NO_OBJECT && python->roles[next] == ROLE_FREED &&
		    python_instance(python, next).type == instance->type)
			add(visit, at, REFERENCE_BORROWED);
	}
}

static void visit_keys(const struct visit *visit, target_addr keys)
{
	struct items names = contents_keys(visit->python, keys);
	for (uint64_t i = 0; i < names.count && range_has(visit->block, items_slot(names, i)); i++)
		add_items(visit, (struct items){items_slot(names, i), 2, TARGET_WORD});
}

static bool visit_array(const struct visit *visit, const struct instance *owner)
{
	struct array array = contents_array(visit->python, owner->address);
	if (array.kind == ARRAY_OF_OBJECTS)
		add_items(visit, (struct items){array.data, array.length, TARGET_WORD});
	return array.kind != ARRAY_OF_UNKNOWN;
}

bool references_visit(const struct python *python, object_id id, struct reference_sink *sink)
{
	enum role role = python->roles[id];
	if (role <= ROLE_SYNTAX_TREE || role == ROLE_BUFFER)
		return false;
	struct visit visit = {python, &python->layout, sink, python_block(python, id)};
	if (role == ROLE_FREED_KEYS) /* from 3.14 on, the first word links them */
		add_buffer(&visit, visit.block.start, ROLE_NONE);
	if (role < ROLE_OBJECT)
		return true;
	struct instance owner = python_instance(python, id);
	switch (role) {
	case ROLE_OBJECT:
		visit_object(&visit, &owner, id);
		break;
	case ROLE_FREED:
		visit_freed(&visit, &owner);
		break;
	case ROLE_ITEMS:
		add_items(&visit, contents_list(python, owner.address));
		break;
	case ROLE_KEYS:
	case ROLE_SHARED_KEYS:
		visit_keys(&visit, visit.block.start);
		break;
	case ROLE_VALUES:
		add_items(&visit, contents_values(python, &owner, visit.block).values);
		break;
	case ROLE_TABLE:
		add_items(&visit, contents_set(python, owner.address));
		break;
	case ROLE_BLOCK:
		add_items(&visit, contents_deque_block(python, owner.address, visit.block.start));
		break;
	case ROLE_ARRAY:
		return visit_array(&visit, &owner);
	default:
		break;
	}
	return true;
}
