/*
 * Writes an object much as repr() would, for `heapcensus show`, and tells where a string or a
 * buffer has its contents, for --duplicates. An instance is written like a dataclass, since its own
 * __repr__ cannot be run. Unlike the rest of the reader, this gives out the program's data.
 */
#include <math.h>
#include <string.h>

#include "heap/python/internal.h"

struct writer {
	const struct python *python;
	GString *text;
	unsigned max_depth;
	size_t max_length;
};

/* One entry of a container, or one attribute of an instance. */
struct part {
	target_addr key;  /* in a dict; or the str that names an attribute */
	const char *name; /* of a field */
	target_addr value;
};

/* Returns whether to go on. */
typedef bool part_visitor(void *context, struct part part);

static void write_object(const struct writer *writer, target_addr object, unsigned depth);

static bool visit_items(const struct python *python, struct items items, part_visitor *visit,
			void *context)
{
	for (uint64_t i = 0; i < items.count; i++) {
		struct part part = {.value = items_at(python, items, i)};
		/* A set marks the entries that were removed. */
		const struct python_type *type = python_type_of(python, part.value);
		if (part.value && !(type && g_str_equal(type->name, "<dummy key> type")) &&
		    !visit(context, part))
			return false;
	}
	return true;
}

static bool visit_pairs(const struct python *python, struct pairs pairs, part_visitor *visit,
			void *context)
{
	for (uint64_t i = 0; i < pairs.values.count; i++) {
		struct part part = {items_at(python, pairs.keys, i), NULL,
				    items_at(python, pairs.values, i)};
		if (part.key && part.value && !visit(context, part))
			return false;
	}
	return true;
}

static bool visit_deque(const struct python *python, target_addr deque, part_visitor *visit,
			void *context)
{
	target_addr block = 0;
	for (object_id i = 0; i < python->reading->heap->count &&
			      (block = contents_next_deque_block(python, deque, block));
	     i++)
		if (!visit_items(python, contents_deque_block(python, deque, block), visit,
				 context))
			return false;
	return true;
}

static bool visit_entries(const struct python *python, const struct instance *instance,
			  part_visitor *visit, void *context)
{
	target_addr object = instance->address;
	switch (instance->type->base) {
	case BASE_TUPLE:
		return visit_items(python, contents_tuple(python, object), visit, context);
	case BASE_LIST:
		return visit_items(python, contents_list(python, object), visit, context);
	case BASE_SET:
		return visit_items(python, contents_set(python, object), visit, context);
	case BASE_DICT:
		return visit_pairs(python, contents_dict(python, object), visit, context);
	case BASE_DEQUE:
		return visit_deque(python, object, visit, context);
	default:
		return true;
	}
}

static target_addr find_dict(const struct python *python, const struct instance *instance)
{
	const struct python_type *type = instance->type;
	target_addr slot = type->flags & PY_FLAG_MANAGED_DICT
				   ? instance->address + python->layout.managed_dict
			   : type->dict_offset > 0 ? instance->address + type->dict_offset
						   : contents_trailing_dict(python, instance);
	target_addr dict = image_word(python->image, slot);
	return dict % TARGET_WORD == 0 && python_is_a(python, dict, BASE_DICT) ? dict : 0;
}

static bool visit_attributes(const struct python *python, const struct instance *instance,
			     part_visitor *visit, void *context)
{
	const struct python_type *type = instance->type;
	for (uint64_t i = 0; i < type->fields_end; i++) {
		const struct field *field = &type->fields[i];
		struct part part = {0, field->name,
				    image_word(python->image, instance->address + i * TARGET_WORD)};
		if (field->kind == REFERENCE_OWNED && field->name[0] && part.value &&
		    !visit(context, part))
			return false;
	}
	target_addr dict = find_dict(python, instance);
	return visit_pairs(
		python, dict ? contents_dict(python, dict) : contents_attributes(python, instance),
		visit, context);
}

/* An object in a module's data has no allocation to bound it. */
static bool find_instance(const struct python *python, target_addr object,
			  struct instance *instance)
{
	object_id id = python_find_object(python, object);
	*instance = id != NO_OBJECT
			    ? python_instance(python, id)
			    : (struct instance){python_type_of(python, object), object, {0}};
	return id != NO_OBJECT || (instance->type && python_find(python, object) == NO_OBJECT);
}

