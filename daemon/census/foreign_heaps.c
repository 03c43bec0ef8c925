#include "census/foreign_heaps.h"

#include "image/symbols.h"

/* Runtimes come first: where one runs on top of an allocator, most of the memory is its own. */
static const struct foreign_heap heaps[] = {
	{.name = "the JVM",
	 .advice = "ask it with `jcmd PID GC.class_histogram`",
	 .file_prefix = "libjvm.so"},
	{.name = "V8",
	 .advice = "ask it for a heap snapshot, as with node's --heapsnapshot-signal",
	 .symbol = "_ZN2v82V810GetVersionEv"},
	{.name = "AddressSanitizer",
	 .advice = "to count them, build the program without it",
	 .is_malloc = true,
	 .symbol = "__asan_init"},
};

static bool has_sign(const struct module *module, const struct foreign_heap *heap)
{
	struct symbol symbol;
	return (heap->file_prefix && g_str_has_prefix(module_name(module), heap->file_prefix)) ||
	       (heap->symbol && symbols_find(module, heap->symbol, &symbol));
}

static const struct foreign_heap *find_among(const struct module *const *modules, size_t count)
{
	for (size_t i = 0; i < G_N_ELEMENTS(heaps); i++)
		for (size_t j = 0; j < count; j++)
			if (has_sign(modules[j], &heaps[i]))
				return &heaps[i];
	return NULL;
}

const struct foreign_heap *foreign_heaps_find_in(const struct module *module)
{
	return find_among(&module, 1);
}

const struct foreign_heap *foreign_heaps_find(const struct image *image)
{
	return find_among((const struct module *const *)image->modules->pdata, image->modules->len);
}
