#include "heap/ghc/runtime.h"

#include <string.h>

#define MEMO_NAME "ghc runtime"

/* Of rts/RtsMessages.c, which passes the version to it. */
static const char marker[] = "(GHC version %s for %s)\n";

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
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) == 0)
		for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
			GElf_Shdr header;
			if (gelf_getshdr(section, &header) &&
			    !g_strcmp0(elf_strptr(file->elf, names, header.sh_name), ".rodata") &&
			    range_holds(range_at(0, file->size), header.sh_offset, header.sh_size))
				return (struct strings){bytes + header.sh_offset,
							bytes + header.sh_offset + header.sh_size};
		}
	return (struct strings){bytes, bytes + file->size};
}

/* Whether a whole string such as "9.6.6" starts here. */
static bool read_release(struct strings strings, const char *at, struct runtime *runtime)
{
	if (at <= strings.start || at >= strings.end || at[-1] || !g_ascii_isdigit(*at))
		return false;
	size_t room = MIN((size_t)(strings.end - at), sizeof(runtime->release));
	if (!memchr(at, 0, room) ||
	    !g_regex_match_simple("^([7-9]|1[0-9])(\\.[0-9]+){2,3}$", at, G_REGEX_RAW, 0))
		return false;
	g_strlcpy(runtime->release, at, sizeof(runtime->release));
	char *rest;
	unsigned major = g_ascii_strtoull(at, &rest, 10);
	runtime->version = versions_find(major, g_ascii_strtoull(rest + 1, NULL, 10));
	return true;
}

/* A program may hold the versions of other things. The runtime's is the nearest to its marker. */
static void find_release(struct strings strings, const char *mark, struct runtime *runtime)
{
	size_t before = mark - strings.start, after = strings.end - mark;
	for (size_t distance = 1; distance < MAX(before, after); distance++)
		if ((distance < before && read_release(strings, mark - distance, runtime)) ||
		    (distance < after && read_release(strings, mark + distance, runtime)))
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

static struct memo *search(const struct module_file *file)
{
	struct memo *memo = g_new0(struct memo, 1);
	struct strings strings = constants_of(file);
	const char *mark =
		memmem(strings.start, strings.end - strings.start, marker, sizeof(marker));
	memo->is_runtime = mark && find_way(strings, &memo->runtime);
	if (memo->is_runtime) {
		find_release(strings, mark, &memo->runtime);
		memo->runtime.variables = find_variables(file);
	}
	return memo;
}

bool runtime_find(const GPtrArray *modules, bool everywhere, struct runtime *runtime)
{
	for (guint i = 0; i < modules->len; i++) {
		const struct module *module = modules_at(modules, i);
		if (!module->file)
			continue;
		struct memo *memo = g_datalist_get_data(&module->file->memos, MEMO_NAME);
		if (!memo && (everywhere || module->is_program ||
			      g_str_has_prefix(module_name(module), "libHSrts"))) {
			memo = search(module->file);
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
