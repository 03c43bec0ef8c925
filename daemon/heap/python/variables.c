/*
 * Roots with the program's own names: module variables, class attributes, and the locals of each
 * thread's frames. They give paths that read like the source.
 */
#include "heap/python/internal.h"

struct visit {
	struct reference_sink references; /* first, so that it leads to the rest */
	const struct python *python;
	struct root_sink *sink;
	GString *name;
	const struct frame *frame;
	bool wants_named; /* or those whose names were made at run time, which come second */
};

/* The visit's name holds the prefix, and is left as it was. */
static void visit_dict(const struct visit *visit, target_addr dict, bool is_module)
{
	const struct python *python = visit->python;
	struct pairs pairs = contents_dict(python, dict);
	GString *name = visit->name;
	size_t prefix = name->len;
	for (uint64_t i = 0; i < pairs.keys.count; i++, g_string_truncate(name, prefix)) {
		target_addr key = items_at(python, pairs.keys, i);
		target_addr value = items_at(python, pairs.values, i);
		if (python_find(python, value) == NO_OBJECT ||
		    !python_is_a(python, key, BASE_STRING))
			continue;
		contents_append_name(python, key, g_string_append_c(name, '.'));
		/* A class's attributes go by the module that defines it, not its importers. */
		const struct python_type *class =
			is_module ? python_find_type(python, value) : NULL;
		bool is_own_class = class && g_str_equal(class->name, name->str);
		bool is_named = is_own_class || contents_is_constant(python, key);
		if (!is_named)
			g_string_append(g_string_truncate(name, prefix), "." ELLIPSIS);
		if (is_named == visit->wants_named)
			visit->sink->add(visit->sink, name->str, value);
		if (is_own_class)
			visit_dict(visit,
				   image_word(python->image, value + python->layout.type_dict),
				   false);
	}
}

static void visit_module(const struct visit *visit, object_id id)
{
	const struct python *python = visit->python;
	struct instance module = python_instance(python, id);
	target_addr dict = python_word(python, &module, module.type->dict_offset);
	if (!contents_append_name(python, contents_look_up(python, dict, "__name__"),
				  g_string_truncate(visit->name, 0)))
		return;
	if (visit->wants_named) {
		visit->sink->add(visit->sink, visit->name->str, module.address);
		visit->sink->add(visit->sink, visit->name->str, dict);
	}
	visit_dict(visit, dict, true);
}

/* Temporary values may be stale, and are left to leftovers.c. */
static void add_local(struct reference_sink *sink, target_addr slot, target_addr pointer,
		      enum reference_kind kind, enum role role G_GNUC_UNUSED)
{
	const struct visit *visit = (struct visit *)sink;
	const struct python *python = visit->python;
	if (kind == REFERENCE_UNKNOWN)
		return;
	g_string_printf(
		visit->name, "thread %s: ",
		g_array_index(python->threads, struct python_thread, visit->frame->owner).name);
	frames_append_name(python, visit->frame, slot, visit->name);
	visit->sink->add(visit->sink, visit->name->str, pointer);
}

void variables_visit(const struct python *python, struct root_sink *sink)
{
	g_autoptr(GString) name = g_string_new(NULL);
	g_autoptr(GArray) modules = ARRAY_OF(object_id);
	for (object_id id = 0; id < python->reading->heap->count; id++)
		if (python->roles[id] == ROLE_OBJECT &&
		    python_type_at(python, python->links[id])->base == BASE_MODULE)
			g_array_append_val(modules, id);

	struct visit visit = {{add_local}, python, sink, name, .wants_named = true};
	FOR_EACH_IN (const object_id, id, modules)
		visit_module(&visit, *id);
	FOR_EACH_IN (const struct frame, frame, python->thread_frames) {
		visit.frame = frame;
		frames_visit_running(python, frame, &visit.references);
	}
	visit.wants_named = false;
	FOR_EACH_IN (const object_id, id, modules)
		visit_module(&visit, *id);
}
