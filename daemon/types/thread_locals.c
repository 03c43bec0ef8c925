/* After Drepper, "ELF Handling For Thread-Local Storage": variant II, which x86-64 has. */
#include "types/thread_locals.h"

#include "image/threads.h"

/* The program's block ends at the thread pointer. */
static struct tls_route route_of_program(Elf *elf)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_TLS)
			continue;
		uint64_t alignment = MAX(header.p_align, 1), skew = header.p_vaddr % alignment;
		return (struct tls_route){TLS_FIXED,
					  skew - align_up(header.p_memsz + skew, alignment)};
	}
	return (struct tls_route){0};
}

/* The loader has written a library's route into that library's own offset table. */
static struct tls_route route_in_relocations(const struct image *image, const struct module *module,
					     Elf_Scn *section, Elf_Scn *symbols)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela entry;
	for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
		uint64_t kind = GELF_R_TYPE(entry.r_info), index = GELF_R_SYM(entry.r_info);
		GElf_Sym symbol = {0};
		if ((kind != R_X86_64_DTPMOD64 && kind != R_X86_64_TPOFF64) ||
		    (index && (!gelf_getsym(elf_getdata(symbols, NULL), (int)index, &symbol) ||
			       symbol.st_shndx == SHN_UNDEF)))
			continue;
		uint64_t value = image_word(image, module->bias + entry.r_offset);
		if (value && kind == R_X86_64_DTPMOD64)
			return (struct tls_route){TLS_TABLE, value};
		if (value)
			return (struct tls_route){TLS_FIXED,
						  value - symbol.st_value - entry.r_addend};
	}
	return (struct tls_route){0};
}

struct tls_route thread_locals_route(const struct image *image, const struct module *module)
{
	Elf *elf = module->file->elf;
	if (module->is_program)
		return route_of_program(elf);
	struct tls_route route = {0};
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; !route.kind && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			route = route_in_relocations(image, module, section,
						     elf_getscn(elf, header.sh_link));
	return route;
}

target_addr thread_locals_block(const struct image *image, const struct thread *thread,
				struct tls_route route)
{
	target_addr pointer = thread->registers[CPU_THREAD_POINTER];
	if (!pointer || route.kind == TLS_UNKNOWN)
		return 0;
	if (route.kind == TLS_FIXED)
		return pointer + route.number;
	return threads_dynamic_tls(image, pointer, route.number);
}
