/*
 * The reader of gperftools' tcmalloc. It needs no symbols: it recognises the size classes, the
 * central free lists and the page map by their contents in a module's .bss (globals.c). It lists
 * the freed objects that wait in caches (free_lists.c), and then cuts each span, which is a run of
 * pages, into objects and free space (spans.c).
 */
#include <string.h>

#include "heap/tcmalloc/internal.h"
#include "heap/unsafe_code.h"

static bool is_library(const struct module *module)
{
	return g_str_has_prefix(module_name(module), "libtcmalloc");
}

static void plan_tcmalloc(const GPtrArray *modules, struct plan *plan)
{
	/* The last two are the clean-up at a thread's end, which nothing calls directly. */
	static const char *const entries[] = {
		"tc_malloc",
		"tc_calloc",
		"tc_realloc",
		"tc_free",
		"tc_free_sized",
		"tc_memalign",
		"tc_posix_memalign",
		"tc_new",
		"tc_newarray",
		"tc_delete",
		"tc_deletearray",
		"_ZN8tcmalloc11ThreadCache18DestroyThreadCacheEPv",
		"_ZN8tcmalloc11ThreadCache11DeleteCacheEPS0_",
		NULL,
	};
	FOR_EACH_POINTER (const struct module, module, modules) {
		if (!module->file || !range_size(module_zero_filled(module, MAP_ROOT_SIZE)))
			continue;
		if (is_library(module))
			ranges_add(plan->unsafe_code, module->range);
		else
			unsafe_code_add_linked(module, entries, plan->unsafe_code);
	}
}

static void read_heap(struct tcmalloc *tcmalloc)
{
	tcmalloc->cached = ARRAY_OF(target_addr);
	g_autoptr(GArray) metadata = tcmalloc->metadata = ranges_create();
	free_lists_read(tcmalloc);
	spans_walk(tcmalloc);
	g_array_unref(tcmalloc->cached);
	ranges_normalise(metadata);
	for (guint i = 0; i < metadata->len; i++) {
		reading_add_overhead(tcmalloc->reading, 0, ranges_at(metadata, i));
		reading_claim(tcmalloc->reading, 0, ranges_at(metadata, i));
	}
	/* The central lists keep stale pointers to objects that are in use again. */
	reading_hide_roots(tcmalloc->reading, 0,
			   (struct range){central_list_at(tcmalloc, 0),
					  central_list_at(tcmalloc, tcmalloc->class_count)});
}

static bool read_module(struct reading *reading, const struct module *module)
{
	struct range bss = module_zero_filled(module, MAP_ROOT_SIZE);
	bss = (struct range){align_up(bss.start, TARGET_WORD), align_down(bss.end, TARGET_WORD)};
	if (bss.start >= bss.end)
		return false;
	g_autoptr(GArray) data = ranges_create();
	ranges_intersect(bss, reading->image->pages, data);
	struct tcmalloc tcmalloc = {.reading = reading, .image = reading->image, .data = data};
	if (!globals_find_classes(&tcmalloc))
		return false;
	if (!globals_find_heap(&tcmalloc)) {
		/*
		 * Only tcmalloc's own library gets a note: other allocators have size classes too.
		 */
		if (is_library(module))
			notes_add(
				reading->notes, NOTE_PARTIAL,
				"this build of tcmalloc cannot be read, so its objects are missing; heapcensus knows gperftools 2.8 to 2.18 with 8 KiB pages");
		return false;
	}
	if (is_library(module) && strstr(module_name(module), "debug"))
		notes_add(
			reading->notes, NOTE_PARTIAL,
			"tcmalloc's debugging library pads objects and holds on to freed ones, and both are counted; use the plain library for exact numbers");
	read_heap(&tcmalloc);
	return true;
}

static bool read_tcmalloc(struct reading *reading)
{
	bool found = false;
	for (guint i = 0; i < reading->image->modules->len; i++)
		found |= read_module(reading, modules_at(reading->image->modules, i));
	return found;
}

static bool is_first_extension(const struct heap *heap, object_id id)
{
	if (heap_size(heap, id) != TARGET_WORD)
		return false;
	target_addr vtable = load_u64(heap_bytes(heap, id));
	target_addr type_info = image_word(heap->image, vtable - TARGET_WORD);
	const char *name =
		image_string(heap->image, image_word(heap->image, type_info + TARGET_WORD), 32);
	return g_strcmp0(name, "15MallocExtension") == 0;
}

/* As it starts, tcmalloc makes a MallocExtension and drops it. That is no leak of the program's. */
static void add_roots(const struct reading *reading, struct root_sink *sink)
{
	enum {
		EARLY_OBJECTS = 1 << 14
	};
	const struct heap *heap = reading->heap;
	for (object_id id = 0; id < MIN(heap->count, EARLY_OBJECTS); id++)
		if (heap_reading_of(heap, id) == reading && is_first_extension(heap, id))
			return sink->add(sink, "tcmalloc", heap_address(heap, id));
}

const struct heap_reader tcmalloc_reader = {
	.name = "tcmalloc",
	.plan = plan_tcmalloc,
	.read = read_tcmalloc,
	.replaces_malloc = true,
	.roots = add_roots,
};
