/*
 * The reader of musl's malloc. It needs no symbols. A module has that malloc if it has its table of
 * size classes. malloc's variables are found in that module's data, by a secret that they share
 * with each page of records. Every record describes a group of slots, which groups.c reads.
 */
#include <inttypes.h>

#include "heap/constants.h"
#include "heap/musl/internal.h"
#include "heap/unsafe_code.h"

static const struct constant classes = {"musl's size classes", class_units, sizeof(class_units)};

/* A dynamic program's musl is also its loader. */
static bool may_be_musl(const struct module *module)
{
	return module->is_program || g_str_has_prefix(module_name(module), "ld-musl") ||
	       g_str_equal(module_name(module), "libc.so");
}

static bool is_musl(const struct module *module)
{
	static const struct constant message = CONSTANT_TEXT("No error information");
	return may_be_musl(module) && constants_find(module, &message);
}

/*
 * musl has no unwinding tables, so a stripped one does not tell where its functions are. But all
 * that change a group look up its size class, and none of them is long.
 */
static void find_code(const struct module *module, GArray *ranges)
{
	enum {
		REACH = 640
	};
	g_autoptr(GArray) table = ARRAY_OF(target_addr);
	target_addr address = constants_find(module, &classes);
	g_autoptr(GArray) uses = constants_find_uses(module, g_array_append_val(table, address));
	FOR_EACH_IN (const target_addr, use, uses) {
		uint64_t available;
		target_addr start =
			module_bytes(module, *use - REACH, &available) ? *use - REACH : *use;
		ranges_add(ranges, (struct range){start, *use + REACH});
	}
}

static bool has_malloc(const struct module *module)
{
	return may_be_musl(module) && constants_find(module, &classes) &&
	       (!module->is_program || !module_segment(module, PT_INTERP, &(struct range){0}));
}

static void plan_musl(const GPtrArray *modules, struct plan *plan)
{
	FOR_EACH_POINTER (const struct module, module, modules)
		if (has_malloc(module))
			unsafe_code_add_guessed(module, "musl's malloc", find_code, plan);
}

static bool is_area(const struct image *image, target_addr address, const struct context *context)
{
	return address % TARGET_PAGE == 0 && image_captured(image, address, TARGET_PAGE) &&
	       image_word(image, address) == context->secret;
}

static bool find_context(const struct image *image, const struct module *module,
			 struct context *context)
{
	g_autoptr(GArray) data = ranges_create();
	ranges_intersect(module->range, image->pages, data);
	FOR_EACH_IN (const struct range, range, data)
		for (target_addr at = align_up(range->start, TARGET_WORD);
		     at + 2 * TARGET_WORD <= range->end; at += TARGET_WORD)
			if (load_u32(image_bytes(image, at + offsetof(struct context, is_ready))) ==
				    1 &&
			    image_read(image, at, context, sizeof(*context)) &&
			    context->secret > UINT32_MAX &&
			    (is_area(image, context->first_area, context) ||
			     is_area(image, context->last_area, context)))
				return true;
	return false;
}

static GArray *list_areas(struct reading *reading, const struct context *context)
{
	GArray *areas = ranges_create();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	target_addr last = 0;
	for (target_addr area = context->first_area; is_area(reading->image, area, context) &&
						     g_hash_table_add(seen, GSIZE_TO_POINTER(area));
	     area = image_word(reading->image, area + offsetof(struct area, next))) {
		ranges_add(areas, range_at(area, TARGET_PAGE));
		last = area;
	}
	if (last != context->last_area)
		reading_note_damage(reading, last, NULL,
				    "its list of records breaks off at %#" PRIx64
				    ", so some objects are not counted",
				    last);
	ranges_normalise(areas);
	FOR_EACH_IN (const struct range, area, areas) {
		reading_add_overhead(reading, 0, *area);
		reading_claim(reading, 0, *area);
	}
	return areas;
}

static bool read_musl(struct reading *reading)
{
	FOR_EACH_POINTER (const struct module, module, reading->image->modules) {
		struct context context;
		bool is_known = has_malloc(module);
		if ((is_known || (!module->file && may_be_musl(module))) &&
		    find_context(reading->image, module, &context)) {
			g_autoptr(GArray) areas = list_areas(reading, &context);
			groups_walk(reading, areas);
			return true;
		}
		/* Until the first malloc() the variables are blank, and the heap truly empty. */
		if (is_known)
			return true;
		if (is_musl(module) && !reading->heap->claimed->len)
			notes_add(
				reading->notes, NOTE_ADVICE,
				"the musl in %s has no malloc that heapcensus can read: it is older than 1.2.1, or the program never frees",
				module_name(module));
	}
	return false;
}

/* musl records what was asked for. */
static struct requests requests_of(const struct heap *heap, object_id id)
{
	struct range exact = requests_up_to(heap_size(heap, id), 1);
	return (struct requests){exact, exact};
}

const struct heap_reader musl_reader = {
	.name = "musl",
	.plan = plan_musl,
	.read = read_musl,
	.requests = requests_of,
	.replaces_malloc = true,
};
