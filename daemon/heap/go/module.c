#include "heap/go/module.h"

#include <string.h>

enum {
	INDEX_ENTRY = 8, /* the offsets of a function's code and of its record */
	NO_FUNCTION_DATA = -1,
};

/* debug/buildinfo/buildinfo.go */
char *go_module_version(const struct image *image, const struct module *elf)
{
	enum {
		FLAGS = 15,
		IS_INLINE = 2, /* from 1.18; before that there is a pointer to a string */
		POINTER = 16,
		INLINE = 32,
		LONGEST = 127,
	};
	Elf_Scn *section = elf->file ? module_find_section(elf->file->elf, ".go.buildinfo") : NULL;
	GElf_Shdr header;
	if (!section || !gelf_getshdr(section, &header))
		return NULL;
	uint64_t size = 0;
	const uint8_t *bytes = module_bytes(elf, header.sh_addr + elf->bias, &size);
	if (bytes && size > INLINE + 1 && bytes[FLAGS] & IS_INLINE)
		return g_strndup((const char *)bytes + INLINE + 1,
				 MIN(bytes[INLINE], size - INLINE - 1));
	target_addr string = image_word(image, header.sh_addr + elf->bias + POINTER);
	size = MIN(image_word(image, string + TARGET_WORD), LONGEST);
	bytes = image_view(image, image_word(image, string), size);
	return g_strndup(bytes ? (const char *)bytes : "", bytes ? size : 0);
}

static bool is_record(const struct image *image, const struct module *elf, const uint8_t *bytes)
{
	target_addr header = load_u64(bytes + MODULE_HEADER * TARGET_WORD);
	uint64_t distance = load_u64(bytes + MODULE_NAMES * TARGET_WORD) - header;
	if (distance < TABLE_HEADER_END || distance > TARGET_PAGE || !range_has(elf->range, header))
		return false;
	uint32_t magic = image_word(image, header);
	return (magic == TABLE_MAGIC_1_18 || magic == TABLE_MAGIC_1_20) &&
	       image_word(image, header + TABLE_NAMES_OFFSET) == distance;
}

