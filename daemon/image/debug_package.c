#include "image/debug_package.h"

#include <string.h>

#include "image/debug_files.h"

enum {
	MAX_COLUMNS = 8,
	STRING_OFFSETS_HEADER = 8, /* from DWARF 5 on */
};

struct debug_package {
	struct debug_file file;
	GHashTable *sections;
	bool is_standard;
	uint32_t column_count, unit_count, slot_count;
	const uint8_t *ids, *rows, *kinds, *offsets, *sizes;
};

static uint32_t number_at(const uint8_t *table, size_t index)
{
	return load_u32(table + index * sizeof(uint32_t));
}

static bool read_index(struct debug_package *package)
{
	struct cursor index = debug_sections_get(package->sections, ".debug_cu_index");
	uint32_t version = cursor_u32(&index);
	package->is_standard = version == 5;
	package->column_count = cursor_u32(&index);
	package->unit_count = cursor_u32(&index);
	package->slot_count = cursor_u32(&index);
	size_t row_size = package->column_count * sizeof(uint32_t);
	package->ids = cursor_take(&index, package->slot_count * sizeof(uint64_t));
	package->rows = cursor_take(&index, package->slot_count * sizeof(uint32_t));
	package->kinds = cursor_take(&index, row_size);
	package->offsets = cursor_take(&index, package->unit_count * row_size);
	package->sizes = cursor_take(&index, package->unit_count * row_size);
	return !index.failed && package->column_count <= MAX_COLUMNS &&
	       (package->is_standard || version == 2);
}

struct debug_package *debug_package_open(int fd)
{
	struct debug_package *package = g_new0(struct debug_package, 1);
	if (debug_files_open(fd, &package->file) &&
	    (package->sections = debug_sections_read(package->file.elf, NULL)) &&
	    read_index(package))
		return package;
	debug_package_destroy(package);
	return NULL;
}

void debug_package_destroy(struct debug_package *package)
{
	g_clear_pointer(&package->sections, g_hash_table_unref);
	debug_files_close(&package->file);
	g_free(package);
}

/* The index is a hash table. Rows count from 1, and 0 is none. */
static uint32_t find_row(const struct debug_package *package, uint64_t id)
{
	uint32_t mask = package->slot_count - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
	for (uint32_t tries = 0; tries < package->slot_count;
	     tries++, slot = (slot + step) & mask) {
		uint32_t row = number_at(package->rows, slot);
		if (!row || load_u64(package->ids + slot * sizeof(id)) == id)
			return row <= package->unit_count ? row : 0;
	}
	return 0;
}

/* By a column's DW_SECT_ number. NULL for macros, which we do not read. */
static const char *section_name(const struct debug_package *package, uint32_t kind)
{
	switch (kind) {
	case 1:
		return ".debug_info.dwo";
	case 3:
		return ".debug_abbrev.dwo";
	case 4:
		return ".debug_line.dwo";
	case 5:
		return package->is_standard ? ".debug_loclists.dwo" : ".debug_loc.dwo";
	case 6:
		return ".debug_str_offsets.dwo";
	case 8:
		return package->is_standard ? ".debug_rnglists.dwo" : NULL;
	default:
		return NULL;
	}
}

/* All units share one section of strings, which is too large to copy for each. */
static bool add_own_strings(const struct debug_package *package, GHashTable *unit)
{
	struct cursor all = debug_sections_get(package->sections, ".debug_str.dwo");
	struct cursor old = debug_sections_get(unit, ".debug_str_offsets.dwo");
	size_t header_size = package->is_standard ? MIN(STRING_OFFSETS_HEADER, old.left) : 0;
	GByteArray *offsets = g_byte_array_new(), *strings = g_byte_array_new();
	g_byte_array_append(offsets, cursor_take(&old, header_size), header_size);
	while (old.left && !old.failed) {
		struct cursor rest = all;
		cursor_take(&rest, cursor_u32(&old));
		const char *text = cursor_string(&rest);
		old.failed |= rest.failed || strings->len > G_MAXINT32;
		g_byte_array_append(offsets, (const uint8_t *)&strings->len, sizeof(uint32_t));
		if (!old.failed)
			g_byte_array_append(strings, (const uint8_t *)text, strlen(text) + 1);
	}
	debug_sections_set(unit, ".debug_str_offsets.dwo", g_byte_array_free_to_bytes(offsets));
	debug_sections_set(unit, ".debug_str.dwo", g_byte_array_free_to_bytes(strings));
	return !old.failed;
}

GHashTable *debug_package_unit(const struct debug_package *package, uint64_t id)
{
	uint32_t row = find_row(package, id);
	if (!row)
		return NULL;
	g_autoptr(GHashTable) unit = debug_sections_create();
	for (size_t column = 0; column < package->column_count; column++) {
		const char *name = section_name(package, number_at(package->kinds, column));
		if (!name)
			continue;
		size_t cell = (size_t)(row - 1) * package->column_count + column;
		size_t size = number_at(package->sizes, cell);
		struct cursor whole = debug_sections_get(package->sections, name);
		cursor_take(&whole, number_at(package->offsets, cell));
		const uint8_t *part = cursor_take(&whole, size);
		if (whole.failed)
			return NULL;
		debug_sections_set(unit, name, g_bytes_new_static(part, size));
	}
	return add_own_strings(package, unit) ? g_steal_pointer(&unit) : NULL;
}
