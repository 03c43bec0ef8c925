#include "heap/ghc/code_names.h"

#include <dwarf.h>
#include <string.h>

#include "heap/ghc/provenance.h"
#include "heap/ghc/z_code.h"
#include "image/debug_info.h"
#include "image/symbols.h"

#define MEMO_NAME "ghc code names"

enum {
	MAX_DISTANCE_TO_SYMBOL = 32 << 10,
	MAX_TYPE_CHARACTERS = 200,
};

/* What is kept with a module's file. */
struct memo {
	GHashTable *names; /* struct code_name, by the file's address */
	bool is_searched, has_map;
};

struct code_names {
	struct provenance_map *map; /* found when first needed */
	const struct module *program;
	Dwarf *dwarf; /* the program's, or NULL */
	pthread_mutex_t lock;
};

static void destroy_name(void *data)
{
	struct code_name *name = data;
	g_free(name->binding);
	g_free(name->type);
	g_free(name->file);
	g_free(name->span);
	g_free(name);
}

static void destroy_memo(void *data)
{
	g_hash_table_unref(((struct memo *)data)->names);
	g_free(data);
}

static struct memo *memo_of(const struct module *module)
{
	struct memo *memo = g_datalist_get_data(&module->file->memos, MEMO_NAME);
	if (!memo) {
		memo = g_new0(struct memo, 1);
		memo->names = g_hash_table_new_full(NULL, NULL, NULL, destroy_name);
		g_datalist_set_data_full(&module->file->memos, MEMO_NAME, memo, destroy_memo);
	}
	return memo;
}

static const struct provenance_map *map_of(struct code_names *names, const struct ghc *ghc)
{
	return names->map = names->map ?: provenance_find(ghc);
}

static void advise(struct code_names *names, const struct ghc *ghc)
{
	struct memo *memo = memo_of(names->program);
	if (!memo->is_searched)
		memo->has_map = !provenance_is_empty(map_of(names, ghc));
	memo->is_searched = true;
	if (!memo->has_map && !names->dwarf)
		notes_add(
			ghc->reading->notes, NOTE_ADVICE,
			"only exported symbols, if any, name Haskell's top-level values, thunks and stack frames; for the name and line of each, build the program with %s",
			ghc->runtime.version->provenance == PROVENANCE_NONE
				? "-g and do not strip it, or with GHC 9.6 and -finfo-table-map"
				: "-finfo-table-map");
}

struct code_names *code_names_create(const struct ghc *ghc)
{
	struct code_names *names = g_new0(struct code_names, 1);
	pthread_mutex_init(&names->lock, NULL);
	FOR_EACH_POINTER (const struct module, module, ghc->image->modules)
		if (module->is_program && module->file)
			names->program = module;
	if (!names->program)
		return names;
	struct debug_files *files = debug_files_create();
	struct debug_info *info = debug_info_find(files, names->program);
	names->dwarf = info ? debug_info_dwarf(info) : NULL;
	debug_files_destroy(files);
	advise(names, ghc);
	return names;
}

void code_names_destroy(struct code_names *names)
{
	g_clear_pointer(&names->map, provenance_destroy);
	pthread_mutex_destroy(&names->lock);
	g_free(names);
}

/* GHC breaks a long type into indented lines. */
static char *shorten_type(const char *type)
{
	GString *text = g_string_new(NULL);
	for (; *type && (text->len < MAX_TYPE_CHARACTERS || (*type & 0xc0) == 0x80); type++)
		if (!g_ascii_isspace(*type) || !g_ascii_isspace(type[1]))
			g_string_append_c(text, g_ascii_isspace(*type) ? ' ' : *type);
	return g_string_free(g_string_append(text, *type ? "..." : ""), FALSE);
}

static bool read_map(const struct provenance_map *map, target_addr code, struct code_name *name)
{
	struct provenance from;
	if (!provenance_look_up(map, code, &from))
		return false;
	/* Code that was inlined from a library has only its module. */
	if (from.label[0] || !name->binding || name->is_near) {
		g_free(name->binding);
		name->binding =
			g_strconcat(from.module, from.label[0] ? "." : "", from.label, NULL);
		name->is_near = false;
	}
	name->type = from.type[0] ? shorten_type(from.type) : NULL;
	name->file = from.file[0] ? g_strdup(from.file) : NULL;
	name->span = g_strdup(from.span);
	return true;
}

/* A local closure has no symbol. Its code comes before that of the binding that it is part of. */
static void read_symbols(const struct module *module, target_addr code, struct code_name *name)
{
	struct symbol symbol;
	if (!symbols_find_at(module, code, &symbol)) {
		size_t count = symbols_count(module);
		size_t next = COUNT_LEADING(i, count,
					    symbols_at(module, i).type == STT_TLS ||
						    symbols_at(module, i).range.start < code);
		if (next == count)
			return;
		symbol = symbols_at(module, next);
		if (symbol.range.start - code > MAX_DISTANCE_TO_SYMBOL)
			return;
		name->is_near = symbol.range.start != code;
	}
	name->binding = z_code_name(symbol.name);
	name->is_application =
		!name->is_near && g_pattern_match_simple("stg_ap_?_upd_info", symbol.name);
}

