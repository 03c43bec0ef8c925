/* The code in which a thread may have jemalloc's records half changed. */
#include <string.h>

#include "heap/jemalloc/internal.h"
#include "heap/unsafe_code.h"
#include "image/symbols.h"

static const char *const functions[] = {
	"malloc",  "calloc",  "realloc", "free",    "posix_memalign", "aligned_alloc", "memalign",
	"mallocx", "rallocx", "xallocx", "dallocx", "sdallocx",       "mallctl",
};

/* What a build has put before those names, such as "je_" or "_rjem_"; NULL if it has none. */
static char *find_prefix(const struct module *module)
{
	static const char *const telltales[] = {"sdallocx", "mallocx"};
	for (size_t i = 0; i < symbols_count(module); i++) {
		struct symbol symbol = symbols_at(module, i);
		for (size_t j = 0; j < G_N_ELEMENTS(telltales); j++)
			if (symbol.type == STT_FUNC && g_str_has_suffix(symbol.name, telltales[j]))
				return g_strndup(symbol.name,
						 strlen(symbol.name) - strlen(telltales[j]));
	}
	return NULL;
}

void jemalloc_plan(const GPtrArray *modules, struct plan *plan)
{
	for (guint i = 0; i < modules->len; i++) {
		const struct module *module = modules_at(modules, i);
		if (!module->file || !range_size(module_zero_filled(module, TREE_NODE_SIZE)))
			continue;
		if (g_str_has_prefix(module_name(module), "libjemalloc.")) {
			ranges_add(plan->unsafe_code, module->range);
			continue;
		}
		g_autofree char *prefix = find_prefix(module);
		if (!prefix)
			continue;
		g_auto(GStrv) entries = g_new0(char *, G_N_ELEMENTS(functions) + 1);
		for (size_t j = 0; j < G_N_ELEMENTS(functions); j++)
			entries[j] = g_strconcat(prefix, functions[j], NULL);
		unsafe_code_add_linked(module, (const char *const *)entries, plan->unsafe_code);
	}
}