static void write_int(const struct writer *writer, target_addr object)
{
	enum {
		DIGIT_BITS = 30,
		MAX_DIGITS = 4,
		/* From 3.12 on, the word with the number of digits has a sign below that. */
		SIGN_BITS = 3,
		SIGN_MASK = 3,
		NEGATIVE = 2,
	};
	const struct python *python = writer->python;
	uint64_t tag = image_word(python->image, object + python->layout.header);
	bool is_negative =
		python->layout.minor >= 12 ? (tag & SIGN_MASK) == NEGATIVE : (int64_t)tag < 0;
	uint64_t digits = python->layout.minor >= 12 ? tag >> SIGN_BITS : is_negative ? -tag : tag;
	if (digits > MAX_DIGITS)
		return g_string_append_printf(writer->text,
					      "<int of about %" G_GUINT64_FORMAT " bits>",
					      digits * DIGIT_BITS);
	unsigned __int128 value = 0;
	while (digits--)
		value = value << DIGIT_BITS |
			(uint32_t)python_int(python, object + python->layout.header + TARGET_WORD +
							     digits * sizeof(uint32_t));
	gssize start = (gssize)g_string_append(writer->text, is_negative ? "-" : "")->len;
	do
		g_string_insert_c(writer->text, start, (char)('0' + value % 10));
	while (value /= 10);
}

/* With the fewest digits that give the same number back. */
static void write_float(const struct writer *writer, target_addr object)
{
	uint64_t bits = image_word(writer->python->image, object + writer->python->layout.header);
	double value;
	memcpy(&value, &bits, sizeof(value));
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (g_ascii_strtod(g_ascii_formatd(digits, sizeof(digits), formats[i], value),
				   NULL) == value)
			break;
	g_string_append(writer->text, isnan(value) ? "nan" : digits);
	g_string_append(writer->text, isfinite(value) && !strpbrk(digits, ".e") ? ".0" : "");
}

static void write_character(GString *text, gunichar character, bool is_byte)
{
	static const char special[] = "\\'\n\r\t", letters[] = "\\'nrt";
	const char *found = character && character < 0x80 ? strchr(special, (int)character) : NULL;
	if (found)
		g_string_append_c(g_string_append_c(text, '\\'), letters[found - special]);
	else if (g_unichar_validate(character) && g_unichar_isprint(character) &&
		 (!is_byte || character < 0x80))
		g_string_append_unichar(text, character);
	else
		g_string_append_printf(text,
				       character <= UINT8_MAX    ? "\\x%02x"
				       : character <= UINT16_MAX ? "\\u%04x"
								 : "\\U%08x",
				       character);
}

static void write_text(const struct writer *writer, struct text text, bool is_bytes)
{
	g_string_append(writer->text, is_bytes ? "b'" : "'");
	uint64_t i = 0;
	for (; i < text.length && writer->text->len < writer->max_length; i++)
		write_character(writer->text, contents_character(text, i), is_bytes);
	g_string_append(writer->text, i < text.length ? "'..." : "'");
}

struct listing {
	const struct writer *writer;
	unsigned depth;
	bool are_attributes;
	size_t count;
};

static bool write_part(void *context, struct part part)
{
	struct listing *listing = context;
	const struct writer *writer = listing->writer;
	g_string_append(writer->text, listing->count++ ? ", " : "");
	if (listing->depth > writer->max_depth || writer->text->len >= writer->max_length) {
		g_string_append(writer->text, "...");
		return false;
	}
	if (part.name)
		g_string_append(writer->text, part.name);
	else if (part.key && listing->are_attributes)
		contents_append_name(writer->python, part.key, writer->text);
	else if (part.key)
		write_object(writer, part.key, listing->depth);
	if (part.name || part.key)
		g_string_append(writer->text, listing->are_attributes ? "=" : ": ");
	write_object(writer, part.value, listing->depth);
	return true;
}

