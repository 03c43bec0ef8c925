/* Reads what is in Python's strings and containers, in the heap or not. */
#include <string.h>

#include "heap/python/internal.h"

enum {
	LONGEST_NAME = 512, /* in characters */
	LARGEST_LOG2 = 40,  /* of any length */
};

static uint64_t length_of(const struct python *python, target_addr object)
{
	return image_word(python->image, object + python->layout.object_size);
}

/* An item may be less than a stride from the end of its allocation. */
static struct items checked(const struct python *python, target_addr first, uint64_t count,
			    uint64_t stride)
{
	if (!count || count >> LARGEST_LOG2 ||
	    !image_view(python->image, first, (count - 1) * stride + TARGET_WORD))
		return (struct items){0};
	return (struct items){first, count, stride};
}

struct items contents_tuple(const struct python *python, target_addr tuple)
{
	return checked(python, tuple + python->layout.tuple_items, length_of(python, tuple),
		       TARGET_WORD);
}

struct items contents_list(const struct python *python, target_addr list)
{
	return checked(python, image_word(python->image, list + python->layout.list_items),
		       length_of(python, list), TARGET_WORD);
}

struct items contents_set(const struct python *python, target_addr set)
{
	return checked(python, image_word(python->image, set + python->layout.set_table),
		       image_word(python->image, set + python->layout.set_mask) + 1,
		       PY_SET_ENTRY_SIZE);
}

/* PyDictKeysObject up to 3.10. Its indices follow, and then entries of hash, key and value. */
static struct items read_old_keys(const struct python *python, target_addr keys)
{
	struct {
		uint64_t refcount, size, look_up, usable, count;
	} header;
	if (!image_read(python->image, keys, &header, sizeof(header)) ||
	    header.size >> LARGEST_LOG2 || header.count > header.size)
		return (struct items){0};
	unsigned width = header.size <= UINT8_MAX    ? 1
			 : header.size <= UINT16_MAX ? 2
			 : header.size <= UINT32_MAX ? 4
						     : 8;
	return checked(python, keys + sizeof(header) + header.size * width + TARGET_WORD,
		       header.count, 3 * TARGET_WORD);
}

struct items contents_keys(const struct python *python, target_addr keys)
{
	if (python->layout.values == VALUES_IN_DICT)
		return read_old_keys(python, keys);
	struct dict_keys header;
	if (!image_read(python->image, keys, &header, sizeof(header)) ||
	    header.log2_index_bytes > LARGEST_LOG2 || header.count >> header.log2_index_bytes)
		return (struct items){0};
	uint64_t hash = header.kind == PY_KEYS_HAVE_HASHES ? TARGET_WORD : 0;
	return checked(python,
		       keys + sizeof(header) + (UINT64_C(1) << header.log2_index_bytes) + hash,
		       header.count, hash + 2 * TARGET_WORD);
}

static struct pairs split_pairs(const struct python *python, target_addr keys, target_addr values)
{
	if (!values)
		return (struct pairs){0};
	if (python->layout.values == VALUES_INLINE)
		values += sizeof(struct values_header);
	struct items names = contents_keys(python, keys);
	return (struct pairs){names, checked(python, values, names.count, TARGET_WORD)};
}

struct pairs contents_dict(const struct python *python, target_addr dict)
{
	target_addr keys = image_word(python->image, dict + python->layout.dict_keys);
	target_addr values = image_word(python->image, dict + python->layout.dict_values);
	if (values)
		return split_pairs(python, keys, values);
	struct items names = contents_keys(python, keys);
	return (struct pairs){names, {names.first + TARGET_WORD, names.count, names.stride}};
}

struct pairs contents_attributes(const struct python *python, const struct instance *instance)
{
	const struct python_type *type = instance->type;
	const struct python_layout *layout = &python->layout;
	target_addr values = 0;
	struct values_header header;
	if (!(type->flags & PY_FLAG_MANAGED_DICT))
		return (struct pairs){0};
	switch (layout->values) {
	case VALUES_IN_DICT:
		break;
	case VALUES_BESIDE_DICT:
		values = python_word(python, instance, layout->managed_dict - TARGET_WORD);
		break;
	case VALUES_TAGGED_AS_DICT:
		values = python_word(python, instance, layout->managed_dict);
		values = values % 2 ? values + 1 : 0;
		break;
	case VALUES_INLINE:
		if (type->flags & PY_FLAG_INLINE_VALUES &&
		    image_read(python->image, instance->address + type->size, &header,
			       sizeof(header)) &&
		    header.is_valid)
			values = instance->address + type->size;
		break;
	}
	return split_pairs(python, type->shared_keys, values);
}

