#include "heap/glibc/internal.h"

static bool is_libc(const struct module *module)
{
	const char *name = module_name(module);
	return g_str_has_prefix(name, "libc.so.6") || g_str_has_prefix(name, "libc-2.");
}

const struct module *glibc_module(const GPtrArray *modules)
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

void glibc_add_header(struct glibc *glibc, unsigned worker, struct range range)
{
	reading_add_overhead(glibc->reading, worker, range);
	__atomic_fetch_add(&glibc->totals.headers, range_size(range), __ATOMIC_RELAXED);
}

GArray *glibc_loose_pages(const struct glibc *glibc)
{
	const struct image *image = glibc->image;
	g_autoptr(GArray) untaken = ranges_create();
	for (guint i = 0; i < image->mappings->len; i++) {
		const struct mapping *mapping = image_mapping(image, i);
		const struct module *module = modules_find(image->modules, mapping->range.start);
		if (mapping->contents != MAPPING_SENT || mapping->shared)
			continue;
		/* The kernel joins .bss with what follows, and fills holes between segments. */
		struct range range = mapping->range;
		if (module && module->range.end <= range.end)
			range.start = module->range.end;
		ranges_subtract(range, glibc->taken, untaken);
	}
	GArray *pages = ranges_create();
	for (guint i = 0; i < untaken->len; i++)
		ranges_intersect(ranges_at(untaken, i), image->pages, pages);
	return pages;
}

static bool read_glibc(struct reading *reading)
{
	const struct module *module = glibc_module(reading->image->modules);
	if (!module)
		return false;
	struct glibc *glibc = reading->state = g_new0(struct glibc, 1);
	glibc->reading = reading;
	glibc->image = reading->image;
	glibc->arenas = g_array_new(FALSE, FALSE, sizeof(struct arena));
	glibc->regions = g_array_new(FALSE, FALSE, sizeof(struct region));
	glibc->taken = g_array_copy(reading->heap->claimed);
	glibc->cached_mapped = g_hash_table_new(NULL, NULL);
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
	g_free(glibc);
}

const struct heap_reader glibc_reader = {
	.name = "malloc",
	.plan = code_plan,
	.read = read_glibc,
	.destroy = destroy_glibc,
};
