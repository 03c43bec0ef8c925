/* Writes an object much as fmt's %+v would, with strings in quotes. */
#include <inttypes.h>
#include <string.h>

#include "heap/go/internal.h"

enum {
	/* runtime/map.go: a slot's byte is below this if it is empty, or has been moved. */
	LEAST_TOP_HASH = 5,
	CONTROL_IS_EMPTY = 0x80, /* internal/runtime/maps/group.go */
	MAX_BUCKETS = 1 << 16,
	/* Words of a map's header, and of a Swiss map's table. */
	HEADER_STORAGE = 2,
	HEADER_OLD_BUCKETS = 3,
	HEADER_DIRECTORY_LENGTH = 3,
	TABLE_GROUPS = 2,
	TABLE_MASK = 3,
};

struct writer {
	const struct go *go;
	const struct display *display;
	GString *text;
};

static void write_value(const struct writer *writer, struct go_type *type, target_addr address,
			unsigned depth);

/* Writes what comes before an item, or "..." if there is no room for it. */
static bool begin_item(const struct writer *writer, bool is_first, unsigned depth)
{
	bool has_room = writer->text->len < writer->display->max_length &&
			depth < writer->display->max_depth;
	g_string_append(g_string_append(writer->text, is_first ? "" : " "), has_room ? "" : "...");
	return has_room;
}

static uint64_t word_of(const struct writer *writer, target_addr address, unsigned index)
{
	return image_word(writer->go->image, address + index * TARGET_WORD);
}

static void write_quoted(const struct writer *writer, target_addr address, uint64_t length)
{
	uint64_t shown = MIN(length, writer->display->max_length);
	const char *bytes = (const char *)image_view(writer->go->image, address, shown);
	GString *text = g_string_append_c(writer->text, '"');
	uint64_t at = 0;
	while (bytes && at < shown && text->len < writer->display->max_length) {
		gunichar character = g_utf8_get_char_validated(bytes + at, shown - at);
		if (!g_unichar_validate(character) || !g_unichar_isprint(character)) {
			g_string_append_printf(text, "\\x%02x", (uint8_t)bytes[at++]);
			continue;
		}
		g_string_append(text, character == '"' || character == '\\' ? "\\" : "");
		g_string_append_unichar(text, character);
		at += g_unichar_to_utf8(character, NULL);
	}
	g_string_append(text, at < length ? "\"..." : "\"");
}

static void write_elements(const struct writer *writer, struct go_type *element,
			   target_addr address, uint64_t count, unsigned depth)
{
	if (element && element->kind == GO_UINT8)
		return write_quoted(writer, address, count);
	g_string_append_c(writer->text, '[');
	for (uint64_t i = 0; element && i < count && begin_item(writer, !i, depth); i++)
		write_value(writer, element, address + i * element->size, depth + 1);
	g_string_append_c(writer->text, ']');
}

static void write_struct(const struct writer *writer, const struct go_type *type,
			 target_addr address, unsigned depth)
{
	g_string_append_c(writer->text, '{');
	for (uint32_t i = 0; i < type->field_count && begin_item(writer, !i, depth); i++) {
		g_string_append_printf(writer->text, "%s:", type->fields[i].name);
		write_value(writer, type->fields[i].type, address + type->fields[i].offset,
			    depth + 1);
	}
	g_string_append_c(writer->text, '}');
}

struct entries {
	const struct writer *writer;
	const struct go_type *map;
	unsigned depth;
	uint64_t written, buckets;
};

static target_addr stored_at(const struct writer *writer, const struct go_type *type,
			     target_addr address)
{
	return type->size > MAP_LARGEST_INLINE ? word_of(writer, address, 0) : address;
}

/* These return false once there is no room for more. */
static bool write_entry(struct entries *entries, target_addr key, target_addr element)
{
	const struct writer *writer = entries->writer;
	const struct go_type *map = entries->map;
	if (!begin_item(writer, !entries->written++, entries->depth))
		return false;
	write_value(writer, map->key, stored_at(writer, map->key, key), entries->depth + 1);
	g_string_append_c(writer->text, ':');
	write_value(writer, map->element, stored_at(writer, map->element, element),
		    entries->depth + 1);
	return true;
}

/* The fields are those that types.c has given a bucket or a group. */
static bool write_buckets(struct entries *entries, const struct go_type *bucket, target_addr first,
			  uint64_t count)
{
	const struct writer *writer = entries->writer;
	bool is_swiss = writer->go->types->has_swiss_maps;
	const struct go_field *keys = &bucket->fields[1], *elements = is_swiss ? keys : keys + 1;
	uint64_t key_step = keys->type->size / MAP_SLOTS, step = elements->type->size / MAP_SLOTS;
	uint64_t offset = elements->offset + (is_swiss ? keys->type->element->fields[1].offset : 0);
	for (uint64_t i = 0; first && i < count; i++) {
		for (target_addr at = first + i * bucket->size; at;
		     at = is_swiss ? 0 : word_of(writer, at + elements[1].offset, 0)) {
			if (++entries->buckets > MAX_BUCKETS)
				return begin_item(writer, !entries->written, UINT_MAX);
			uint64_t marks = word_of(writer, at, 0);
			for (unsigned k = 0; k < MAP_SLOTS; k++, marks >>= 8)
				if ((is_swiss ? !(marks & CONTROL_IS_EMPTY)
					      : (uint8_t)marks >= LEAST_TOP_HASH) &&
				    !write_entry(entries, at + keys->offset + k * key_step,
						 at + offset + k * step))
					return false;
		}
	}
	return true;
}

