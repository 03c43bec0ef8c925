/*
 * The reader of a Go program's heap. It needs neither symbols nor DWARF, and any moment will do.
 *
 * It finds the modules (module.c) and the runtime's records (runtime.c), and reports the slots of
 * the spans (spans.c) and the goroutines' stacks (goroutines.c) as objects. Once those have ids, it
 * finds the roots (globals.c, stacks.c, finalizers.c) and walks from them to give each object its
 * type (typing.c). The edges come from the collector's bitmaps (pointers.c), and not from the
 * types.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "heap/go/internal.h"
#include "heap/go/references.h"

/* The 22 of "go1.22.3" or "devel go1.22-a1b2c3"; 0 if it has no such form. */
static unsigned minor_of(const char *version)
{
	const char *start = strstr(version, "go1.");
	return start ? strtoul(start + strlen("go1."), NULL, 10) : 0;
}

static void destroy_go(void *state)
{
	struct go *go = state;
	go_spans_release(go);
	FOR_EACH_IN (const struct go_goroutine, goroutine, go->goroutines)
		g_free(goroutine->registers);
	g_clear_pointer(&go->calls, g_hash_table_unref);
	g_clear_pointer(&go->types, go_types_destroy);
	g_array_unref(go->modules);
	g_array_unref(go->tables);
	g_array_unref(go->spans);
	g_array_unref(go->goroutines);
	g_hash_table_unref(go->living);
	g_ptr_array_unref(go->holders);
	big_array_release(&go->states);
	big_array_release(&go->extents);
	g_free(go->version);
	g_free(go);
}

static struct go *create_go(struct reading *reading, char *version)
{
	struct go *go = g_new(struct go, 1);
	*go = (struct go){.reading = reading,
			  .image = reading->image,
			  .version = version,
			  .minor = minor_of(version),
			  .modules = ARRAY_OF(struct go_module),
			  .tables = ranges_create(),
			  .spans = ARRAY_OF(struct go_span),
			  .goroutines = ARRAY_OF(struct go_goroutine),
			  .living = g_hash_table_new(NULL, NULL),
			  .holders = g_ptr_array_new_with_free_func(go_roots_destroy_holder)};
	return go;
}

/* The program's own comes first. A plugin must have been built by the same version. */
static struct go *find_modules(struct reading *reading)
{
	struct go *go = NULL;
	for (int wants_program = 1; wants_program >= 0; wants_program--) {
		FOR_EACH_POINTER (const struct module, elf, reading->image->modules) {
			g_autofree char *version = elf->is_program == wants_program
							   ? go_module_version(reading->image, elf)
							   : NULL;
			if (!version)
				continue;
			go = go ?: create_go(reading, g_strdup(version));
			struct go_module module;
			if (go->minor >= GO_OLDEST && go->minor <= GO_NEWEST &&
			    go_module_find(&module, reading->image, elf, go->minor))
				g_array_append_val(go->modules, module);
		}
	}
	return go;
}

static bool refuse(const struct go *go, const char *why)
{
	notes_add(
		go->reading->notes, NOTE_PARTIAL,
		"the program was built with %s, %s, so Go's objects are not counted; ask it for a heap profile, with net/http/pprof",
		go->version[0] ? go->version : "an unknown version of Go", why);
	return false;
}

/* A C program may load several Go libraries, each with a runtime and a heap of its own. */
static void note_other_runtimes(const struct go *go)
{
	FOR_EACH_IN (const struct go_module, module, go->modules)
		if (module != go->runtime && module->bss.mask &&
		    !ranges_have(go->tables, module->bss.mask_address))
			notes_add(go->reading->notes, NOTE_PARTIAL,
				  "%s has a Go runtime of its own, whose objects are not counted",
				  module_name(module->elf));
}

