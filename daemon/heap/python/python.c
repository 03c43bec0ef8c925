/*
 * The reader of CPython's heap. It first reports the blocks of pymalloc's pools (pools.c). Once all
 * allocations are known, malloc's too, it finds the type objects (types.c), decides what each
 * allocation is to Python (roles.c), finds the frames that are running (stacks.c), takes the
 * interpreter's stale words out of the roots (leftovers.c), and adopts what is Python's.
 */
#include <string.h>

#include "heap/python/internal.h"
#include "image/symbols.h"

static const struct module *find_interpreter(const GPtrArray *modules)
{
	struct symbol symbol;
	FOR_EACH_POINTER (const struct module, module, modules)
		if ((module->is_program || strstr(module_name(module), "python")) &&
		    symbols_find(module, "PyObject_Malloc", &symbol))
			return module;
	return NULL;
}

/* A program that links the library may have a copy of its variable; both then use that. */
static struct range find_variable(const GPtrArray *modules, const struct module *interpreter,
				  const char *name)
{
	struct symbol symbol;
	FOR_EACH_POINTER (const struct module, module, modules)
		if (module->is_program && symbols_find(module, name, &symbol))
			return symbol.range;
	return symbols_find(interpreter, name, &symbol) ? symbol.range : (struct range){0};
}

static bool read_heap(struct reading *reading)
{
	const struct image *image = reading->image;
	const struct module *module = find_interpreter(image->modules);
	if (!module)
		return false;
	target_addr type_of_types = find_variable(image->modules, module, "PyType_Type").start;
	struct range runtime = find_variable(image->modules, module, "_PyRuntime");
	struct python_layout layout;
	if (!type_of_types ||
	    !layout_find(image, module, runtime.start, type_of_types, &layout, reading->notes))
		return false;
	struct python *python = reading->state = g_new(struct python, 1);
	*python = (struct python){.reading = reading,
				  .image = image,
				  .module = module,
				  .layout = layout,
				  .type_of_types = type_of_types,
				  .runtime = runtime,
				  .interpreters = ARRAY_OF(target_addr),
				  .threads = ARRAY_OF(struct python_thread),
				  .thread_frames = ARRAY_OF(struct frame),
				  .greenlet_frames = ARRAY_OF(struct frame),
				  .arena_tables = ARRAY_OF(target_addr)};
	stacks_find_threads(python);
	pools_read(python);
	return true;
}

static void adopt(struct reading *reading)
{
	struct python *python = reading->state;
	types_find(python);
	roles_find_objects(python);
	roles_find_buffers(python);
	internals_mark(python);
	stacks_find_frames(python);
	leftovers_hide(python);
	roles_adopt(python);
	if (python->has_debug_hooks)
		notes_add(
			reading->notes, NOTE_ADVICE,
			"Python's debug hooks are on (-X dev, PYTHONMALLOC=debug or a debug build), so each size includes 24 bytes or more of their guards");
}

static void list_roots(const struct reading *reading, struct root_sink *sink)
{
	variables_visit(reading->state, sink);
	leftovers_visit_roots(reading->state, sink);
}

struct forwarding {
	struct reference_sink from; /* first, so that it leads to the rest */
	const struct python *python;
	struct pointer_sink *to;
};

static void forward(struct reference_sink *sink, target_addr slot, target_addr pointer,
		    enum reference_kind kind, enum role role G_GNUC_UNUSED)
{
	const struct forwarding *forwarding = (struct forwarding *)sink;
	struct pointer_sink *to = forwarding->to;
	if (kind != REFERENCE_UNKNOWN)
		return to->add(to, slot, pointer);
	/* An object's address lies after the collector's links, yet is no pointer into its middle.
	 */
	const struct python *python = forwarding->python;
	object_id id = python_find_object(python, pointer);
	to->add_word(to, slot, id == NO_OBJECT ? pointer : heap_address(python->reading->heap, id));
}

static bool list_pointers(const struct reading *reading, object_id id, struct pointer_sink *sink)
{
	struct forwarding forwarding = {{forward}, reading->state, sink};
	return references_visit(reading->state, id, &forwarding.from);
}

static key_id find_key(const struct reading *reading, unsigned worker G_GNUC_UNUSED, object_id id,
		       struct keys *keys)
{
	/* Whole keys up to ROLE_OBJECT, and then what follows the type's name. */
	static const char *const texts[ROLE_COUNT] = {
		[ROLE_HASH_TABLE] = "interpreter tables",
		[ROLE_SYNTAX_TREE] = "syntax tree",
		[ROLE_ALLOCATOR] = "pymalloc tables",
		[ROLE_STATE] = "interpreter state",
		[ROLE_FREED_KEYS] = "dict keys (free list)",
		[ROLE_FREED_BLOCK] = "collections.deque buffer (free list)",
		[ROLE_OBJECT] = "",
		[ROLE_FREED] = " (free list)",
		[ROLE_ITEMS] = " items",
		[ROLE_KEYS] = " keys",
		[ROLE_SHARED_KEYS] = " shared keys",
		[ROLE_VALUES] = " values",
		[ROLE_TABLE] = " table",
		[ROLE_DATA] = " data",
		[ROLE_BLOCK] = " buffer",
		[ROLE_SPARE_BLOCK] = " buffer",
		[ROLE_ARRAY] = " buffer",
		[ROLE_SHAPE] = " shape",
		[ROLE_BUFFER] = " buffer",
	};
	const struct python *python = reading->state;
	enum role role = python->roles[id];
	if (role < ROLE_OBJECT)
		return role == ROLE_NONE ? NO_KEY : keys_intern(keys, texts[role]);
	struct python_type *type = python_type_at(
		python, python->links[role_is_buffer(role) ? python->links[id] : id]);
	key_id key = __atomic_load_n(&type->keys[role], __ATOMIC_RELAXED);
	if (key == NO_KEY) {
		key = keys_printf(keys, "%s%s", type->name, texts[role]);
		__atomic_store_n(&type->keys[role], key, __ATOMIC_RELAXED);
	}
	return key;
}

static void name_field(const struct reading *reading, object_id id, target_addr slot, GString *text)
{
	fields_append_name(reading->state, id, slot, text);
}

static void destroy(void *state)
{
	struct python *python = state;
	types_release(python);
	g_array_unref(python->interpreters);
	g_array_unref(python->threads);
	g_array_unref(python->thread_frames);
	g_array_unref(python->greenlet_frames);
	g_array_unref(python->arena_tables);
	g_clear_pointer(&python->state_roots, g_array_unref);
	big_array_release(&python->role_memory);
	big_array_release(&python->mark_memory);
	big_array_release(&python->link_memory);
	g_free(python);
}

/*
 * There is no plan: optimised builds have the allocator inlined all over the interpreter. Pools are
 * read so that a thread half way through an allocation does no harm.
 */
const struct heap_reader python_reader = {
	.name = "CPython",
	.read = read_heap,
	.adopt = adopt,
	.roots = list_roots,
	.pointers = list_pointers,
	.key = find_key,
	.field = name_field,
	.show = python_show,
	.contents = python_show_contents,
	.origins_create = python_origins_create,
	.origin_key = python_origins_key,
	.origins_destroy = python_origins_destroy,
	.destroy = destroy,
};