static void write_entries(struct entries *entries, target_addr header)
{
	const struct writer *writer = entries->writer;
	const struct go_type *link = entries->map->fields[HEADER_STORAGE].type;
	target_addr storage = word_of(writer, header, HEADER_STORAGE);
	struct go_object old;
	if (link->kind == GO_BUCKETS_POINTER) {
		unsigned log =
			word_of(writer,
				header + HEADER_STORAGE * TARGET_WORD - MAP_LOG_BEFORE_BUCKETS, 0) %
			64;
		target_addr before = word_of(writer, header, HEADER_OLD_BUCKETS);
		/* While it grows, the old array is as long as the new one or half as long. */
		if (write_buckets(entries, link->element, storage, UINT64_C(1) << log) &&
		    go_object_at(writer->go, before, &old))
			write_buckets(entries, link->element, before,
				      UINT64_C(1) << log >>
					      (range_size(old.data) < link->element->size << log));
		return;
	}
	uint64_t length = MIN(word_of(writer, header, HEADER_DIRECTORY_LENGTH), MAX_BUCKETS);
	if (!length)
		write_buckets(entries, link->other, storage, 1);
	/* Neighbours in the directory may share a table. */
	for (target_addr i = 0, last = 0; i < length; i++) {
		target_addr table = word_of(writer, storage, i);
		if (table != last &&
		    !write_buckets(entries, link->other, word_of(writer, table, TABLE_GROUPS),
				   word_of(writer, table, TABLE_MASK) + 1))
			return;
		last = table;
	}
}

static void write_map(const struct writer *writer, struct go_type *header, target_addr address,
		      unsigned depth)
{
	g_string_append(writer->text, "map[");
	if (address && go_types_complete(writer->go->types, header))
		write_entries(&(struct entries){writer, header, depth, 0, 0}, address);
	g_string_append_c(writer->text, ']');
}

static void write_number(const struct writer *writer, const struct go_type *type, uint64_t bits)
{
	unsigned unused = 64 - 8 * CLAMP(type->size, 1, sizeof(bits));
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	union {
		uint64_t bits;
		float narrow;
		double wide;
	} number = {bits};
	if (type->kind == GO_BOOL)
		g_string_append(writer->text, (uint8_t)bits ? "true" : "false");
	else if (type->kind <= GO_INT64)
		g_string_append_printf(writer->text, "%" PRId64,
				       (int64_t)(bits << unused) >> unused);
	else if (type->kind < GO_UINTPTR)
		g_string_append_printf(writer->text, "%" PRIu64, bits << unused >> unused);
	else if (type->kind == GO_FLOAT32)
		g_string_append(writer->text,
				g_ascii_formatd(digits, sizeof(digits), "%.7g", number.narrow));
	else if (type->kind == GO_FLOAT64)
		g_string_append(writer->text,
				g_ascii_formatd(digits, sizeof(digits), "%.15g", number.wide));
	else if (bits || type->kind == GO_UINTPTR)
		g_string_append_printf(writer->text, "0x%" PRIx64, bits);
	else
		g_string_append(writer->text, "nil");
}

static void write_complex(const struct writer *writer, const struct go_type *type,
			  target_addr address)
{
	struct go_type part = {.kind = type->kind == GO_COMPLEX64 ? GO_FLOAT32 : GO_FLOAT64,
			       .size = type->size / 2};
	uint64_t imaginary = word_of(writer, address + part.size, 0);
	g_string_append_c(writer->text, '(');
	write_number(writer, &part, word_of(writer, address, 0));
	g_string_append(writer->text, imaginary >> (8 * part.size - 1) % 64 & 1 ? "" : "+");
	write_number(writer, &part, imaginary);
	g_string_append(writer->text, "i)");
}

static void write_interface(const struct writer *writer, target_addr address, unsigned depth)
{
	struct go_type *dynamic = go_types_dynamic(writer->go->types, word_of(writer, address, 0));
	if (!dynamic) {
		g_string_append(writer->text, word_of(writer, address, 0) ? "?" : "nil");
		return;
	}
	g_string_append_printf(writer->text, dynamic->kind == GO_POINTER ? "(%s)(" : "%s(",
			       dynamic->name);
	if (begin_item(writer, true, depth))
		write_value(writer, dynamic,
			    go_type_is_direct(dynamic) ? address + TARGET_WORD
						       : word_of(writer, address, 1),
			    depth + 1);
	g_string_append_c(writer->text, ')');
}