/* Only the built-in types have brackets to themselves: [1], but deque([1]). */
static void write_container(const struct writer *writer, const struct instance *instance,
			    const char *brackets, unsigned depth)
{
	const struct python_type *type = instance->type;
	GString *text = writer->text;
	bool has_name = type->is_subclass || type->base == BASE_DEQUE ||
			g_str_has_prefix(type->name, "frozen");
	size_t start = text->len;
	if (has_name)
		g_string_append_printf(text, "%s(", type->name);
	struct listing listing = {writer, depth + 1, false, 0};
	g_string_append_c(text, brackets[0]);
	bool is_whole = visit_entries(writer->python, instance, write_part, &listing);
	if (type->base == BASE_TUPLE && is_whole && listing.count == 1)
		g_string_append_c(text, ',');
	g_string_append(g_string_append_c(text, brackets[1]), has_name ? ")" : "");
	if (type->base == BASE_SET && !listing.count)
		g_string_append_printf(g_string_truncate(text, start), "%s()", type->name);
}

static void write_named(const struct writer *writer, const char *before, target_addr name,
			const char *after)
{
	contents_append_name(writer->python, name, g_string_append(writer->text, before));
	g_string_append(writer->text, after);
}

/* What runs code is known by that code's name. */
static void write_runner(const struct writer *writer, const struct python_type *type,
			 target_addr code)
{
	g_string_append_printf(writer->text, "<%s", type->name);
	write_named(writer, code ? " " : "",
		    image_word(writer->python->image, code + writer->python->layout.code_name),
		    ">");
}

static void write_instance(const struct writer *writer, const struct instance *instance,
			   unsigned depth)
{
	struct listing listing = {writer, depth + 1, true, 0};
	size_t start = writer->text->len;
	g_string_append_printf(writer->text, "%s(", instance->type->name);
	visit_attributes(writer->python, instance, write_part, &listing);
	g_string_append_c(writer->text, ')');
	/* Its value may be in fields of C's, and Decimal() would say that it is zero. */
	if (!listing.count)
		g_string_append_printf(g_string_truncate(writer->text, start), "<%s object>",
				       instance->type->name);
}

static void write_object(const struct writer *writer, target_addr object, unsigned depth)
{
	const struct python *python = writer->python;
	GString *text = writer->text;
	struct instance instance;
	if (!find_instance(python, object, &instance))
		return g_string_append_printf(text, "<0x%" G_GINT64_MODIFIER "x>", object);
	const struct python_type *type = instance.type, *class;
	switch (type->base) {
	case BASE_INT:
		if (!type->is_built_in || !g_str_equal(type->name, "bool"))
			return write_int(writer, object);
		g_string_append(text,
				python_int(python, object + python->layout.header + TARGET_WORD)
					? "True"
					: "False");
		return;
	case BASE_FLOAT:
		return write_float(writer, object);
	case BASE_STRING:
		return write_text(writer, contents_string(python, object), false);
	case BASE_BYTES:
		return write_text(writer, contents_bytes(python, object), true);
	case BASE_BYTEARRAY:
		g_string_append_printf(text, "%s(", type->name);
		write_text(writer, contents_bytearray(python, object), true);
		g_string_append_c(text, ')');
		return;
	case BASE_TUPLE:
		return write_container(writer, &instance, "()", depth);
	case BASE_LIST:
	case BASE_DEQUE:
		return write_container(writer, &instance, "[]", depth);
	case BASE_DICT:
	case BASE_SET:
		return write_container(writer, &instance, "{}", depth);
	case BASE_TYPE:
		class = python_find_type(python, object);
		return g_string_append_printf(text, "<class '%s'>", class ? class->name : "?");
	case BASE_MODULE:
		return write_named(
			writer, "<module '",
			contents_look_up(python, find_dict(python, &instance), "__name__"), "'>");
	case BASE_CODE:
		return write_runner(writer, type, object);
	case BASE_FUNCTION:
		return write_runner(
			writer, type,
			image_word(python->image, object + python->layout.function_code));
	case BASE_FRAME:
	case BASE_GENERATOR:
		return write_runner(writer, type, frames_of(python, object).code);
	case BASE_ARRAY:
		return g_string_append_printf(text, "<%s of %" G_GUINT64_FORMAT " elements>",
					      type->name, contents_array(python, object).length);
	default:
		if (type->is_built_in && g_str_equal(type->name, "NoneType"))
			g_string_append(text, "None");
		else
			write_instance(writer, &instance, depth);
	}
}

struct showing {
	struct reference_sink sink; /* first, so that it leads to the rest */
	const struct python *python;
	struct display *display;
	bool are_attributes, is_full;
	size_t count;
	const struct frame *frame;
};

