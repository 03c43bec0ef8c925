/*
 * The reader of CPython's heap. It first reports the blocks of pymalloc's pools (pools.c). Once all
 * allocations are known, malloc's too, it finds the type objects (types.c), decides what each
 * allocation is to Python (roles.c), and adopts those that are Python's.
 */
#include <string.h>

#include "heap/python/internal.h"
#include "image/symbols.h"

/* The module that has the interpreter, with its PyType_Type. */
static const struct module *find_interpreter(const GPtrArray *modules, struct symbol *type_of_types)
{
	/* A program that links the library may have a copy of that variable; both use it. */
	const struct module *interpreter = NULL;
	bool has_copy = false;
	FOR_EACH_POINTER (const struct module, module, modules) {
		struct symbol symbol;
		if (!module->is_program && !strstr(module_name(module), "python"))
			continue;
		if (!has_copy && symbols_find(module, "PyType_Type", type_of_types))
			has_copy = module->is_program;
		if (symbols_find(module, "PyObject_Malloc", &symbol))
			interpreter = module;
	}
	return type_of_types->name ? interpreter : NULL;
}

/* Builds for debugging and without the GIL have longer object headers. */
static bool has_usual_headers(const struct image *image, target_addr type_of_types)
{
	const char *name = image_string(image, image_word(image, type_of_types + PY_TYPE_NAME), 4);
	return image_word(image, type_of_types + PY_TYPE) == type_of_types &&
	       g_strcmp0(name, "type") == 0;
}

static bool read_interpreter(struct reading *reading, const struct module *module, unsigned minor,
			     target_addr type_of_types)
{
	struct python *python = reading->state = g_new0(struct python, 1);
	python->reading = reading;
	python->image = reading->image;
	python->module = module;
	python->layout = layout_of_python(minor);
	python->type_of_types = type_of_types;
	pools_read(python);
	variables_hide_dead_frames(python);
	return true;
}

static bool read_heap(struct reading *reading)
{
	struct symbol type_of_types = {0}, version;
	const struct module *module = find_interpreter(reading->image->modules, &type_of_types);
	if (!module)
		return false;
	/* PY_VERSION_HEX, which is exported from 3.11 on. */
	uint64_t number = symbols_find(module, "Py_Version", &version)
				  ? image_word(reading->image, version.range.start)
				  : 0;
	unsigned major = number >> 24, minor = number >> 16 & 0xff;
	bool is_known = major == 3 && layout_of_python(minor);
	if (is_known && has_usual_headers(reading->image, type_of_types.range.start))
		return read_interpreter(reading, module, minor, type_of_types.range.start);
	g_autofree char *which =
		!number ? g_strdup("a CPython before 3.11")
		: is_known
			? g_strdup_printf("a free-threaded or tracing build of CPython 3.%u", minor)
			: g_strdup_printf("CPython %u.%u", major, minor);
	notes_add(
		reading->notes, NOTE_PARTIAL,
		"this is %s, so only its malloc heap is counted; heapcensus reads Python's own objects in ordinary builds of 3.11 to 3.13",
		which);
	return false;
}

static void adopt(struct reading *reading)
{
	types_find(reading->state);
	roles_assign(reading->state);
}

static void list_roots(const struct reading *reading, struct root_sink *sink)
{
	variables_visit(reading->state, sink);
}

struct forwarding {
	struct reference_sink from; /* first, so that it leads to the rest */
	struct pointer_sink *to;
};

static void forward(struct reference_sink *sink, target_addr slot, target_addr pointer,
		    enum role role G_GNUC_UNUSED)
{
	struct pointer_sink *to = ((struct forwarding *)sink)->to;
	to->add(to, slot, pointer);
}

static bool list_pointers(const struct reading *reading, object_id id, struct pointer_sink *sink)
{
	struct forwarding forwarding = {{forward}, sink};
	return references_visit(reading->state, id, &forwarding.from);
}

static key_id find_key(const struct reading *reading, unsigned worker G_GNUC_UNUSED, object_id id,
		       struct keys *keys)
{
	static const char *const suffixes[ROLE_COUNT] = {
		[ROLE_OBJECT] = "",
		[ROLE_FREED] = " (free list)",
		[ROLE_ITEMS] = " items",
		[ROLE_KEYS] = " keys",
		[ROLE_SHARED_KEYS] = " shared keys",
		[ROLE_VALUES] = " values",
		[ROLE_TABLE] = " table",
		[ROLE_DATA] = " data",
		[ROLE_BUFFER] = " buffer",
	};
	const struct python *python = reading->state;
	enum role role = python->roles[id];
	if (role == ROLE_NONE)
		return NO_KEY;
	if (role == ROLE_ALLOCATOR)
		return keys_intern(keys, "pymalloc tables");
	struct python_type *type =
		python_type_at(python, python->links[role > ROLE_FREED ? python->links[id] : id]);
	key_id key = __atomic_load_n(&type->keys[role], __ATOMIC_RELAXED);
	if (key == NO_KEY) {
		key = keys_printf(keys, "%s%s", type->name, suffixes[role]);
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
	big_array_release(&python->role_memory);
	big_array_release(&python->link_memory);
	g_free(python);
}

/*
 * There is no plan: optimised builds have the allocator inlined all over the interpreter. Pools are
 * read so that a thread half way through an allocation does no harm.
 */
const struct heap_reader python_reader = {
	.name = "Python",
	.read = read_heap,
	.adopt = adopt,
	.roots = list_roots,
	.pointers = list_pointers,
	.key = find_key,
	.field = name_field,
	.destroy = destroy,
};
