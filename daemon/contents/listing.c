#include "contents/listing.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdlib.h>

#include "image/symbols.h"
#include "report/text/text.h"

enum {
	/* Only a runtime that overlooks its limits writes so much. */
	MAX_COLUMNS = 8 * LISTING_MAX_TEXT
};

static void clear_field(void *data)
{
	struct field *field = data;
	g_free(field->name);
	g_free(field->value);
}

struct listing *listing_create(const struct analysis *analysis, object_id id)
{
	struct listing *listing = g_new0(struct listing, 1);
	listing->analysis = analysis;
	listing->id = id;
	listing->fields = ARRAY_WITH_CLEAR(struct field, clear_field);
	return listing;
}

void listing_destroy(struct listing *listing)
{
	g_array_unref(listing->fields);
	g_free(listing->text);
	g_free(listing);
}

static char *printable(const char *text)
{
	GString *out = g_string_new(NULL);
	text_append_fitted(out, text, MAX_COLUMNS);
	return g_string_free(out, FALSE);
}

void listing_set_text(struct listing *listing, const char *text)
{
	g_free(listing->text);
	listing->text = printable(text);
}

bool listing_is_full(struct listing *listing)
{
	listing->is_cut |= listing->fields->len >= LISTING_MAX_FIELDS;
	return listing->fields->len >= LISTING_MAX_FIELDS;
}

static object_id counted_object_at(const struct analysis *analysis, target_addr address)
{
	object_id id = heap_find(analysis->heap, address);
	return id != NO_OBJECT && graph_counts(analysis->graph, id) ? id : NO_OBJECT;
}

bool listing_knows_address(const struct listing *listing, target_addr address)
{
	return counted_object_at(listing->analysis, address) != NO_OBJECT ||
	       modules_find(listing->analysis->image->modules, address);
}

const uint8_t *listing_bytes_at(const struct listing *listing, target_addr address, uint64_t *size)
{
	const struct heap *heap = listing->analysis->heap;
	const uint8_t *bytes = image_view_from(heap->image, address, size);
	object_id id = counted_object_at(listing->analysis, address);
	if (bytes && id != NO_OBJECT)
		*size = MIN(*size, heap_address(heap, id) + heap_size(heap, id) - address);
	return bytes;
}

static void append_module_place(GString *text, const struct module *module, target_addr address)
{
	struct symbol symbol;
	if (!symbols_find_at(module, address, &symbol)) {
		g_string_append_printf(text, " <%s+0x%" PRIx64 ">", module_name(module),
				       address - module->bias);
		return;
	}
	char *plain = cplus_demangle(symbol.name, DMGL_AUTO);
	g_string_append_printf(text, " <%s", plain ?: symbol.name);
	free(plain);
	if (address != symbol.range.start)
		g_string_append_printf(text, " +%" PRIu64, address - symbol.range.start);
	g_string_append_c(text, '>');
}

void listing_add(struct listing *listing, const char *name, const char *value, target_addr pointer)
{
	if (listing_is_full(listing))
		return;
	const struct analysis *analysis = listing->analysis;
	struct field field = {.name = printable(name)};
	g_autoptr(GString) text = g_string_new(value);
	if (pointer)
		g_string_append_printf(text, "%s0x%" PRIx64, text->len ? " at " : "", pointer);
	object_id id = counted_object_at(analysis, pointer);
	const struct module *module = modules_find(analysis->image->modules, pointer);
	if (id != NO_OBJECT) {
		field.pointer = pointer;
		field.key = keys_text(analysis->keys, names_of(analysis->names, id)->key);
		uint64_t offset = pointer - heap_address(analysis->heap, id);
		g_string_append(text, " (");
		if (offset)
			g_string_append_printf(text, "%" PRIu64 " B into ", offset);
		g_string_append_printf(text, "%s)", id == listing->id ? "itself" : field.key);
	} else if (module) {
		append_module_place(text, module, pointer);
	}
	field.value = printable(text->str);
	g_array_append_val(listing->fields, field);
}
