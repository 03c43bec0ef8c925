#include "heap/constants.h"

#include <string.h>

#include "image/x86_64.h"

static target_addr search_range(const struct module *module, struct range range,
				const struct constant *constant)
{
	uint64_t available = 0;
	const uint8_t *bytes = module_bytes(module, range.start, &available);
	const uint8_t *found = bytes ? memmem(bytes, MIN(available, range_size(range)),
					      constant->bytes, constant->size)
				     : NULL;
	return found ? range.start + (found - bytes) : 0;
}

static target_addr search(const struct module *module, const struct constant *constant)
{
	GElf_Shdr header;
	Elf_Scn *section = module_find_section(module->file->elf, ".rodata");
	if (section && gelf_getshdr(section, &header))
		return search_range(module, range_at(module->bias + header.sh_addr, header.sh_size),
				    constant);
	target_addr found = 0;
	for (size_t i = 0; !found && i < module->file->segment_count; i++) {
		const GElf_Phdr *segment = &module->file->segments[i];
		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
			found = search_range(
				module,
				range_at(module->bias + segment->p_vaddr, segment->p_filesz),
				constant);
	}
	return found;
}

target_addr constants_find(const struct module *module, const struct constant *constant)
{
	enum {
		ABSENT = 1 /* no constant lies in the file's header */
	};
	if (!module->file)
		return 0;
	GData **memos = &module->file->memos;
	uint64_t offset = GPOINTER_TO_SIZE(g_datalist_get_data(memos, constant->name));
	if (!offset) {
		target_addr found = search(module, constant);
		offset = found ? found - module->bias : ABSENT;
		g_datalist_set_data(memos, constant->name, GSIZE_TO_POINTER(offset));
	}
	return offset == ABSENT ? 0 : module->bias + offset;
}

static void add_uses(const struct module *module, target_addr start, const GArray *addresses,
		     GArray *uses)
{
	struct range hull = {UINT64_MAX, 0};
	FOR_EACH_IN (const target_addr, address, addresses)
		hull = (struct range){MIN(hull.start, *address), MAX(hull.end, *address + 1)};
	uint64_t size = 0;
	const uint8_t *code = module_bytes(module, start, &size);
	for (uint64_t at = 0; at + CPU_OPERAND_SIZE <= size; at++) {
		/* An operand counts from its end or, in a program at a fixed address, from 0. */
		target_addr place = start + at, absolute = module->bias ? 0 : load_u32(code + at);
		target_addr relative = place + CPU_OPERAND_SIZE + (int32_t)load_u32(code + at);
		if (G_LIKELY(!range_has(hull, relative) && !range_has(hull, absolute)))
			continue;
		FOR_EACH_IN (const target_addr, address, addresses)
			if (*address == relative || *address == absolute)
				g_array_append_val(uses, place);
	}
}

GArray *constants_find_uses(const struct module *module, const GArray *addresses)
{
	GArray *uses = ARRAY_OF(target_addr);
	for (size_t i = 0; addresses->len && i < module->file->segment_count; i++) {
		const GElf_Phdr *segment = &module->file->segments[i];
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			add_uses(module, module->bias + segment->p_vaddr, addresses, uses);
	}
	return uses;
}
