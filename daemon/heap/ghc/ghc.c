/*
 * The reader of a GHC program's heap. It finds the runtime (runtime.c) and its blocks (blocks.c),
 * marks the closures that the roots reach (roots.c, trace.c), and reports those as objects
 * (report.c). The hooks here then give each one's pointers and key, from its info table.
 */
#include <inttypes.h>
#include <sys/mman.h>

#include "heap/ghc/code_names.h"
#include "heap/ghc/fields.h"
#include "heap/ghc/origins.h"
#include "heap/ghc/values/display.h"
#include "heap/ghc/z_code.h"

static size_t marks_size(const struct ghc *ghc)
{
	return align_up(range_size(ghc->span) >> MARK_SHIFT, HUGE_PAGE);
}

/* The frames' starts follow the marks, in one mapping. */
static size_t tables_size(const struct ghc *ghc)
{
	return marks_size(ghc) +
	       align_up(range_size(ghc->span) / TARGET_WORD / CHAR_BIT, HUGE_PAGE);
}

static bool is_readable(const struct ghc *ghc, const GArray *groups)
{
	struct notes *notes = ghc->reading->notes;
	const struct runtime *runtime = &ghc->runtime;
	bool is_nonmoving = false;
	for (guint i = 0; i < groups->len; i++)
		is_nonmoving |=
			g_array_index(groups, struct block_group, i).flags & BLOCK_NONMOVING;
	if (!runtime->version)
		notes_add(
			notes, NOTE_PARTIAL,
			"the program was built with GHC %s, and heapcensus reads only the heaps of " VERSIONS_KNOWN
			", so Haskell closures are not counted",
			runtime->release[0] ? runtime->release : "of an unknown version");
	else if (runtime->is_profiled)
		notes_add(
			notes, NOTE_PARTIAL,
			"the program is a profiled build, so Haskell closures are not counted; build it without -prof, or use +RTS -hd");
	else if (is_nonmoving)
		notes_add(
			notes, NOTE_PARTIAL,
			"the program uses GHC's non-moving collector, so Haskell closures are not counted; run it without +RTS -xn or --nonmoving-gc");
	return runtime->version && !runtime->is_profiled && !is_nonmoving;
}

static void note_flaws(const struct ghc *ghc)
{
	struct notes *notes = ghc->reading->notes;
	if (ghc->running->len)
		notes_add_flaw(
			notes, (struct flaw){.kind = FLAW_THREAD_RUNNING},
			"a Haskell thread was running or in an unsafe foreign call, and no collection came, so what only its newest frames hold is missing; take the census while the program allocates or waits");
	else if (ghc->is_flawed)
		reading_note_damage(ghc->reading, ghc->first_flaw, NULL,
				    "a pointer leads to %#" PRIx64
				    ", where there is no sound closure",
				    ghc->first_flaw);
}

static bool read_ghc(struct reading *reading)
{
	const struct image *image = reading->image;
	struct runtime runtime;
	if (!runtime_find(image->modules, false, &runtime) &&
	    !(blocks_are_in_usual_place(image) && runtime_find(image->modules, true, &runtime)))
		return false;
	struct ghc *ghc = reading->state = g_new0(struct ghc, 1);
	ghc->reading = reading;
	ghc->image = image;
	ghc->runtime = runtime;
	ghc->crossing = ranges_create();
	ghc->statics = g_hash_table_new(NULL, NULL);
	ghc->running = ARRAY_OF(struct running_stack);
	ghc->roots = ARRAY_OF(struct ghc_root);
	ghc->root_names = g_string_chunk_new(TARGET_PAGE);
	pthread_mutex_init(&ghc->lock, NULL);
	/* There are no blocks before hs_init(). */
	if (!blocks_find(ghc))
		return false;
	g_autoptr(GArray) groups = blocks_list(ghc);
	if (!is_readable(ghc, groups))
		return false;
	ghc->megablocks = g_new0(uint8_t, range_size(ghc->span) / MEGABLOCK_SIZE);
	ghc->marks = big_array_map(tables_size(ghc));
	if (!ghc->marks)
		notes_add(reading->notes, NOTE_PARTIAL,
			  "there is no memory to count Haskell closures with; raise `ulimit -v`");
	if (!ghc->marks || !roots_trace(ghc, groups))
		return false;
	report_objects(ghc);
	note_flaws(ghc);
	ghc->frame_starts = (void *)(ghc->marks + marks_size(ghc));
	ghc->code_names = code_names_create(ghc);
	fields_prepare(ghc);
	return true;
}

static void destroy_ghc(void *state)
{
	struct ghc *ghc = state;
	if (ghc->marks)
		munmap(ghc->marks, tables_size(ghc));
	g_clear_pointer(&ghc->code_names, code_names_destroy);
	g_free(ghc->megablocks);
	g_array_unref(ghc->crossing);
	g_hash_table_unref(ghc->statics);
	g_array_unref(ghc->running);
	g_array_unref(ghc->roots);
	g_string_chunk_free(ghc->root_names);
	pthread_mutex_destroy(&ghc->lock);
	info_release_all(ghc);
	g_free(ghc);
}

