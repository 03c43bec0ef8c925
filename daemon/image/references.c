#include "image/references.h"

enum {
	REX_W_MASK = 0xf8,
	REX_W = 0x48,
	OPCODE_STORE = 0x89,
	OPCODE_LOAD = 0x8b,
	OPCODE_LEA = 0x8d,
	OPCODE_MOVE_CONSTANT = 0xb8, /* plus a register's number */
	MODRM_MASK = 0xc7,
	MODRM_RIP_RELATIVE = 0x05,
	MODRM_HAS_SIB = 0x04,
	SIB_BASE_MASK = 0x07,
	SIB_NO_BASE = 0x05,
	LONGEST_INSTRUCTION = 8,
};

/* The address in the file that an instruction at `at` mentions, or 0. */
static uint64_t mentioned_by(const uint8_t *code, uint64_t at, bool is_fixed)
{
	enum {
		RIP_RELATIVE_LENGTH = 7
	};
	if (is_fixed && (code[0] & REX_W_MASK) == OPCODE_MOVE_CONSTANT)
		return load_u32(code + 1);
	if ((code[0] & REX_W_MASK) != REX_W ||
	    (code[1] != OPCODE_LEA && code[1] != OPCODE_LOAD && code[1] != OPCODE_STORE))
		return 0;
	if ((code[2] & MODRM_MASK) == MODRM_RIP_RELATIVE)
		return at + RIP_RELATIVE_LENGTH + (int32_t)load_u32(code + 3);
	bool is_indexed =
		(code[2] & MODRM_MASK) == MODRM_HAS_SIB && (code[3] & SIB_BASE_MASK) == SIB_NO_BASE;
	return is_fixed && is_indexed ? load_u32(code + 4) : 0;
}

static int compare_addresses(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static GArray *find_references(const struct module *module)
{
	const struct module_file *file = module->file;
	const GElf_Phdr *end = file->segments + file->segment_count;
	struct range data = {UINT64_MAX, 0};
	for (const GElf_Phdr *segment = file->segments; segment < end; segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			data = (struct range){MIN(data.start, segment->p_vaddr),
					      segment->p_vaddr + segment->p_memsz};
	GArray *found = ARRAY_OF(uint64_t);
	for (const GElf_Phdr *segment = file->segments; segment < end; segment++) {
		uint64_t size = 0;
		const uint8_t *code =
			segment->p_type == PT_LOAD && segment->p_flags & PF_X
				? module_bytes(module, segment->p_vaddr + module->bias, &size)
				: NULL;
		for (uint64_t at = 0; code && at + LONGEST_INSTRUCTION <= size; at++) {
			uint64_t address =
				mentioned_by(code + at, segment->p_vaddr + at, !module->bias);
			if (address % TARGET_WORD == 0 && address >= data.start &&
			    address < data.end)
				g_array_append_val(found, address);
		}
	}
	g_array_sort(found, compare_addresses);
	return found;
}

struct range references_variable_at(const struct module *module, target_addr address)
{
	if (!module->file)
		return (struct range){0};
	GArray *all = g_datalist_get_data(&module->file->memos, "references");
	if (!all)
		g_datalist_set_data_full(&module->file->memos, "references",
					 all = find_references(module),
					 (GDestroyNotify)g_array_unref);
	const uint64_t *starts = (const uint64_t *)all->data;
	size_t before = COUNT_LEADING(i, all->len, starts[i] + module->bias <= address);
	return (struct range){before ? starts[before - 1] + module->bias : module->range.start,
			      before < all->len ? starts[before] + module->bias
						: module->range.end};
}
