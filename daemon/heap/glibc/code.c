/* The code in which a thread may have malloc's lists half changed. */
#include <string.h>

#include "heap/glibc/internal.h"
#include "heap/unsafe_code.h"
#include "image/prologue.h"
#include "image/symbols.h"

/* malloc.c compiles to about 30 KiB, which the linker keeps together. */
enum {
	NEARBY = 32 << 10
};

static const char *const entries[] = {
	"__libc_malloc",   "__libc_free",   "__libc_calloc", "__libc_realloc",
	"__libc_memalign", "__libc_valloc", "malloc_trim",   NULL,
};

/*
 * A thread stops as its system call returns, so these are likely places, and malloc has yet to note
 * what the call did; munmap() it notes beforehand. fork() holds every allocator's locks.
 */
static const char *const system_calls[] = {
	"brk",    "sbrk",     "__sbrk",  "__brk",       "mmap",
	"mremap", "mprotect", "madvise", "__libc_fork", NULL,
};

static bool is_nearby(target_addr a, target_addr b)
{
	return MAX(a, b) - MIN(a, b) < NEARBY;
}

static bool stays_in_malloc(const struct module *module, struct range caller, struct range callee)
{
	static const char *const name_parts[] = {"alloc", "free", "memalign", "tcache",   "chunk",
						 "heap",  "trim", "arena",    "morecore", NULL};
	struct symbol symbol;
	if (!is_nearby(caller.start, callee.start))
		return false;
	if (!symbols_find_at(module, callee.start, &symbol))
		return true;
	for (const char *const *part = name_parts; *part; part++)
		if (strstr(symbol.name, *part))
			return true;
	return false;
}

/*
 * free() starts by reading the chunk's header, which is often a cache miss and so a likely place to
 * stop. Nothing has changed by then, and the object is still held by a register.
 */
static struct range find_start_of_free(const struct module *module)
{
	struct symbol symbol;
	uint64_t available = 0;
	if (!symbols_find(module, "__libc_free", &symbol))
		return (struct range){0};
	const uint8_t *code = module_bytes(module, symbol.range.start, &available);
	return range_at(symbol.range.start,
			prologue_harmless_size(code, MIN(available, range_size(symbol.range))));
}

void code_plan(const struct module *module, struct plan *plan)
{
	struct symbol symbol;
	if (!module || !symbols_find(module, entries[0], &symbol))
		return;
	/* What lies in between is malloc.c's too, such as the clean-up at a thread's end. */
	struct range hull = symbol.range;
	g_autoptr(GArray) functions = unsafe_code_find(module, entries, stays_in_malloc);
	FOR_EACH_IN (const struct range, function, functions)
		if (is_nearby(function->start, symbol.range.start))
			hull = (struct range){MIN(hull.start, function->start),
					      MAX(hull.end, function->end)};
	ranges_add(functions, hull);
	ranges_normalise(functions);
	g_autoptr(GArray) safe = ranges_create();
	/* Only in a shared library does the stub look whether malloc itself has made the call. */
	if (!module->is_program)
		ranges_add(safe, find_start_of_free(module));
	FOR_EACH_IN (const struct range, function, functions)
		ranges_subtract(*function, safe, plan->unsafe_code);
	unsafe_code_add_named(module, system_calls, plan->unsafe_code);
}