static bool read_go(struct reading *reading)
{
	struct go *go = reading->state = find_modules(reading);
	if (!go)
		return false;
	if (go->minor < GO_OLDEST || go->minor > GO_NEWEST) {
		g_autofree char *why = g_strdup_printf("and heapcensus reads only Go 1.%d to 1.%d",
						       GO_OLDEST, GO_NEWEST);
		return refuse(go, why);
	}
	go->runtime = go->modules->len ? (struct go_module *)go->modules->data : NULL;
	/* Until the runtime has started, and made this mask, its heap is empty. */
	if (go->runtime && !go->runtime->bss.mask)
		return true;
	go->types = go_types_create(go->image, go->modules,
				    go->minor >= GO_WITH_SWISS_MAPS &&
					    !strstr(go->version, "noswissmap"));
	const char *lack = go->runtime ? go_runtime_find(go) : "table of functions";
	if (lack) {
		g_autofree char *why = g_strdup_printf("but its runtime's %s was not found", lack);
		return refuse(go, why);
	}
	go_spans_read(go);
	go_runtime_find_lists(go);
	if (!go->all_goroutines || !go->all_threads)
		notes_add_flaw(
			reading->notes, (struct flaw){.kind = FLAW_RUNTIME_UNREADY},
			"Go's goroutines were not found, as when the program is just starting, so what they hold is missing");
	go_goroutines_find(go);
	go_spans_report(go);
	go_runtime_report_tables(go);
	note_other_runtimes(go);
	return true;
}

static void adopt(struct reading *reading)
{
	struct go *go = reading->state;
	const struct heap *heap = reading->heap;
	if (!go->all_spans)
		return;
	go->has_neighbours =
		objects_search(&heap->objects, 0, heap->count, go->range.start) > 0 ||
		objects_search(&heap->objects, 0, heap->count, go->range.end) < heap->count;
	FOR_EACH_IN (const struct go_module, module, go->modules) {
		go_references_of(module); /* before the workers need them */
		go_globals_find_roots(go, module);
	}
	go_stacks_find_roots(go);
	go_finalizers_find_roots(go);
	go_typing_run(go);
}

static key_id key_of(const struct reading *reading, unsigned worker G_GNUC_UNUSED, object_id id,
		     struct keys *keys)
{
	const struct go *go = reading->state;
	struct go_shape shape = go_shape_in(go, *go_state(go, id));
	if (!shape.type)
		return NO_KEY;
	key_id *known = &shape.type->keys[shape.is_array];
	key_id key = __atomic_load_n(known, __ATOMIC_RELAXED);
	if (G_UNLIKELY(key == NO_KEY)) {
		key = keys_printf(keys, "%s%s", shape.is_array && !shape.type->is_part ? "[]" : "",
				  shape.type->name);
		__atomic_store_n(known, key, __ATOMIC_RELAXED);
	}
	return key;
}

static void append_field(const struct reading *reading, object_id id, target_addr slot,
			 GString *text)
{
	const struct go *go = reading->state;
	struct go_shape shape = go_shape_in(go, *go_state(go, id));
	struct go_object object;
	if (!go_object_at(go, slot, &object))
		return;
	uint64_t offset = slot - object.data.start;
	if (shape.type && shape.type->size) {
		const struct go_type *type = shape.type;
		bool is_storage = type->is_part && g_str_has_suffix(type->name, " storage");
		offset %= type->size;
		/* The parts of a map, and the pointers between them, share one name. */
		const struct go_slot *link =
			is_storage ? go_type_slot_at(type, offset, NULL) : NULL;
		if (type->kind == GO_MAP_HEADER || (link && link->type->name == type->name)) {
			g_string_append(text, FIELD_STORAGE);
			return;
		}
		/* Buckets and groups have arrays of their own. */
		if (shape.is_array && !is_storage)
			g_string_append(text, "[]");
		if (go_type_slot_at(type, offset, text))
			return;
	} else if (object.span->size > GO_LARGEST_WITHOUT_HEADER) {
		g_string_append(text, "[]");
		return;
	}
	g_string_append_printf(text, "+%" PRIu64, offset);
}

const struct heap_reader go_reader = {
	.name = "Go",
	.read = read_go,
	.adopt = adopt,
	.roots = go_roots_report,
	.pointers = go_pointers_of,
	.key = key_of,
	.field = append_field,
	.show = go_show,
	.contents = go_show_contents,
	.origins_create = go_origins_create,
	.origin_key = go_origins_key,
	.origins_destroy = go_origins_destroy,
	.is_collected = true,
	.destroy = destroy_go,
};
