#include "heap/ghc/runtime.h"

#include <string.h>

#include "image/x86_64.h"

#define MEMO_NAME "ghc runtime"

/* Of rts/RtsMessages.c, which passes the version to it. */
static const char marker[] = "    (GHC version %s for %s)\n";

struct strings {
	const char *start, *end;
};

/* What is kept with a module's file. */
struct memo {
	bool is_runtime;
	struct runtime runtime; /* with the file's addresses */
};

static struct strings constants_of(const struct module_file *file)
{
	const char *bytes = (const char *)file->bytes;
	GElf_Shdr header;
	if (gelf_getshdr(module_find_section(file->elf, ".rodata"), &header) &&
	    range_holds(range_at(0, file->size), header.sh_offset, header.sh_size))
		return (struct strings){bytes + header.sh_offset,
					bytes + header.sh_offset + header.sh_size};
	return (struct strings){bytes, bytes + file->size};
}

/* Whether a string such as "9.6.6" starts there. */
static bool read_release(const struct module *module, target_addr address, struct runtime *runtime)
{
	uint64_t available;
	const char *text = (const char *)module_bytes(module, address, &available);
	if (!text || !g_ascii_isdigit(*text) ||
	    !memchr(text, 0, MIN(available, sizeof(runtime->release))) ||
	    !g_regex_match_simple("^[0-9]+(\\.[0-9]+){1,3}$", text, G_REGEX_RAW, 0))
		return false;
	g_strlcpy(runtime->release, text, sizeof(runtime->release));
	char *rest;
	unsigned major = g_ascii_strtoull(text, &rest, 10);
	runtime->version = versions_find(major, g_ascii_strtoull(rest + 1, NULL, 10));
	return true;
}

/* The runtime is linked after the Haskell code, so the search starts at the end. */
static bool find_release_in(const struct module *module, target_addr code, uint64_t size,
			    target_addr mark, struct runtime *runtime)
{
	enum {
		ARGUMENTS_SPAN = 48
	};
	uint64_t available = 0;
	const uint8_t *bytes = module_bytes(module, code, &available);
	uint64_t end = MIN(size, available) - MIN(MIN(size, available), CPU_OPERAND_SIZE);
	for (uint64_t at = end; at--;) {
		if (cpu_absolute_operand(bytes + at) != mark &&
		    cpu_relative_operand(bytes + at, code + at) != mark)
			continue;
		for (uint64_t near = at - MIN(at, ARGUMENTS_SPAN);
		     near < MIN(at + ARGUMENTS_SPAN, end); near++)
			if (read_release(module, cpu_absolute_operand(bytes + near), runtime) ||
			    read_release(module, cpu_relative_operand(bytes + near, code + near),
					 runtime))
				return true;
	}
	return false;
}

/* A program holds other versions too, so this takes the one that is printed with the marker. */
static void find_release(const struct module *module, uint64_t mark_offset, struct runtime *runtime)
{
	const GElf_Phdr *first = module->file->segments, *end = first + module->file->segment_count;
	target_addr mark = 0;
	for (const GElf_Phdr *at = first; at < end; at++)
		if (at->p_type == PT_LOAD &&
		    range_has(range_at(at->p_offset, at->p_filesz), mark_offset))
			mark = module->bias + at->p_vaddr + (mark_offset - at->p_offset);
	for (const GElf_Phdr *at = first; at < end; at++)
		if (at->p_type == PT_LOAD && at->p_flags & PF_X &&
		    find_release_in(module, module->bias + at->p_vaddr, at->p_filesz, mark,
				    runtime))
			return;
}

/* The way is what +RTS --info prints, such as "rts_thr_dyn". */
static bool find_way(struct strings strings, struct runtime *runtime)
{
	enum {
		LONGEST_WAY = 32
	};
	g_autoptr(GRegex) way = g_regex_new("^rts(_(v|thr|debug|p|l|dyn))+$", G_REGEX_RAW, 0, NULL);
	for (const char *at = strings.start;
	     (at = memmem(at, strings.end - at, "rts_", strlen("rts_"))); at++) {
		if (!memchr(at, 0, MIN(strings.end - at, LONGEST_WAY)) ||
		    (at > strings.start && at[-1]) || !g_regex_match(way, at, 0, NULL))
			continue;
		runtime->is_threaded = strstr(at, "_thr");
		runtime->is_profiled = strstr(at, "_p");
		return true;
	}
	return false;
}

static struct range find_variables(const struct module_file *file)
{
	struct range variables = {0};
	for (const GElf_Phdr *at = file->segments; at < file->segments + file->segment_count; at++)
		if (at->p_type == PT_LOAD && at->p_memsz > at->p_filesz &&
		    range_holds((struct range){0, TARGET_ADDRESS_END}, at->p_vaddr, at->p_memsz))
			variables =
				(struct range){align_down(at->p_vaddr + at->p_filesz, TARGET_WORD),
					       align_down(at->p_vaddr + at->p_memsz, TARGET_WORD)};
	return variables;
}

static struct memo *search(const struct module *module)
{
	const struct module_file *file = module->file;
	struct memo *memo = g_new0(struct memo, 1);
	struct strings strings = constants_of(file);
	const char *mark =
		memmem(strings.start, strings.end - strings.start, marker, sizeof(marker));
	memo->is_runtime = mark && find_way(strings, &memo->runtime);
	if (memo->is_runtime) {
		find_release(module, (const uint8_t *)mark - file->bytes, &memo->runtime);
		memo->runtime.variables = find_variables(file);
	}
	return memo;
}

bool runtime_find(const GPtrArray *modules, bool everywhere, struct runtime *runtime)
{
	FOR_EACH_POINTER (const struct module, module, modules) {
		if (!module->file)
			continue;
		struct memo *memo = g_datalist_get_data(&module->file->memos, MEMO_NAME);
		if (!memo && (everywhere || module->is_program ||
			      g_str_has_prefix(module_name(module), "libHSrts"))) {
			memo = search(module);
			g_datalist_set_data_full(&module->file->memos, MEMO_NAME, memo, g_free);
		}
		if (memo && memo->is_runtime) {
			*runtime = memo->runtime;
			runtime->variables = range_at(runtime->variables.start + module->bias,
						      range_size(runtime->variables));
			return true;
		}
	}
	return false;
}