struct pairs contents_values(const struct python *python, const struct instance *owner,
			     struct range buffer)
{
	/* A subclass of dict may have values as a dict, and others as an instance. */
	struct pairs pairs = contents_attributes(python, owner);
	if (owner->type->base == BASE_DICT && !range_has(buffer, pairs.values.first))
		return contents_dict(python, owner->address);
	return pairs;
}

target_addr contents_trailing_dict(const struct python *python, const struct instance *instance)
{
	const struct python_type *type = instance->type;
	if (type->dict_offset >= 0 || type->flags & PY_FLAG_MANAGED_DICT)
		return 0;
	uint64_t items = length_of(python, instance->address);
	items = (int64_t)items < 0 ? -items : items; /* an int has its sign there */
	return instance->address + align_up(type->size + items * type->item_size, TARGET_WORD) +
	       type->dict_offset;
}

struct captures contents_captures(const struct python *python, const struct instance *function)
{
	target_addr defaults = python_word(python, function, python->layout.function_defaults);
	target_addr cells = python_word(python, function, python->layout.function_closure);
	return (struct captures){defaults ? contents_tuple(python, defaults) : (struct items){0},
				 cells ? contents_tuple(python, cells) : (struct items){0}};
}

/* From Python/hamt.c. Pairs follow their number and a word; branches come first. */
struct items contents_context_node(const struct python *python, const struct instance *node)
{
	enum {
		BRANCHES = 32
	};
	target_addr fields = node->address + python->layout.header;
	if (node->type->base == BASE_CONTEXT_BRANCHES)
		return checked(python, fields, BRANCHES, TARGET_WORD);
	return checked(python, fields + 2 * TARGET_WORD, length_of(python, node->address),
		       TARGET_WORD);
}

target_addr contents_next_deque_block(const struct python *python, target_addr deque,
				      target_addr block)
{
	target_addr fields = deque + python->layout.header;
	if (block == image_word(python->image, fields + offsetof(struct deque, right)))
		return 0;
	return image_word(python->image, block ? block + offsetof(struct deque_block, right)
					       : fields + offsetof(struct deque, left));
}

struct items contents_deque_block(const struct python *python, target_addr deque, target_addr block)
{
	struct deque fields;
	if (!image_read(python->image, deque + python->layout.header, &fields,
			offsetof(struct deque, state)))
		return (struct items){0};
	uint64_t first = block == fields.left ? fields.left_index : 0;
	uint64_t end = block == fields.right ? fields.right_index + 1 : PY_DEQUE_BLOCK_ITEMS;
	if (first >= end || end > PY_DEQUE_BLOCK_ITEMS)
		return (struct items){0};
	return checked(python, block + offsetof(struct deque_block, items) + first * TARGET_WORD,
		       end - first, TARGET_WORD);
}

/* From ndarraytypes.h of numpy 1 and 2. */
struct array contents_array(const struct python *python, target_addr array)
{
	enum {
		OWNS_DATA = 0x4,
		MAX_DIMENSIONS = 64
	};
	struct {
		target_addr data;
		uint32_t dimensions;
		target_addr lengths, strides, base, type;
		uint32_t flags;
	} fields;
	struct {
		target_addr scalar_type;
		char kind;
	} type;
	const struct image *image = python->image;
	if (!image_read(image, array + python->layout.header, &fields, sizeof(fields)) ||
	    !image_read(image, fields.type + python->layout.header, &type, sizeof(type)) ||
	    fields.dimensions > MAX_DIMENSIONS)
		return (struct array){0};
	struct array result = {
		.data = fields.flags & OWNS_DATA ? fields.data : 0,
		.shape = fields.lengths,
		.length = 1,
		.dimensions = fields.dimensions,
		/* Records and variable-width strings may have pointers anywhere. */
		.kind = type.kind == 'O'                              ? ARRAY_OF_OBJECTS
			: type.kind && strchr("biufcmMSU", type.kind) ? ARRAY_OF_NUMBERS
								      : ARRAY_OF_UNKNOWN,
	};
	/* An array's own data has no gaps, so the least stride is an element's size. */
	for (uint64_t at = 0; at < (uint64_t)fields.dimensions * TARGET_WORD; at += TARGET_WORD) {
		uint64_t stride = image_word(image, fields.strides + at);
		result.length *= image_word(image, fields.lengths + at);
		result.item_size = at ? MIN(result.item_size, stride) : stride;
	}
	return result;
}