static void write_value(const struct writer *writer, struct go_type *type, target_addr address,
			unsigned depth)
{
	uint64_t first = word_of(writer, address, 0);
	struct go_function function;
	switch (go_types_complete(writer->go->types, type)->kind) {
	case GO_STRING:
		return write_quoted(writer, first, word_of(writer, address, 1));
	case GO_SLICE:
		return write_elements(writer, type->element, first, word_of(writer, address, 1),
				      depth);
	case GO_ARRAY:
		return write_elements(writer, type->element, address, type->length, depth);
	case GO_STRUCT:
		return write_struct(writer, type, address, depth);
	case GO_MAP:
		return write_map(writer, type->other, first, depth);
	case GO_MAP_HEADER:
		return write_map(writer, type, address, depth);
	case GO_INTERFACE:
		return write_interface(writer, address, depth);
	case GO_COMPLEX64:
	case GO_COMPLEX128:
		return write_complex(writer, type, address);
	case GO_FUNC:
		if (!go_module_function(writer->go->modules, word_of(writer, first, 0), &function))
			return write_number(writer, type, first);
		g_string_append(writer->text, function.name);
		return;
	default:
		return write_number(writer, type, first);
	}
}

static bool add_field(const struct go *go, struct display *display, const char *name,
		      struct go_type *type, target_addr address)
{
	g_autoptr(GString) value = g_string_new(NULL);
	write_value(&(struct writer){go, display, value}, type, address, 0);
	bool is_reference = type->kind > GO_ARRAY && type->kind != GO_STRUCT && type->slot_count;
	target_addr pointer =
		is_reference ? image_word(go->image, address + type->slots->offset) : 0;
	bool is_only_address = pointer && g_str_has_prefix(value->str, "0x");
	return display->add_field(display, name, is_only_address ? NULL : value->str, pointer);
}

bool go_show_contents(const struct reading *reading, object_id id, struct contents *contents)
{
	const struct go *go = reading->state;
	struct go_shape shape = go_shape_in(go, *go_state(go, id));
	if (!shape.type || !shape.is_array || shape.type->kind != GO_UINT8)
		return false;
	uint64_t size = heap_size(reading->heap, id), extent = ((uint32_t *)go->extents.data)[id];
	/* No length is known of what only a variable holds. */
	if (extent)
		size = MIN(size, extent);
	while (!extent && size && !heap_bytes(reading->heap, id)[size - 1])
		size--;
	*contents =
		(struct contents){range_at(heap_address(reading->heap, id), size), CONTENTS_BYTES};
	return true;
}

static bool add_call(void *context, const struct go_function *function, target_addr code)
{
	struct display *display = context;
	bool has_room = !(function->flags & FUNCTION_IS_OUTERMOST);
	for (unsigned i = 0; has_room && code && i < GO_MAX_INLINED; i++) {
		struct go_place place = go_function_place(function, &code);
		g_autofree char *where = g_strdup_printf("%s:%d", place.file, place.line);
		has_room = display->add_field(display, place.function, where, 0);
	}
	return has_room;
}

bool go_show(const struct reading *reading, object_id id, struct display *display)
{
	struct go *go = reading->state;
	const struct writer writer = {go, display, display->text};
	struct go_shape shape = go_shape_in(go, *go_state(go, id));
	struct go_type *type = shape.type;
	struct go_object object;
	struct contents contents;
	const struct go_goroutine *goroutine =
		ranges_find_element(go->goroutines, heap_address(reading->heap, id));
	if (goroutine && goroutine->sp) {
		go_stacks_visit_calls(go, goroutine, add_call, display);
		return true;
	}
	if (go_show_contents(reading, id, &contents)) {
		write_quoted(&writer, contents.range.start, range_size(contents.range));
		return true;
	}
	if (!type || !type->size || g_str_has_suffix(type->name, " storage") ||
	    !go_object_at(go, heap_address(reading->heap, id), &object))
		return false;
	if (shape.is_array && type->is_part && type->field_count == 1)
		type = type->fields->type; /* a channel's buffer */
	target_addr address = object.data.start;
	if (shape.is_array) {
		for (uint64_t i = 0; i < range_size(object.data) / type->size; i++) {
			g_autofree char *name = g_strdup_printf("[%" PRIu64 "]", i);
			if (!add_field(go, display, name, type, address + i * type->size))
				break;
		}
	} else if (type->kind == GO_STRUCT) {
		for (const struct go_field *field = type->fields;
		     field < type->fields + type->field_count &&
		     add_field(go, display, field->name, field->type, address + field->offset);)
			field++;
	} else {
		write_value(&writer, type, address, 0);
	}
	return true;
}
