#include "stub/modules.h"

#include <string.h>

#include "stub/elf_file.h"
#include "stub/proc.h"

static bool same_file(const struct area *one, const struct area *other)
{
	return one->inode == other->inode && one->device == other->device;
}

/* A file that is mapped only as data is not read, as that could wait for a disk or a device. */
static bool may_start_module(const struct maps *maps, const struct area *first)
{
	if (!first->inode || first->file_offset || first->shared || !first->readable)
		return false;
	const struct area *end = maps->areas.items + maps->areas.count;
	for (const struct area *area = first; area < end && area < first + 8; area++)
		if (area->executable && same_file(area, first))
			return true;
	return false;
}

bool modules_describe(int memory, const struct maps *maps, const struct area *first,
		      Wire__Module *module)
{
	struct elf_file elf;
	if (!may_start_module(maps, first) || !elf_file_open(&elf, memory, first->range.start))
		return false;
	wire__module__init(module);
	uint64_t span = elf_file_span(&elf);
	bool has_code = false;
	const struct area *end = maps->areas.items + maps->areas.count;
	for (const struct area *area = first;
	     area < end && area->range.start - first->range.start < span; area++) {
		if (!same_file(area, first))
			continue;
		has_code |= area->executable;
		module->end = area->range.end;
	}
	module->path = first->path;
	module->start = first->range.start;
	module->device = first->device;
	module->inode = first->inode;
	struct build_id id = elf_file_build_id(&elf);
	module->build_id.data = scratch_alloc(id.size);
	if (!has_code || !module->build_id.data)
		return false;
	module->build_id.len = id.size;
	memcpy(module->build_id.data, id.bytes, id.size);
	return true;
}

static target_addr program_entry(pid_t pid)
{
	Elf64_auxv_t vector[64] = {0};
	proc_read(pid, "auxv", (char *)vector, sizeof(vector));
	for (size_t i = 0; i < COUNT_OF(vector); i++)
		if (vector[i].a_type == AT_ENTRY)
			return vector[i].a_un.a_val;
	return 0;
}

bool modules_list(pid_t pid, int memory, const struct maps *maps, Wire__ModuleList *list)
{
	LIST(Wire__Module *) modules = {0};
	target_addr entry = program_entry(pid), covered = 0;
	FOR_EACH (area, &maps->areas) {
		Wire__Module module;
		if (area->range.start < covered || !modules_describe(memory, maps, area, &module))
			continue;
		covered = module.end;
		module.is_program = range_has((struct range){module.start, module.end}, entry);
		Wire__Module **slot = LIST_APPEND(&modules);
		if (!slot || !(*slot = scratch_alloc(sizeof(module))))
			return false;
		**slot = module;
	}
	wire__module_list__init(list);
	list->n_modules = modules.count;
	list->modules = modules.items;
	return true;
}