static struct text text_at(const struct python *python, target_addr start, uint64_t length,
			   unsigned width)
{
	const uint8_t *bytes =
		length >> LARGEST_LOG2 ? NULL : image_view(python->image, start, length * width);
	return bytes ? (struct text){start, length, width, bytes} : (struct text){0};
}

struct text contents_string(const struct python *python, target_addr string)
{
	const struct python_layout *layout = &python->layout;
	uint32_t state = (uint32_t)python_int(python, string + layout->string_state) >>
			 layout->string_kind_shift;
	unsigned width = state & PY_STRING_WIDTH;
	if (width != 1 && width != 2 && width != 4)
		return (struct text){0};
	target_addr start = !(state & PY_STRING_IS_COMPACT)
				    ? image_word(python->image, string + layout->compact_size)
			    : state & PY_STRING_IS_ASCII ? string + layout->ascii_size
							 : string + layout->compact_size;
	return text_at(python, start, length_of(python, string), width);
}

struct text contents_bytes(const struct python *python, target_addr bytes)
{
	return text_at(python, bytes + python->layout.bytes_data, length_of(python, bytes), 1);
}

struct text contents_bytearray(const struct python *python, target_addr bytearray)
{
	return text_at(python,
		       image_word(python->image, bytearray + python->layout.bytearray_start),
		       length_of(python, bytearray), 1);
}

gunichar contents_character(struct text text, uint64_t index)
{
	gunichar character = 0;
	memcpy(&character, text.bytes + index * text.width, text.width);
	return character;
}

bool contents_append_name(const struct python *python, target_addr string, GString *text)
{
	struct text name = contents_string(python, string);
	for (uint64_t i = 0; i < MIN(name.length, LONGEST_NAME); i++) {
		gunichar character = contents_character(name, i);
		g_string_append_unichar(text, character && g_unichar_validate(character) ? character
											 : '?');
	}
	if (name.length > LONGEST_NAME)
		g_string_append(text, ELLIPSIS);
	return name.bytes;
}

bool contents_append_c_name(const struct python *python, target_addr string, GString *text)
{
	uint64_t available;
	const char *name = (const char *)image_view_from(python->image, string, &available);
	if (!name)
		return false;
	size_t length = strnlen(name, MIN(available, LONGEST_NAME + 1));
	g_autofree char *valid = g_utf8_make_valid(name, (gssize)MIN(length, LONGEST_NAME));
	g_string_append(g_string_append(text, valid), length > LONGEST_NAME ? ELLIPSIS : "");
	return true;
}

bool contents_is_constant(const struct python *python, target_addr string)
{
	object_id id = python_find(python, string);
	if (id == NO_OBJECT)
		return modules_find(python->image->modules, string);
	/* A name that is not ASCII has its UTF-8 in a buffer. */
	return python->marks[python->roles[id] == ROLE_DATA ? python->links[id] : id] &
	       MARK_CONSTANT;
}

target_addr contents_look_up(const struct python *python, target_addr dict, const char *name)
{
	struct pairs pairs = contents_dict(python, dict);
	for (uint64_t i = 0; i < pairs.keys.count; i++) {
		struct text key = contents_string(python, items_at(python, pairs.keys, i));
		if (key.width == 1 && key.length == strlen(name) &&
		    memcmp(key.bytes, name, key.length) == 0)
			return items_at(python, pairs.values, i);
	}
	return 0;
}
