#include "names/libraries.h"

#include <inttypes.h>

#include "image/symbols.h"

struct libraries {
	const struct pool *pool;
	const struct hint *hints;
	struct debug_files *files;
	GHashTable *indexes;
	GHashTable *admitted; /* paths */
	struct catalog *catalog;
	char *signature; /* of the modules that the catalog is for */
};

struct libraries *libraries_create(const struct pool *pool, const struct hint *hints)
{
	struct libraries *libraries = g_new(struct libraries, 1);
	*libraries = (struct libraries){
		.pool = pool,
		.hints = hints,
		.files = debug_files_create(),
		.indexes = g_hash_table_new_full(NULL, NULL, NULL,
						 (GDestroyNotify)dwarf_index_destroy),
		.admitted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	return libraries;
}

void libraries_destroy(struct libraries *libraries)
{
	g_clear_pointer(&libraries->catalog, catalog_destroy);
	g_hash_table_destroy(libraries->indexes);
	g_hash_table_destroy(libraries->admitted);
	debug_files_destroy(libraries->files);
	g_free(libraries->signature);
	g_free(libraries);
}

static bool is_passed_over(const struct libraries *libraries, const struct module *module)
{
	return module_is_system(module) &&
	       !g_hash_table_contains(libraries->admitted, module->path);
}

static struct debug_info *info_of(struct libraries *libraries, const struct module *module)
{
	return is_passed_over(libraries, module) ? NULL : debug_info_find(libraries->files, module);
}

struct catalog *libraries_catalog(struct libraries *libraries, const struct image *image)
{
	g_autoptr(GString) signature = g_string_new(NULL);
	FOR_EACH_POINTER (const struct module, module, image->modules)
		g_string_append_printf(signature, "%" PRIx64 " %s %p\n", module->range.start,
				       module->build_id ?: module->path,
				       (void *)info_of(libraries, module));
	bool is_new = g_strcmp0(signature->str, libraries->signature) != 0;
	if (is_new) {
		g_free(libraries->signature);
		libraries->signature = g_strdup(signature->str);
		g_clear_pointer(&libraries->catalog, catalog_destroy);
		libraries->catalog = catalog_create(libraries->pool, libraries->indexes);
		libraries->catalog->hints = libraries->hints;
	}
	for (guint i = 0; is_new && i < image->modules->len; i++) {
		const struct module *module = modules_at(image->modules, i);
		struct debug_info *info = info_of(libraries, module);
		if (info)
			catalog_add_module(libraries->catalog, module, info);
	}
	libraries->catalog->image = image;
	return libraries->catalog;
}

bool libraries_admit(struct libraries *libraries, const GPtrArray *holding_much)
{
	bool has_admitted = false;
	FOR_EACH_POINTER (const struct module, module, holding_much) {
		if (!is_passed_over(libraries, module))
			continue;
		g_hash_table_add(libraries->admitted, g_strdup(module->path));
		has_admitted |= info_of(libraries, module) != NULL;
	}
	return has_admitted;
}

/* Such as a program that was built without -g, and linked with a little that was built with it. */
static bool describes_little(const struct dwarf_index *index, const struct module *module)
{
	enum {
		LEAST_SHARE = 10 /* a tenth */
	};
	/* Most of a small Rust program is the standard library, which comes without types. */
	if (index->has_rust_types)
		return false;
	struct symbol main;
	Dwarf_Die function;
	/* A static program is mostly the C library's code. */
	if (symbols_find(module, "main", &main) &&
	    dwarf_index_function(index, main.range.start - module->bias, &function) &&
	    dwarf_hasattr_integrate(&function, DW_AT_type))
		return false;
	GElf_Shdr code;
	return gelf_getshdr(module_find_section(module->file->elf, ".text"), &code) &&
	       index->typed_code < code.sh_size / LEAST_SHARE;
}

/* What keeps debug information that was read from naming all of the module's types, or NULL. */
static char *shortcoming_of(const struct dwarf_index *index, const struct module *module)
{
	if (index->missing_units)
		return g_strdup_printf(
			"lacks %u of its .dwo files; name their folder or their .dwp "
			"file with --debug-dir",
			index->missing_units);
	if (index->damaged_units)
		return g_strdup("is damaged, and was read only in part");
	if (index->lacks_type_units)
		return g_strdup(
			"is split and has type units, which are read only in part; build without -fdebug-types-section");
	if (!g_hash_table_size(index->by_stem))
		return g_strdup("has no types, as with -g1; for type names, build with -g");
	if (describes_little(index, module))
		return g_strdup(
			"has types for less than a tenth of its code; for type names, build "
			"all of it with -g, or pass --debug-dir");
	return NULL;
}

static void advise_on_shortcoming(const struct libraries *libraries, const struct module *module,
				  bool matters, struct notes *notes)
{
	const struct dwarf_index *index =
		g_hash_table_lookup(libraries->indexes, module->file->debug_info);
	g_autofree char *shortcoming = index ? shortcoming_of(index, module) : NULL;
	if (shortcoming && (index->missing_units || matters))
		notes_add(notes, NOTE_ADVICE, "the debug information of %s %s", module_name(module),
			  shortcoming);
}

void libraries_advise(const struct libraries *libraries, const struct image *image,
		      GPtrArray *holding_much, bool is_native, struct notes *notes)
{
	enum {
		MAX_LISTED = 3
	};
	g_autoptr(GString) list = g_string_new(NULL);
	unsigned count = 0;
	FOR_EACH_POINTER (const struct module, module, image->modules) {
		bool matters = (module->is_program && is_native) ||
			       g_ptr_array_find(holding_much, module, NULL);
		const char *failure = debug_info_failure(module);
		if (!failure && debug_info_is_known(module)) {
			advise_on_shortcoming(libraries, module, matters, notes);
			continue;
		}
		if (is_passed_over(libraries, module) || !matters)
			continue;
		if (failure)
			notes_add(notes, NOTE_ADVICE,
				  "the debug information of %s was not read: %s",
				  module_name(module), failure);
		if (failure || count++ >= MAX_LISTED)
			continue;
		g_string_append_printf(list, "%s%s", list->len ? ", " : "", module_name(module));
		if (module->build_id)
			g_string_append_printf(list, " (build-id %s)", module->build_id);
	}
	if (count)
		notes_add(
			notes, NOTE_ADVICE,
			"no debug information for %s%s; for type names, build with -g, install the "
			"debug package, pass --debug-dir or set DEBUGINFOD_URLS",
			list->str, count > MAX_LISTED ? " and others" : "");
}