static inline target_addr target_of(const struct ghc *ghc, uint64_t pointer)
{
	return range_has(ghc->span, pointer) &&
			       *ghc_megablock_of(ghc, pointer) & MEGABLOCK_HAS_INDIRECTIONS
		       ? closure_resolve(ghc, pointer)
		       : ghc_untag(pointer);
}

struct forwarder {
	struct pointer_sink sink; /* first, so that it leads to the forwarder */
	const struct ghc *ghc;
	struct pointer_sink *to;
};

/* Passes on a closure's fields, but not its SRT: the CAFs that it leads to are roots already. */
static void forward(struct pointer_sink *sink, target_addr slot, target_addr pointer)
{
	const struct forwarder *forwarder = (struct forwarder *)sink;
	const struct ghc *ghc = forwarder->ghc;
	if (slot)
		forwarder->to->add(forwarder->to, slot, target_of(ghc, pointer));
}

/* A weak pointer's edges: to its value and finalizer if they are alive, and never to its key. */
static void add_weak(const struct ghc *ghc, target_addr weak, struct pointer_sink *sink)
{
	target_addr key = closure_resolve(ghc, image_word(ghc->image, weak + WEAK_KEY));
	for (target_addr slot = weak + WEAK_VALUE; slot < weak + WEAK_LINK; slot += TARGET_WORD) {
		target_addr target = closure_resolve(ghc, image_word(ghc->image, slot));
		if (target != key && trace_has_reached(ghc, target))
			sink->add(sink, slot, target);
	}
}

static void add_compact_block(const struct ghc *ghc, target_addr block, struct pointer_sink *sink)
{
	target_addr owner = image_word(ghc->image, block + COMPACT_BLOCK_OWNER);
	if (align_down(owner, BLOCK_SIZE) != block)
		sink->add(sink, block + COMPACT_BLOCK_OWNER, owner);
	sink->add(sink, block + COMPACT_BLOCK_NEXT,
		  image_word(ghc->image, block + COMPACT_BLOCK_NEXT));
}

static void add_c_pointers(const struct ghc *ghc, target_addr address, const struct info *info,
			   struct pointer_sink *sink)
{
	for (target_addr slot = address + PAYLOAD + (uint64_t)info->pointers * TARGET_WORD;
	     slot < address + info->size; slot += TARGET_WORD)
		if (!range_has(ghc->span, image_word(ghc->image, slot)) &&
		    ranges_have(ghc->reading->heap->claimed, image_word(ghc->image, slot)))
			sink->add(sink, slot, image_word(ghc->image, slot));
}

static bool add_pointers(const struct reading *reading, object_id id, struct pointer_sink *sink)
{
	if (reading->heap->flags[id] & OBJECT_UNCOUNTED)
		return true;
	const struct ghc *ghc = reading->state;
	target_addr address = heap_address(reading->heap, id);
	const struct info *info = ghc_info_of(reading, id);
	if (!info) {
		add_compact_block(ghc, address, sink);
		return true;
	}
	if (G_LIKELY(info->first_field)) {
		const uint8_t *bytes = image_bytes(ghc->image, address);
		uint64_t end = info->first_field + (uint64_t)info->pointers * TARGET_WORD;
		for (uint64_t at = info->first_field; at < end; at += TARGET_WORD)
			sink->add(sink, address + at, target_of(ghc, load_u64(bytes + at)));
	} else {
		closure_pointers(ghc, address, info,
				 &(struct forwarder){{.add = forward}, ghc, sink}.sink);
	}
	if (G_UNLIKELY(info->type == TYPE_WEAK))
		add_weak(ghc, address, sink);
	else if (G_UNLIKELY(info->holds_address))
		add_c_pointers(ghc, address, info, sink);
	return true;
}

static key_id key_of(const struct reading *reading, unsigned worker G_GNUC_UNUSED, object_id id,
		     struct keys *keys)
{
	struct info *info = ghc_info_of(reading, id);
	if (!info)
		return keys_intern(keys, info_type_name(TYPE_COMPACT_NFDATA));
	key_id key = __atomic_load_n(&info->key, __ATOMIC_RELAXED);
	if (G_LIKELY(key != NO_KEY))
		return key;
	g_autofree char *constructor =
		info->constructor
			? z_code_constructor_key(info->constructor, reading->heap->has_full_keys)
			: NULL;
	key = keys_intern(keys, constructor ?: info_type_name(info->type));
	__atomic_store_n(&info->key, key, __ATOMIC_RELAXED);
	return key;
}

const struct heap_reader ghc_reader = {
	.name = "Haskell",
	.plan_moment = moment_plan,
	.read = read_ghc,
	.roots = roots_report,
	.pointers = add_pointers,
	.key = key_of,
	.field = fields_append,
	.show = display_closure,
	.contents = display_contents,
	.origins_create = origins_create,
	.origin_key = origins_key,
	.origins_destroy = g_free,
	.is_collected = true,
	.lists_all_pointers = true,
	.destroy = destroy_ghc,
};