static target_addr find_record(const struct image *image, const struct module *elf)
{
	for (size_t i = elf->file->segment_count; i-- > 0;) {
		const GElf_Phdr *segment = &elf->file->segments[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		target_addr at = align_up(elf->bias + segment->p_vaddr, TARGET_WORD);
		target_addr end = elf->bias + segment->p_vaddr + segment->p_filesz;
		uint64_t size;
		for (const uint8_t *bytes;
		     at < end && (bytes = image_view_from(image, at, &size)) && size; at += size)
			for (uint64_t k = 0; k + 2 * TARGET_WORD <= MIN(size, end - at);
			     k += TARGET_WORD)
				if (is_record(image, elf, bytes + k))
					return at + k;
	}
	return 0;
}

static struct cursor slice_at(const struct image *image, const uint64_t *slice, unsigned element)
{
	uint64_t size = (uint64_t)(uint32_t)slice[1] * element;
	const uint8_t *bytes = image_view(image, slice[0], size);
	return cursor_over(bytes, bytes ? size : 0);
}

static struct range section_at(const struct module *elf, const uint64_t *bounds)
{
	return range_common((struct range){bounds[0], bounds[1]}, elf->range);
}

/* The two masks lie near the record's end, each after its number of bits. */
static void find_masks(struct go_module *module, const uint64_t *words)
{
	uint64_t in_data = range_size(module->data.range) / TARGET_WORD;
	uint64_t in_bss = range_size(module->bss.range) / TARGET_WORD;
	for (unsigned i = MODULE_MOST_WORDS - 4; i > MODULE_TYPE_LINKS && !module->bss.mask; i--) {
		if ((uint32_t)words[i] != in_data || (uint32_t)words[i + 2] != in_bss)
			continue;
		module->data.mask = image_view(module->image, words[i + 1], (in_data + 7) / 8);
		module->bss.mask = image_view(module->image, words[i + 3], (in_bss + 7) / 8);
		module->bss.mask_address = words[i + 3];
	}
}

bool go_module_find(struct go_module *module, const struct image *image, const struct module *elf,
		    unsigned minor)
{
	target_addr record = find_record(image, elf);
	if (!record)
		return false;
	uint64_t words[MODULE_MOST_WORDS];
	for (unsigned i = 0; i < MODULE_MOST_WORDS; i++)
		words[i] = image_word(image, record + i * TARGET_WORD);
	const uint64_t *later = words + (minor >= GO_WITH_START_LINE ? MODULE_COVERAGE_WORDS : 0);
	*module = (struct go_module){
		.image = image,
		.elf = elf,
		.minor = minor,
		.text = section_at(elf, words + MODULE_TEXT),
		.types = section_at(elf, later + MODULE_TYPES),
		.plain_bss = section_at(elf, words + MODULE_PLAIN_BSS),
		.data = {section_at(elf, words + MODULE_DATA)},
		.bss = {section_at(elf, words + MODULE_BSS)},
		.rodata = later[MODULE_RODATA],
		.function_data = later[MODULE_FUNCTION_DATA],
		.names = slice_at(image, words + MODULE_NAMES, 1),
		.units = slice_at(image, words + MODULE_UNITS, sizeof(uint32_t)),
		.files = slice_at(image, words + MODULE_FILES, 1),
		.pc_values = slice_at(image, words + MODULE_PC_VALUES, 1),
		.functions = slice_at(image, words + MODULE_FUNCTIONS, 1),
		.index = slice_at(image, words + MODULE_INDEX, INDEX_ENTRY),
		.type_links =
			slice_at(image, later + MODULE_TYPE_LINKS + (minor >= GO_WITH_TABLE_END),
				 sizeof(uint32_t)),
	};
	find_masks(module, words);
	return true;
}

static struct cursor skipping(struct cursor table, uint64_t offset)
{
	cursor_take(&table, offset);
	return table;
}

static const char *string_in(struct cursor table, uint64_t offset)
{
	table = skipping(table, offset);
	return (table.failed ? NULL : cursor_string(&table)) ?: "?";
}

static unsigned record_size(const struct go_module *module)
{
	return FUNCTION_END + (module->minor >= GO_WITH_START_LINE ? sizeof(uint32_t) : 0);
}

/* The index has one more entry, for the end of the last function. */
size_t go_module_function_count(const struct go_module *module)
{
	return MAX(module->index.left / INDEX_ENTRY, 1) - 1;
}

static target_addr entry_at(const struct go_module *module, size_t index)
{
	return module->text.start + load_u32(module->index.at + index * INDEX_ENTRY);
}

bool go_module_function_at(const struct go_module *module, size_t index,
			   struct go_function *function)
{
	struct cursor rest =
		skipping(module->functions,
			 load_u32(module->index.at + index * INDEX_ENTRY + sizeof(uint32_t)));
	unsigned size = record_size(module);
	const uint8_t *record = cursor_take(&rest, size);
	if (!record || rest.failed ||
	    !cursor_take(&rest, ((uint64_t)load_u32(record + FUNCTION_TABLE_COUNT) +
				 record[size - FUNCTION_DATA_COUNT_BEFORE_END]) *
					sizeof(uint32_t)))
		return false;
	*function = (struct go_function){module,
					 entry_at(module, index),
					 entry_at(module, index + 1),
					 string_in(module->names, load_u32(record + FUNCTION_NAME)),
					 record,
					 record[size - FUNCTION_FLAGS_BEFORE_END]};
	return true;
}

bool go_module_function(const GArray *modules, target_addr code, struct go_function *function)
{
	FOR_EACH_IN (const struct go_module, module, modules) {
		if (!range_has(module->text, code))
			continue;
		size_t before = COUNT_LEADING(i, go_module_function_count(module),
					      entry_at(module, i) <= code);
		return before && go_module_function_at(module, before - 1, function) &&
		       code < function->end;
	}
	return false;
}

static uint32_t read_varint(struct cursor *cursor)
{
	uint32_t value = 0;
	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* A table is pairs of a change in the value, zigzag coded, and the bytes of code that have it. */
static int32_t look_up(const struct go_function *function, uint32_t table, target_addr code)
{
	struct cursor cursor = skipping(function->module->pc_values, table);
	uint32_t value = -1;
	for (target_addr at = function->entry; table && !cursor.failed;) {
		uint32_t change = read_varint(&cursor);
		if (!change && at != function->entry)
			break;
		value += -(change & 1) ^ change >> 1;
		at += read_varint(&cursor);
		if (code < at)
			return value;
	}
	return -1;
}

int32_t go_function_frame_size(const struct go_function *function, target_addr code)
{
	return look_up(function, load_u32(function->record + FUNCTION_FRAME_SIZES), code);
}

/* The offsets of a function's tables follow its record, and those of its data follow them. */
static uint32_t offset_after_record(const struct go_function *function, uint64_t index)
{
	return load_u32(function->record + record_size(function->module) +
			index * sizeof(uint32_t));
}

int32_t go_function_value(const struct go_function *function, enum go_pc_table table,
			  target_addr code)
{
	return table < load_u32(function->record + FUNCTION_TABLE_COUNT)
		       ? look_up(function, offset_after_record(function, table), code)
		       : -1;
}

target_addr go_function_data(const struct go_function *function, enum go_function_data which)
{
	const uint8_t *record = function->record;
	if (which >= record[record_size(function->module) - FUNCTION_DATA_COUNT_BEFORE_END])
		return 0;
	uint32_t offset = offset_after_record(
		function, (uint64_t)load_u32(record + FUNCTION_TABLE_COUNT) + which);
	return offset == (uint32_t)NO_FUNCTION_DATA ? 0 : function->module->function_data + offset;
}

struct go_place go_function_place(const struct go_function *function, target_addr *code)
{
	const struct go_module *module = function->module;
	const uint8_t *record = function->record;
	uint32_t file = look_up(function, load_u32(record + FUNCTION_FILES), *code);
	struct cursor unit = skipping(
		module->units, ((uint64_t)load_u32(record + FUNCTION_UNIT) + file) * sizeof(file));
	uint32_t file_name = cursor_u32(&unit);
	struct go_place place = {function->name,
				 unit.failed ? "?" : string_in(module->files, file_name),
				 look_up(function, load_u32(record + FUNCTION_LINES), *code)};

	int32_t index = go_function_value(function, GO_INLINED_INDEXES, *code);
	bool is_old = module->minor < GO_WITH_START_LINE;
	uint64_t size = is_old ? INLINED_1_19_END : INLINED_END;
	target_addr calls = go_function_data(function, GO_INLINED_CALLS);
	const uint8_t *call =
		calls && index >= 0 ? image_view(module->image, calls + index * size, size) : NULL;
	*code = 0;
	if (call) {
		const uint8_t *name = call + (is_old ? INLINED_1_19_NAME : INLINED_NAME);
		place.function = string_in(module->names, load_u32(name));
		*code = function->entry + load_u32(name + INLINED_CALL_AFTER_NAME);
	}
	return place;
}