/*
 * Code that is from no one binding is named after a label, such as "c3zG". Its blocks have labels
 * that were made just before or after it.
 */
static bool is_made_up(Dwarf_Die *procedure, const char *name)
{
	Dwarf_Die block;
	const char *label = dwarf_child(procedure, &block) == 0 ? dwarf_diename(&block) : NULL;
	return g_regex_match_simple("^c[0-9][0-9A-Za-z]{1,5}$", name, G_REGEX_RAW, 0) ||
	       (label && label[0] == '_' && strlen(label + 1) == strlen(name) && name[0] == 'c' &&
		strncmp(label + 1, name, strlen(name) - MIN(strlen(name), 2)) == 0 &&
		name[strspn(name, G_CSET_a_2_z)]);
}

/*
 * GHC gives a procedure the range of its first block only, so the code is in the last one that
 * starts before it. No entry names the module, but the symbols of its exported procedures do.
 */
static char *find_binding(Dwarf_Die *unit, Dwarf_Addr address)
{
	Dwarf_Die die, found = {0};
	Dwarf_Addr best = 0, start;
	g_autofree char *module = NULL;
	for (int end = dwarf_child(unit, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_subprogram || dwarf_lowpc(&die, &start) != 0)
			continue;
		/* The address may be that of the byte before the code. */
		if (start <= address + 1 && start >= best) {
			best = start;
			found = die;
		}
		Dwarf_Attribute attribute;
		const char *symbol = dwarf_formstring(
			dwarf_attr(&die, DW_AT_MIPS_linkage_name, &attribute)
				?: dwarf_attr(&die, DW_AT_linkage_name, &attribute));
		if (!module && symbol && !g_str_has_prefix(symbol, "ZCMain_"))
			module = z_code_module(symbol);
	}
	const char *name = found.addr ? dwarf_diename(&found) : NULL;
	if (!name || !*name || is_made_up(&found, name))
		return NULL;
	return g_strconcat(module ?: "", module ? "." : "", name, NULL);
}

static void read_dwarf(Dwarf *dwarf, Dwarf_Addr address, struct code_name *name)
{
	Dwarf_Die unit;
	if (!dwarf_addrdie(dwarf, address, &unit) || dwarf_srclang(&unit) != DW_LANG_Haskell)
		return;
	char *binding = find_binding(&unit, address);
	if (binding) {
		g_free(name->binding);
		name->binding = binding;
		name->is_near = false;
	}
	Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	int number;
	if (file && dwarf_lineno(line, &number) == 0) {
		name->file = file[0] == '/' ? g_canonicalize_filename(file, NULL) : g_strdup(file);
		name->span = g_strdup_printf("%d", number);
	}
}

static struct code_name *work_out(const struct ghc *ghc, const struct module *module,
				  target_addr code)
{
	struct code_names *names = ghc->code_names;
	struct code_name *name = g_new0(struct code_name, 1);
	read_symbols(module, code, name);
	if (read_map(map_of(names, ghc), code, name))
		return name;
	if (module == names->program && names->dwarf)
		read_dwarf(names->dwarf, code - module->bias, name);
	return name;
}

const struct code_name *code_names_find(const struct ghc *ghc, target_addr code)
{
	static const struct code_name nameless;
	const struct module *module = modules_find(ghc->image->modules, code);
	if (!module || !module->file)
		return &nameless;
	pthread_mutex_lock(&ghc->code_names->lock);
	GHashTable *known = memo_of(module)->names;
	void *key = GSIZE_TO_POINTER(code - module->bias);
	struct code_name *name = g_hash_table_lookup(known, key);
	if (!name)
		g_hash_table_insert(known, key, name = work_out(ghc, module, code));
	pthread_mutex_unlock(&ghc->code_names->lock);
	return name;
}

void code_names_append(GString *text, const struct code_name *name)
{
	if (name->binding)
		g_string_append_printf(text, " %s %s", name->is_near ? "near" : "in",
				       name->binding);
	if (name->type)
		g_string_append_printf(text, " :: %s", name->type);
	if (name->file)
		g_string_append_printf(text, " at %s:%s", name->file, name->span);
}

bool code_names_append_briefly(GString *text, const struct code_name *name)
{
	if (name->binding)
		g_string_append(g_string_append(text, name->is_near ? "near " : ""), name->binding);
	if (name->file) {
		const char *slash = strrchr(name->file, '/');
		g_string_append_printf(text, "%s%s:%s", name->binding ? " at " : "",
				       slash ? slash + 1 : name->file, name->span);
	}
	return name->binding || name->file;
}
