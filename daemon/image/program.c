#include "image/program.h"

/* A position-independent one is told from a library by its entry for debuggers. */
static bool is_executable(const struct module *module)
{
	GElf_Ehdr header;
	struct range dynamic;
	uint64_t available;
	if (!module->file || !gelf_getehdr(module->file->elf, &header))
		return false;
	if (header.e_type == ET_EXEC)
		return true;
	const uint8_t *entries = module_segment(module, PT_DYNAMIC, &dynamic)
					 ? module_bytes(module, dynamic.start, &available)
					 : NULL;
	for (uint64_t at = 0;
	     entries && at + sizeof(Elf64_Dyn) <= MIN(available, range_size(dynamic));
	     at += sizeof(Elf64_Dyn))
		if (load_u64(entries + at) == DT_DEBUG)
			return true;
	return false;
}

/* musl's is also its C library. */
static bool is_loader(const struct module *module)
{
	const char *name = module_name(module);
	return (g_str_has_prefix(name, "ld-") || g_str_equal(name, "libc.so")) && module->file &&
	       !is_executable(module);
}

void program_find_behind_loader(const GPtrArray *modules)
{
	struct module *loader = NULL, *program = NULL;
	FOR_EACH_POINTER (struct module, module, modules)
		if (module->is_program && is_loader(module))
			loader = module;
	unsigned count = 0;
	FOR_EACH_POINTER (struct module, module, modules) {
		if (loader && is_executable(module)) {
			program = module;
			count++;
		}
	}
	if (count == 1) {
		loader->is_program = false;
		program->is_program = true;
	}
}
