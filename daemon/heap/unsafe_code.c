#include "heap/unsafe_code.h"

#include <string.h>

#include "base/ranges.h"
#include "image/functions.h"
#include "image/symbols.h"
#include "image/x86_64.h"

enum {
	MAX_FUNCTIONS = 2000
};

void unsafe_code_add_function(GArray *functions, struct range function)
{
	for (guint i = 0; i < functions->len; i++)
		if (ranges_at(functions, i).start == function.start)
			return;
	if (functions->len < MAX_FUNCTIONS)
		g_array_append_val(functions, function);
}

static void add_callees(GArray *functions, const struct module *module, struct range caller,
			unsafe_code_filter *follows)
{
	uint64_t available = 0;
	const uint8_t *code = module_bytes(module, caller.start, &available);
	uint64_t size = MIN(available, range_size(caller));
	for (uint64_t at = 0; at + CPU_BRANCH_SIZE <= size; at++) {
		target_addr target = cpu_branch_target(code + at, caller.start + at);
		struct range callee;
		/* Bytes that only look like a call hardly ever lead to a function's first byte. */
		if (target && functions_find(module, target, &callee) && callee.start == target &&
		    follows(module, caller, callee))
			unsafe_code_add_function(functions, callee);
	}
}

void unsafe_code_add_callees(const struct module *module, GArray *functions,
			     unsafe_code_filter *follows)
{
	for (guint i = 0; i < functions->len; i++)
		add_callees(functions, module, ranges_at(functions, i), follows);
}

GArray *unsafe_code_find(const struct module *module, const char *const *entries,
			 unsafe_code_filter *follows)
{
	GArray *functions = ranges_create();
	for (struct symbol entry; *entries; entries++)
		if (symbols_find(module, *entries, &entry))
			unsafe_code_add_function(functions, entry.range);
	unsafe_code_add_callees(module, functions, follows);
	ranges_normalise(functions);
	return functions;
}

/* As offsets in the file's addresses, without the places where a thread may sleep. */
static GArray *guess(const struct module *module, unsafe_code_finder *find)
{
	g_autoptr(GArray) found = ranges_create();
	find(module, found);
	ranges_normalise(found);
	GArray *kept = ranges_create();
	FOR_EACH_IN (const struct range, range, found) {
		uint64_t size = 0, from = 0, start = range->start - module->bias;
		const uint8_t *code = module_bytes(module, range->start, &size);
		size = MIN(size, range_size(*range));
		for (uint64_t at = 0; at + CPU_SYSTEM_CALL_SIZE <= size; at++) {
			if (!cpu_is_system_call(code + at))
				continue;
			ranges_add(kept, (struct range){start + from, start + MAX(from, at)});
			from = MIN(at + CPU_SYSTEM_CALL_SIZE + 1, size);
		}
		ranges_add(kept, (struct range){start + from, start + size});
	}
	return kept;
}

void unsafe_code_add_guessed(const struct module *module, const char *name,
			     unsafe_code_finder *find, struct plan *plan)
{
	/* Workers make plans too, when they note damage. */
	static GMutex lock;
	g_mutex_lock(&lock);
	GArray *offsets = g_datalist_get_data(&module->file->memos, name);
	if (!offsets) {
		offsets = guess(module, find);
		g_datalist_set_data_full(&module->file->memos, name, offsets,
					 (GDestroyNotify)g_array_unref);
	}
	g_mutex_unlock(&lock);
	FOR_EACH_IN (const struct range, range, offsets)
		ranges_add(plan->unsafe_code,
			   range_at(module->bias + range->start, range_size(*range)));
	plan->is_guessed = true;
}

/*
 * Takes a nearby callee for the allocator's own, since the linker keeps an archive's code together.
 * A static C library's functions are left out, as a thread may block in them for ever.
 */
static bool stays_in_archive(const struct module *module, struct range caller, struct range callee)
{
	enum {
		NEARBY = 1 << 20
	};
	struct symbol symbol;
	if (MAX(caller.start, callee.start) - MIN(caller.start, callee.start) > NEARBY)
		return false;
	return !symbols_find_at(module, callee.start, &symbol) ||
	       !(g_str_has_prefix(symbol.name, "__") || g_str_has_prefix(symbol.name, "_IO_") ||
		 strstr(symbol.name, "pthread_") || g_str_equal(symbol.name, "syscall"));
}

void unsafe_code_add_linked(const struct module *module, const char *const *entries, GArray *ranges)
{
	g_autoptr(GArray) functions = unsafe_code_find(module, entries, stays_in_archive);
	g_array_append_vals(ranges, functions->data, functions->len);
}

void unsafe_code_add_named(const struct module *module, const char *const *names, GArray *ranges)
{
	for (struct symbol symbol; *names; names++)
		if (symbols_find(module, *names, &symbol))
			ranges_add(ranges, symbol.range);
}

static bool is_system_library(const struct module *module)
{
	static const char *const prefixes[] = {"libc.so.", "libc-2.", "libpthread",
					       "ld-linux", "ld-2.",   "ld-musl"};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(module_name(module), prefixes[i]))
			return true;
	/* musl's own name for it. */
	return g_str_equal(module_name(module), "libc.so");
}

void unsafe_code_add_libraries(const GPtrArray *modules, GArray *ranges)
{
	/* In a static program the C library has no bounds, so only its locks are known. */
	static const char *const locks[] = {
		"__lll_lock_wait_private",
		"__lll_lock_wake_private",
		"__lll_lock_wait",
		"__lll_lock_wake",
		"pthread_mutex_lock",
		"pthread_mutex_trylock",
		"pthread_mutex_unlock",
		"__pthread_mutex_unlock_usercnt",
		"syscall",
		NULL,
	};
	FOR_EACH_POINTER (const struct module, module, modules) {
		if (is_system_library(module))
			ranges_add(ranges, module->range);
		else if (module->is_program)
			unsafe_code_add_named(module, locks, ranges);
	}
}