static char *write_briefly(const struct showing *showing, target_addr object)
{
	struct writer writer = {showing->python, g_string_new(NULL), showing->display->max_depth,
				showing->display->max_length};
	write_object(&writer, object, 1);
	return g_string_free(writer.text, FALSE);
}

/* The address is that of the allocation, which the user can give to `show`. */
static bool add_field(struct showing *showing, const char *name, target_addr value)
{
	g_autofree char *text = write_briefly(showing, value);
	object_id id = python_find_object(showing->python, value);
	showing->is_full =
		showing->is_full ||
		!showing->display->add_field(
			showing->display, name, text,
			id == NO_OBJECT ? 0 : heap_address(showing->python->reading->heap, id));
	return !showing->is_full;
}

static bool add_part(void *context, struct part part)
{
	struct showing *showing = context;
	g_autoptr(GString) name = g_string_new(part.name);
	g_autofree char *key =
		part.key && !showing->are_attributes ? write_briefly(showing, part.key) : NULL;
	if (showing->are_attributes)
		contents_append_name(showing->python, part.key, name);
	else if (key)
		g_string_printf(name, "[%s]", key);
	else
		g_string_printf(name, "[%zu]", showing->count++);
	return add_field(showing, name->str, part.value);
}

static void add_local(struct reference_sink *sink, target_addr slot, target_addr pointer,
		      enum reference_kind kind, enum role role G_GNUC_UNUSED)
{
	struct showing *showing = (struct showing *)sink;
	if (kind == REFERENCE_UNKNOWN || slot < showing->frame->slots.first || showing->is_full)
		return;
	g_autoptr(GString) name = g_string_new(NULL);
	frames_append_name(showing->python, showing->frame, slot, name);
	add_field(showing, name->str, pointer);
}

static void add_locals(struct showing *showing, object_id id, const struct instance *instance)
{
	struct frame own = frames_of(showing->python, instance->address);
	size_t count = 1;
	const struct frame *frames = instance->type->base == BASE_GREENLET
					     ? stacks_of_greenlet(showing->python, id, &count)
					     : &own;
	for (size_t i = 0; i < count; i++) {
		showing->frame = &frames[i];
		frames_visit(showing->python, showing->frame, &showing->sink);
	}
}

/* An object's storage is shown as that object. */
bool python_show(const struct reading *reading, object_id id, struct display *display)
{
	const struct python *python = reading->state;
	enum role role = python->roles[id];
	if (role < ROLE_OBJECT || role == ROLE_FREED || role >= ROLE_SPARE_BLOCK)
		return false;
	struct instance instance = python_instance(python, id);
	write_object(
		&(struct writer){python, display->text, display->max_depth, display->max_length},
		instance.address, 0);
	struct showing showing = {{add_local}, python, display, .are_attributes = true};
	add_locals(&showing, id, &instance);
	visit_attributes(python, &instance, add_part, &showing);
	showing.are_attributes = false;
	visit_entries(python, &instance, add_part, &showing);
	return true;
}

static struct text find_text(const struct python *python, const struct instance *owner)
{
	struct array array;
	switch (owner->type->base) {
	case BASE_STRING:
		return contents_string(python, owner->address);
	case BASE_BYTES:
		return contents_bytes(python, owner->address);
	case BASE_BYTEARRAY:
		return contents_bytearray(python, owner->address);
	case BASE_ARRAY:
		array = contents_array(python, owner->address);
		return (struct text){array.data,
				     array.kind == ARRAY_OF_NUMBERS ? array.length * array.item_size
								    : 0,
				     1, NULL};
	default:
		return (struct text){0};
	}
}

bool python_show_contents(const struct reading *reading, object_id id, struct contents *contents)
{
	const struct python *python = reading->state;
	enum role role = python->roles[id];
	if (role != ROLE_OBJECT && role != ROLE_DATA && role != ROLE_ARRAY)
		return false;
	struct instance owner = python_instance(python, id);
	struct text text = find_text(python, &owner);
	*contents = (struct contents){range_at(text.start, text.length * text.width),
				      owner.type->base != BASE_STRING ? CONTENTS_BYTES
				      : text.width == 1               ? CONTENTS_LATIN1
				      : text.width == 2               ? CONTENTS_UTF16
								      : CONTENTS_UTF32};
	/* They are in the object or in its buffer, and only that one has them. */
	return text.length &&
	       range_holds(python_block(python, id), text.start, range_size(contents->range));
}
