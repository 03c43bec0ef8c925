#include "census/unexplained.h"

#include "image/symbols.h"

/* The dynamic linker's own memory is unexplained too, and stays well below this. */
enum {
	NOTEWORTHY = 2 << 20
};

static bool has_reading(const struct heap *heap)
{
	for (unsigned i = 0; i < heap_reader_count; i++)
		if (heap_reading(heap, i))
			return true;
	return false;
}

static const struct module *find_other_malloc(const struct image *image)
{
	struct symbol symbol;
	for (guint i = 0; i < image->modules->len; i++) {
		const struct module *module = modules_at(image->modules, i);
		if (symbols_find(module, "malloc", &symbol) &&
		    !symbols_find(module, "__libc_start_main", &symbol) &&
		    !symbols_find(module, "_rtld_global", &symbol))
			return module;
	}
	return NULL;
}

void unexplained_note(const struct heap *heap, const struct memory_split *split,
		      struct notes *notes)
{
	uint64_t explained = split->allocated - split->not_resident + split->allocator_free +
			     split->allocator_overhead;
	bool is_noteworthy = split->unexplained >= NOTEWORTHY;
	bool is_most = is_noteworthy && split->unexplained > explained;
	const struct module *other =
		is_most || !heap->count ? find_other_malloc(heap->image) : NULL;
	if (other)
		notes_add(
			notes, NOTE_PARTIAL,
			"malloc comes from %s, an allocator that heapcensus cannot read, so its objects are missing; to count them, run the program on glibc's malloc",
			module_name(other));
	else if (is_most || !has_reading(heap))
		notes_add(
			notes, NOTE_PARTIAL,
			"most of the anonymous memory belongs to an allocator that heapcensus cannot read, and shows as unexplained");
	else if (is_noteworthy && split->unexplained > explained / 4)
		notes_add(
			notes, NOTE_ADVICE,
			"much of the anonymous memory is unexplained: the program maps it for itself");
}
