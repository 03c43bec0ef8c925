#include "image/functions.h"

#include <dwarf.h>
#include <string.h>

#include "base/array.h"
#include "base/cursor.h"
#include "image/symbols.h"

/* The table in .eh_frame_hdr, as every linker for x86-64 writes it (LSB Core, 10.6.2). */
struct search_table {
	target_addr base;
	const uint8_t *entries;
	uint32_t count;
};

enum {
	ENTRY_SIZE = 2 * sizeof(int32_t)
};

static bool open_table(const struct module *module, struct search_table *table)
{
	struct range header;
	uint64_t available = 0;
	if (!module_segment(module, PT_GNU_EH_FRAME, &header))
		return false;
	const uint8_t *bytes = module_bytes(module, header.start, &available);
	struct cursor cursor = cursor_over(bytes, available);
	static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4};
	const uint8_t *version_and_encodings = cursor_take(&cursor, sizeof(usual));
	if (!version_and_encodings || memcmp(version_and_encodings, usual, sizeof(usual)) != 0)
		return false;
	cursor_u32(&cursor); /* where .eh_frame is */
	table->base = header.start;
	table->count = cursor_u32(&cursor);
	table->entries = cursor_take(&cursor, (size_t)table->count * ENTRY_SIZE);
	return !cursor.failed;
}

static target_addr start_at(const struct search_table *table, size_t index)
{
	return table->base + (int32_t)load_u32(table->entries + index * ENTRY_SIZE);
}

bool functions_find(const struct module *module, target_addr address, struct range *function)
{
	struct search_table table;
	if (open_table(module, &table)) {
		size_t low = COUNT_LEADING(i, table.count, start_at(&table, i) <= address);
		if (low > 0 && low < table.count) {
			*function =
				(struct range){start_at(&table, low - 1), start_at(&table, low)};
			return true;
		}
	}
	struct symbol symbol;
	if (!symbols_find_at(module, address, &symbol) || symbol.type != STT_FUNC)
		return false;
	*function = symbol.range;
	return true;
}
