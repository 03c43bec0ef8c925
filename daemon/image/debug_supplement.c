#include "image/debug_supplement.h"

#include <dwarf.h>
#include <string.h>

enum {
	MAX_ID_SIZE = 64,
	LEB_MORE = 0x80,
	LEB_BITS = 7,
};

struct link {
	const char *name;
	struct cursor id;
	bool is_supplement;
};

static struct cursor section_bytes(Elf *elf, const char *name)
{
	Elf_Scn *section = module_find_section(elf, name);
	if (section)
		elf_compress(section, 0, 0);
	Elf_Data *data = elf_getdata(section, NULL);
	return cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
}

static uint64_t take_leb(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += LEB_BITS) {
		uint8_t byte = cursor_u8(cursor);
		value |= shift < 64 ? (uint64_t)(byte & ~LEB_MORE) << shift : 0;
		if (!(byte & LEB_MORE))
			return value;
	}
}

static struct link read_standard_link(Elf *elf)
{
	struct cursor bytes = section_bytes(elf, ".debug_sup");
	cursor_u16(&bytes); /* the version */
	struct link link = {.is_supplement = cursor_u8(&bytes)};
	link.name = cursor_string(&bytes);
	size_t size = take_leb(&bytes);
	link.id = cursor_over(cursor_take(&bytes, size), size);
	return link;
}

static char *spell(struct cursor id)
{
	return id.failed || id.left > MAX_ID_SIZE ? NULL : module_spell_id(id.at, id.left);
}

const char *debug_supplement_link(Elf *elf, char **id)
{
	struct link link = {.id = section_bytes(elf, ".gnu_debugaltlink")};
	if (module_find_section(elf, ".gnu_debugaltlink"))
		link.name = cursor_string(&link.id);
	else if (module_find_section(elf, ".debug_sup"))
		link = read_standard_link(elf);
	else
		return NULL;
	*id = spell(link.id);
	return link.name ?: "";
}

char *debug_supplement_own_id(Elf *elf)
{
	struct link link = read_standard_link(elf);
	return link.is_supplement ? spell(link.id) : module_read_build_id(elf);
}

/* Copies one abbreviation, or the 0 that ends a table of them (DWARF 5, 7.5.3). */
static void copy_abbreviation(struct cursor *from, GByteArray *to)
{
	static const uint8_t gnu_form[] = {(DW_FORM_GNU_ref_alt & (LEB_MORE - 1)) | LEB_MORE,
					   DW_FORM_GNU_ref_alt >> LEB_BITS};
	const uint8_t *uncopied = from->at;
	bool has_more = take_leb(from) != 0;
	if (has_more) {
		take_leb(from);  /* the tag */
		cursor_u8(from); /* whether it has children */
	}
	while (has_more) {
		uint64_t attribute = take_leb(from);
		const uint8_t *at_form = from->at;
		uint64_t form = take_leb(from);
		if (form == DW_FORM_implicit_const)
			take_leb(from);
		if (form == DW_FORM_ref_sup4) {
			g_byte_array_append(to, uncopied, at_form - uncopied);
			g_byte_array_append(to, gnu_form, sizeof(gnu_form));
			uncopied = from->at;
		}
		has_more = attribute || form;
	}
	if (!from->failed)
		g_byte_array_append(to, uncopied, from->at - uncopied);
}

/* Updates each unit's offset into .debug_abbrev, since GNU's form takes a byte more there. */
static bool follow_moves(GHashTable *sections, const char *name, GHashTable *moves)
{
	struct cursor original = debug_sections_get(sections, name);
	if (!original.left)
		return true;
	uint8_t *copy = g_memdup2(original.at, original.left);
	debug_sections_set(sections, name, g_bytes_new_take(copy, original.left));
	for (struct cursor units = cursor_over(copy, original.left); units.left;) {
		uint32_t size = cursor_u32(&units);
		struct cursor unit = cursor_over(cursor_take(&units, size), size);
		if (cursor_u16(&unit) >= 5)
			cursor_u16(&unit); /* the unit's type, and the size of an address */
		uint8_t *field = (uint8_t *)unit.at;
		void *moved;
		if (!g_hash_table_lookup_extended(moves, GUINT_TO_POINTER(cursor_u32(&unit)), NULL,
						  &moved) ||
		    unit.failed)
			return false;
		memcpy(field, &(uint32_t){GPOINTER_TO_UINT(moved)}, sizeof(uint32_t));
	}
	return true;
}

bool debug_supplement_use_gnu_forms(GHashTable *sections)
{
	struct cursor from = debug_sections_get(sections, ".debug_abbrev");
	const uint8_t *start = from.at;
	GByteArray *to = g_byte_array_new();
	g_autoptr(GHashTable) moves = g_hash_table_new(NULL, NULL);
	while (from.left && !from.failed) {
		g_hash_table_insert(moves, GUINT_TO_POINTER(from.at - start),
				    GUINT_TO_POINTER(to->len));
		copy_abbreviation(&from, to);
	}
	debug_sections_set(sections, ".debug_abbrev", g_byte_array_free_to_bytes(to));
	return !from.failed && follow_moves(sections, ".debug_info", moves) &&
	       follow_moves(sections, ".debug_types", moves);
}
