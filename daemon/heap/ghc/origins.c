#include "heap/ghc/origins.h"

#include "heap/ghc/provenance.h"
#include "heap/ghc/z_code.h"
#include "image/debug_info.h"
#include "image/symbols.h"

enum {
	MAX_DISTANCE_TO_SYMBOL = 32 << 10,
	MAX_TYPE_CHARACTERS = 200,
};

struct origins {
	const struct reading *reading;
	struct keys *keys;
	struct provenance_map *map;
	const struct module *program;
	Dwarf *lines; /* the program's, or NULL */
	pthread_mutex_t lock;
};

static void find_lines(struct origins *origins, const GPtrArray *modules)
{
	for (guint i = 0; i < modules->len; i++)
		if (modules_at(modules, i)->is_program && modules_at(modules, i)->file)
			origins->program = modules_at(modules, i);
	if (!origins->program)
		return;
	struct debug_files *files = debug_files_create();
	struct debug_info *info = debug_info_find(files, origins->program);
	origins->lines = info ? debug_info_dwarf(info) : NULL;
	debug_files_destroy(files);
}

void *origins_create(const struct reading *reading, struct keys *keys)
{
	const struct ghc *ghc = reading->state;
	struct origins *origins = g_new0(struct origins, 1);
	origins->reading = reading;
	origins->keys = keys;
	origins->map = provenance_find(ghc);
	pthread_mutex_init(&origins->lock, NULL);
	find_lines(origins, reading->image->modules);
	if (provenance_is_empty(origins->map) && !origins->lines)
		notes_add(
			reading->notes, NOTE_ADVICE,
			"--by source has only symbols to go by, if any; for each thunk's line, build the program with %s",
			ghc->runtime.version->provenance == PROVENANCE_NONE
				? "-g, or with GHC 9.6 and -finfo-table-map"
				: "-finfo-table-map");
	return origins;
}

void origins_destroy(void *state)
{
	struct origins *origins = state;
	provenance_destroy(origins->map);
	pthread_mutex_destroy(&origins->lock);
	g_free(origins);
}

/* GHC breaks a long type into indented lines. */
static void append_type(GString *text, const char *type)
{
	size_t end = text->len + MAX_TYPE_CHARACTERS;
	for (; *type && (text->len < end || (*type & 0xc0) == 0x80); type++)
		if (!g_ascii_isspace(*type) || !g_ascii_isspace(type[1]))
			g_string_append_c(text, g_ascii_isspace(*type) ? ' ' : *type);
	g_string_append(text, *type ? "..." : "");
}

static bool append_mapped(const struct origins *origins, const struct info *info, GString *text)
{
	struct provenance from;
	if (!provenance_look_up(origins->map, info->address, &from))
		return false;
	/* Without -fdistinct-constructor-tables, a constructor is from no one place. */
	if (info->constructor && !from.file[0])
		return true;
	g_string_append_printf(text, " in %s%s%s", from.module, from.label[0] ? "." : "",
			       from.label);
	if (from.type[0])
		append_type(g_string_append(text, " :: "), from.type);
	if (from.file[0])
		g_string_append_printf(text, " at %s:%s", from.file, from.span);
	return true;
}

/* A local closure has no symbol. Its code comes before that of the binding that it is part of. */
static void append_symbol(const struct module *module, target_addr code, GString *text)
{
	size_t count = symbols_count(module);
	size_t low = COUNT_LEADING(i, count,
				   symbols_at(module, i).type == STT_TLS ||
					   symbols_at(module, i).range.start < code);
	if (low == count)
		return;
	struct symbol next = symbols_at(module, low);
	g_autofree char *name = z_code_name(next.name);
	if (name && next.range.start - code <= MAX_DISTANCE_TO_SYMBOL)
		g_string_append_printf(text, " %s %s", next.range.start == code ? "in" : "near",
				       name);
}

static void append_line(const struct origins *origins, target_addr code, GString *text)
{
	Dwarf_Addr address = code - origins->program->bias;
	Dwarf_Die unit;
	Dwarf_Line *line = dwarf_addrdie(origins->lines, address, &unit)
				   ? dwarf_getsrc_die(&unit, address)
				   : NULL;
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	int number;
	if (file && dwarf_lineno(line, &number) == 0)
		g_string_append_printf(text, " at %s:%d", file, number);
}

static key_id describe(const struct origins *origins, const struct info *info, key_id type)
{
	g_autoptr(GString) text = g_string_new(keys_text(origins->keys, type));
	const struct module *module = modules_find(origins->reading->image->modules, info->address);
	bool has_own_code = info->type >= TYPE_FUN && info->type <= TYPE_THUNK_STATIC;
	if (!append_mapped(origins, info, text) && has_own_code && module) {
		append_symbol(module, info->address, text);
		if (module == origins->program && origins->lines)
			append_line(origins, info->address, text);
	}
	return keys_intern(origins->keys, text->str);
}

key_id origins_key(void *state, object_id id, key_id type)
{
	struct origins *origins = state;
	struct info *info = ghc_info_of(origins->reading, id);
	if (!info)
		return type;
	key_id key = __atomic_load_n(&info->origin_key, __ATOMIC_RELAXED);
	if (G_UNLIKELY(key == NO_KEY)) {
		pthread_mutex_lock(&origins->lock);
		key = describe(origins, info, type);
		pthread_mutex_unlock(&origins->lock);
		__atomic_store_n(&info->origin_key, key, __ATOMIC_RELAXED);
	}
	return key;
}
