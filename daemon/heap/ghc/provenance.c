/*
 * Each Haskell module has a node of entries in the program's data (IpeBufferListNode of rts/IPE.h).
 * The runtime empties the list of nodes at its first lookup, so we scan the writable segments for
 * what looks like one, and sort the entries by info pointer.
 */
#include "heap/ghc/provenance.h"

enum {
	MAX_ENTRIES = 1 << 24,
	MAX_STRING = 64 << 10,
	NONE = -1,
};

/* Offsets. A field of an entry is a string's place in the node's table, in 32 bits. */
struct format {
	unsigned node_size, strings, count;
	int is_compressed, tables, entries,
		node_module; /* with no `entries`, they follow the node */
	unsigned entry_size, table_name, type, label, file, span;
	int entry_module;
};

static const struct format formats[] = {
	[PROVENANCE_INLINE] = {.node_size = 24,
			       .strings = 8,
			       .count = 16,
			       .is_compressed = NONE,
			       .tables = NONE,
			       .entries = NONE,
			       .node_module = NONE,
			       .entry_size = 40,
			       .table_name = 8,
			       .type = 16,
			       .label = 20,
			       .entry_module = 24,
			       .file = 28,
			       .span = 32},
	[PROVENANCE_SPLIT] = {.node_size = 72,
			      .strings = 48,
			      .count = 16,
			      .is_compressed = 8,
			      .tables = 24,
			      .entries = 32,
			      .node_module = 68,
			      .entry_size = 24,
			      .table_name = 0,
			      .type = 8,
			      .label = 12,
			      .entry_module = NONE,
			      .file = 16,
			      .span = 20},
};

struct entry {
	target_addr info;
	const uint8_t *node, *bytes;
};

struct provenance_map {
	const struct ghc *ghc;
	const struct format *format;
	GArray *entries; /* by info pointer */
};

static const char *string_of(const struct provenance_map *map, const uint8_t *node,
			     const uint8_t *field)
{
	return image_string(map->ghc->image,
			    load_u64(node + map->format->strings) + load_u32(field), MAX_STRING)
		       ?: "";
}

static void try_node(struct provenance_map *map, target_addr address, const uint8_t *node)
{
	const struct format *format = map->format;
	const struct image *image = map->ghc->image;
	uint64_t count = load_u64(node + format->count);
	if (!count || count > MAX_ENTRIES - map->entries->len ||
	    (format->is_compressed != NONE && load_u64(node + format->is_compressed)))
		return;
	target_addr first = format->entries == NONE ? address + format->node_size
						    : load_u64(node + format->entries);
	const uint8_t *entries = image_view(image, first, count * format->entry_size);
	if (!entries ||
	    !g_str_has_suffix(string_of(map, node, entries + format->table_name), "_info"))
		return;
	const uint8_t *tables =
		format->tables == NONE
			? entries
			: image_view(image, load_u64(node + format->tables), count * TARGET_WORD);
	size_t step = format->tables == NONE ? format->entry_size : TARGET_WORD;
	if (!tables || !info_find(map->ghc, load_u64(tables)))
		return;
	for (uint64_t i = 0; i < count; i++) {
		struct entry entry = {load_u64(tables + i * step), node,
				      entries + i * format->entry_size};
		g_array_append_val(map->entries, entry);
	}
}

static void search(struct provenance_map *map, const struct module *module,
		   const GElf_Phdr *segment)
{
	target_addr start = align_up(module->bias + segment->p_vaddr, TARGET_WORD);
	struct range data = range_common(range_at(start, segment->p_filesz), module->range);
	const struct format *format = map->format;
	for (uint64_t available; data.start < data.end; data.start += available) {
		const uint8_t *bytes = image_view_from(map->ghc->image, data.start, &available);
		available = bytes ? MIN(available, range_size(data)) : TARGET_PAGE;
		for (uint64_t at = 0; bytes && at + format->node_size <= available;
		     at += TARGET_WORD)
			if (range_has(module->range, load_u64(bytes + at + format->strings)))
				try_node(map, data.start + at, bytes + at);
	}
}

struct provenance_map *provenance_find(const struct ghc *ghc)
{
	struct provenance_map *map = g_new(struct provenance_map, 1);
	enum provenance_format format = ghc->runtime.version->provenance;
	*map = (struct provenance_map){ghc, &formats[format], ARRAY_OF(struct entry)};
	for (guint i = 0; format != PROVENANCE_NONE && i < ghc->image->modules->len; i++) {
		const struct module *module = modules_at(ghc->image->modules, i);
		for (size_t k = 0; module->file && k < module->file->segment_count; k++) {
			const GElf_Phdr *segment = &module->file->segments[k];
			if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
				search(map, module, segment);
		}
	}
	g_array_sort(map->entries, ranges_compare_addresses);
	return map;
}

void provenance_destroy(struct provenance_map *map)
{
	g_array_unref(map->entries);
	g_free(map);
}

bool provenance_is_empty(const struct provenance_map *map)
{
	return !map->entries->len;
}

bool provenance_look_up(const struct provenance_map *map, target_addr info,
			struct provenance *provenance)
{
	guint index;
	if (!g_array_binary_search(map->entries, &(struct entry){.info = info},
				   ranges_compare_addresses, &index))
		return false;
	const struct entry *entry = &g_array_index(map->entries, struct entry, index);
	const struct format *format = map->format;
	*provenance = (struct provenance){
		.module = string_of(map, entry->node,
				    format->entry_module == NONE
					    ? entry->node + format->node_module
					    : entry->bytes + format->entry_module),
		.label = string_of(map, entry->node, entry->bytes + format->label),
		.type = string_of(map, entry->node, entry->bytes + format->type),
		.file = string_of(map, entry->node, entry->bytes + format->file),
		.span = string_of(map, entry->node, entry->bytes + format->span),
	};
	return true;
}
