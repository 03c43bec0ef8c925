/*
 * The reader of glibc's malloc. It needs no symbols. It finds the main arena by its layout in the C
 * library's data, and from there the other arenas and the memory that each cuts into chunks. It
 * walks those chunks from header to header, leaving out the freed ones that wait in caches. Last,
 * it searches the remaining memory for large chunks that have a mapping of their own.
 */
#include "heap/glibc/internal.h"

static bool is_libc(const struct module *module)
{
	const char *name = module_name(module);
	return g_str_has_prefix(name, "libc.so.6") || g_str_has_prefix(name, "libc-2.");
}

/* The C library, or else the program, which may have it linked in. */
static const struct module *glibc_module(const GPtrArray *modules)
{
	const struct module *program = NULL;
	/* From the top down: a second copy, as dlmopen() loads it, lies below the first. */
	for (guint i = modules->len; i-- > 0;) {
		const struct module *module = modules_at(modules, i);
		if (is_libc(module))
			return module;
		if (module->is_program)
			program = module;
	}
	return program;
}

static void plan_glibc(const GPtrArray *modules, struct plan *plan)
{
	code_plan(glibc_module(modules), plan);
}

static bool read_glibc(struct reading *reading)
{
	const struct module *module = glibc_module(reading->image->modules);
	if (!module)
		return false;
	struct glibc *glibc = reading->state = g_new0(struct glibc, 1);
	glibc->reading = reading;
	glibc->image = reading->image;
	glibc->arenas = ARRAY_OF(struct arena);
	glibc->regions = ARRAY_OF(struct region);
	glibc->taken = g_array_copy(reading->heap->claimed);
	glibc->cached_mapped = g_hash_table_new(NULL, NULL);
	glibc->mapped_caches = g_hash_table_new(NULL, NULL);
	/* Until the first malloc() the arena is blank, and the heap truly empty. */
	if (!arenas_find(glibc, module))
		return is_libc(module);
	regions_find(glibc);
	caches_withhold(glibc);
	stretches_walk(glibc);
	chunks_walk(glibc);
	mapped_find(glibc);
	return true;
}

static void destroy_glibc(void *state)
{
	struct glibc *glibc = state;
	for (guint i = 0; i < glibc->regions->len; i++)
		g_free(g_array_index(glibc->regions, struct region, i).withheld);
	g_array_unref(glibc->arenas);
	g_array_unref(glibc->regions);
	g_array_unref(glibc->taken);
	g_hash_table_unref(glibc->cached_mapped);
	g_hash_table_unref(glibc->mapped_caches);
	g_free(glibc);
}

static bool has_own_mapping(const struct heap *heap, object_id id)
{
	/* Few others end where a mapped one does, which saves a look at their headers. */
	target_addr end = heap_address(heap, id) + heap_size(heap, id);
	return (end + TARGET_WORD) % TARGET_PAGE <= TARGET_WORD &&
	       load_u64(heap_bytes(heap, id) - CHUNK_MEMORY + CHUNK_SIZE) & CHUNK_IS_MAPPED;
}

/* Undoes malloc's rounding: the sizes that the program may have asked for to get this object. */
static struct requests requests_of(const struct heap *heap, object_id id)
{
	enum {
		QUANTUM = 16,
		SMALLEST = 24
	};
	uint64_t size = heap_size(heap, id), step = size <= SMALLEST ? size : QUANTUM;
	if (has_own_mapping(heap, id)) {
		/* memalign() keeps all that it mapped to be sure of the alignment. */
		target_addr address = heap_address(heap, id);
		step = TARGET_PAGE + MAX(QUANTUM, MIN(address & -address, size / 4));
	}
	/* A larger chunk is handed out whole if the rest would be too small to keep. */
	return (struct requests){
		requests_up_to(size, step),
		requests_up_to(size, size <= SMALLEST + QUANTUM ? size : step + QUANTUM)};
}

const struct heap_reader glibc_reader = {
	.name = "glibc",
	.plan = plan_glibc,
	.read = read_glibc,
	.requests = requests_of,
	.destroy = destroy_glibc,
};
