/*
 * The code in which a thread may have mimalloc's lists half changed. In a stripped program the
 * functions that matter most are found by the messages that they can print. Those are the slow
 * paths, which hold whole lists in registers. A stop in a fast path leaves only a page's count off
 * by one, which pages.c allows for.
 */
#include "heap/constants.h"
#include "heap/mimalloc/internal.h"
#include "heap/unsafe_code.h"
#include "image/functions.h"
#include "image/symbols.h"

static const char *const entries[] = {
	"mi_malloc",      "mi_zalloc",         "mi_calloc",          "mi_realloc",
	"mi_free",        "mi_malloc_aligned", "mi_zalloc_aligned",  "mi_realloc_aligned",
	"mi_heap_malloc", "mi_heap_destroy",   "mi_heap_delete",     "mi_collect",
	"mi_thread_done", "_mi_thread_done",   "_mi_malloc_generic", NULL,
};

static const struct constant messages[] = {
	CONSTANT_TEXT("unable to allocate memory (%zu bytes)"), /* _mi_malloc_generic() */
	CONSTANT_TEXT("corrupted thread-free list"),            /* wherever that is collected */
};

bool code_has_mimalloc(const struct module *module)
{
	static const struct constant prefix = CONSTANT_TEXT("mimalloc: ");
	return constants_find(module, &prefix);
}

static bool stays_in_mimalloc(const struct module *module, struct range caller, struct range callee)
{
	enum {
		NEARBY = 256 << 10 /* twice its size */
	};
	struct symbol symbol;
	if (symbols_find_at(module, callee.start, &symbol))
		return g_str_has_prefix(symbol.name + (symbol.name[0] == '_'), "mi_");
	return MAX(caller.start, callee.start) - MIN(caller.start, callee.start) < NEARBY;
}

static void find_linked_code(const struct module *module, GArray *functions)
{
	g_autoptr(GArray) texts = ARRAY_OF(target_addr);
	for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
		target_addr text = constants_find(module, &messages[i]);
		if (text)
			g_array_append_val(texts, text);
	}
	g_autoptr(GArray) uses = constants_find_uses(module, texts);
	struct range function;
	FOR_EACH_IN (const target_addr, use, uses)
		if (functions_find(module, *use, &function))
			unsafe_code_add_function(functions, function);
	for (const char *const *entry = entries; *entry; entry++) {
		struct symbol symbol;
		if (symbols_find(module, *entry, &symbol))
			unsafe_code_add_function(functions, symbol.range);
	}
	unsafe_code_add_callees(module, functions, stays_in_mimalloc);
}

void mimalloc_plan(const GPtrArray *modules, struct plan *plan)
{
	FOR_EACH_POINTER (const struct module, module, modules) {
		if (g_str_has_prefix(module_name(module), "libmimalloc"))
			ranges_add(plan->unsafe_code, module->range);
		else if (code_has_mimalloc(module))
			unsafe_code_add_guessed(module, "mimalloc's code", find_linked_code, plan);
	}
}
