/* The code in which a thread may have jemalloc's records half changed. */
#include "heap/jemalloc/internal.h"
#include "heap/unsafe_code.h"
#include "image/symbols.h"

static const char *const functions[] = {
	"malloc",  "calloc",  "realloc", "free",    "posix_memalign", "aligned_alloc", "memalign",
	"mallocx", "rallocx", "xallocx", "dallocx", "sdallocx",       "mallctl",
};

/* What a build has put before those names; NULL if the module has no jemalloc that we can see. */
static const char *find_prefix(const struct module *module)
{
	/* None; Redis's, which is the usual one; Rust's; Apache Arrow's. */
	static const char *const prefixes[] = {"", "je_", "_rjem_", "je_arrow_"};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		g_autofree char *name = g_strconcat(prefixes[i], "sdallocx", NULL);
		struct symbol symbol;
		if (symbols_find(module, name, &symbol))
			return prefixes[i];
	}
	return NULL;
}

void jemalloc_plan(const GPtrArray *modules, struct plan *plan)
{
	FOR_EACH_POINTER (const struct module, module, modules) {
		if (!module->file || !range_size(module_zero_filled(module, TREE_SMALLEST_ROOT)))
			continue;
		if (g_str_has_prefix(module_name(module), "libjemalloc.")) {
			ranges_add(plan->unsafe_code, module->range);
			continue;
		}
		const char *prefix = find_prefix(module);
		if (!prefix)
			continue;
		g_auto(GStrv) entries = g_new0(char *, G_N_ELEMENTS(functions) + 1);
		for (size_t j = 0; j < G_N_ELEMENTS(functions); j++)
			entries[j] = g_strconcat(prefix, functions[j], NULL);
		unsafe_code_add_linked(module, (const char *const *)entries, plan->unsafe_code);
	}
}
