#include "census/foreign_heaps.h"

#include "image/symbols.h"

/* Runtimes come first: where one runs on top of an allocator, most of the memory is its own. */
static const struct foreign_heap heaps[] = {
	{.name = "the JVM",
	 .advice = "ask it with `jcmd PID GC.class_histogram`",
	 .memory = "JVM heap",
	 .file_prefix = "libjvm.so"},
	{.name = "V8",
	 .advice =
		 "for a heap snapshot with no restart, run `node inspect -p PID` and there `takeHeapSnapshot()`",
	 .memory = "V8 heap",
	 .symbol = "_ZN2v82V810GetVersionEv"},
	{.name = ".NET",
	 .advice = "ask it with `dotnet-gcdump collect -p PID`",
	 .memory = ".NET heap",
	 .file_prefix = "libcoreclr.so"},
	{.name = "Ruby",
	 .advice =
		 "have it call ObjectSpace.dump_all, which needs no restart if it has a console or rbtrace",
	 .memory = "Ruby heap",
	 .symbol = "rb_gc_mark"},
	{.name = "PHP",
	 .advice =
		 "`reli inspector:memory -p PID` reads it with no restart, and the memprof extension from within",
	 .memory = "PHP heap",
	 .symbol = "zend_memory_usage"},
	{.name = "Perl",
	 .advice = "have it write a dump with Devel::MAT::Dumper",
	 .symbol = "Perl_sv_setsv_flags"},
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

const struct foreign_heap *foreign_heaps_find_by_memory(const char *memory)
{
	for (size_t i = 0; i < G_N_ELEMENTS(heaps); i++)
		if (g_strcmp0(heaps[i].memory, memory) == 0)
			return &heaps[i];
	return NULL;
}
