#include "census/unexplained.h"

#include "census/foreign_heaps.h"
#include "image/symbols.h"

/* The dynamic linker's own memory is unexplained too, and stays well below this. */
enum {
	NOTEWORTHY = 2 << 20
};

/* Where no reader has found a heap: glibc's linker is there, and has yet to map the library. */
static bool is_being_loaded(const struct image *image)
{
	for (guint i = 0; i < image->modules->len; i++)
		if (g_str_has_prefix(module_name(modules_at(image->modules, i)), "ld-linux"))
			return true;
	return false;
}

/* A module that stands in for glibc's malloc, unless that is one that has been read. */
static const struct module *find_other_malloc(const struct heap *heap)
{
	FOR_EACH_READING (reading, heap)
		if (reading->reader->replaces_malloc)
			return NULL;
	struct symbol symbol;
	FOR_EACH_POINTER (const struct module, module, heap->image->modules)
		if (symbols_find(module, "malloc", &symbol) &&
		    !symbols_find(module, "gnu_get_libc_version", &symbol) &&
		    !symbols_find(module, "main_arena", &symbol) &&
		    !symbols_find(module, "_rtld_global", &symbol))
			return module;
	return NULL;
}

/* Without its file, an allocator or a runtime may go unrecognised. */
static const struct module *find_module_without_file(const struct image *image)
{
	for (guint i = 0; i < image->modules->len; i++)
		if (!modules_at(image->modules, i)->file)
			return modules_at(image->modules, i);
	return NULL;
}

static void note_malloc(struct notes *notes, const char *name)
{
	notes_add(notes, NOTE_PARTIAL,
		  "malloc comes from %s, an allocator that heapcensus cannot read, so its "
		  "objects are missing; " FOREIGN_MALLOC_ADVICE,
		  name);
}

static void note_cause(const struct heap *heap, bool is_most, struct notes *notes)
{
	enum note_kind kind = is_most ? NOTE_PARTIAL : NOTE_ADVICE;
	const char *share = is_most ? "most" : "much";
	const struct foreign_heap *cause = foreign_heaps_find(heap->image);
	const struct module *unknown = find_module_without_file(heap->image);
	if (cause && (cause->memory || cause->is_malloc))
		notes_add(
			notes, kind,
			"%s of the anonymous memory is unexplained, and is likely %s's, whose objects heapcensus cannot count; %s",
			share, cause->name, cause->advice);
	else if (unknown && !notes_gravest(notes, NOTE_PARTIAL))
		notes_add(
			notes, kind,
			"%s of the anonymous memory is unexplained, and may belong to %s, whose file is missing",
			share, unknown->path);
	else if (!notes_gravest(notes, NOTE_PARTIAL))
		notes_add(
			notes, kind,
			"%s of the anonymous memory is unexplained: the program maps it for itself, likely for arenas or an allocator of its own; if it can be told to use malloc, those objects will be counted",
			share);
}

void unexplained_note(const struct heap *heap, const struct memory_split *split,
		      struct notes *notes)
{
	uint64_t explained = split->allocated - split->not_resident + split->allocator_free +
			     split->allocator_overhead;
	bool is_much = split->unexplained >= NOTEWORTHY && split->unexplained > explained / 4;
	bool is_most = (is_much && split->unexplained > explained) ||
		       (!heap->is_found && !is_being_loaded(heap->image));
	const struct module *other = find_other_malloc(heap);
	const struct foreign_heap *known = other ? foreign_heaps_find_in(other) : NULL;
	const struct foreign_heap *runtime = foreign_heaps_find(heap->image);
	/* A reader that has said what it could not read knows better than a guess. */
	bool is_open = !notes_gravest(notes, NOTE_PARTIAL);
	/* A module that we do not know may only pass its calls on to glibc. */
	if (known && known->is_malloc)
		note_malloc(notes, known->name);
	else if (other && !known && is_open && (is_most || !heap->count))
		note_malloc(notes, module_name(other));
	else if (is_much || is_most)
		note_cause(heap, is_most, notes);
	else if (runtime && !runtime->is_malloc)
		notes_add(notes, NOTE_ADVICE, "it runs %s, whose objects heapcensus cannot %s; %s",
			  runtime->name, runtime->memory ? "count" : "name", runtime->advice);
}
