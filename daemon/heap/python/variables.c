/*
 * Roots with the program's own names: module variables, class attributes, and the locals of each
 * thread's frames. The interpreter's data and stacks lead to the same objects, but these roots give
 * paths that read like the source.
 */
#include "heap/python/internal.h"
#include "image/threads.h"

enum {
	MAX_FRAMES = 1 << 16
};

/* `name` holds the prefix, and is left as it was. */
static void visit_dict(const struct python *python, target_addr dict, bool is_module, GString *name,
		       struct root_sink *sink)
{
	const struct image *image = python->image;
	struct entries entries = contents_entries(python, image_word(image, dict + PY_DICT_KEYS));
	size_t prefix = name->len;
	for (uint64_t i = 0; i < entries.count; i++, g_string_truncate(name, prefix)) {
		const uint8_t *entry = image_bytes(image, entries.first + i * entries.stride);
		target_addr key = load_u64(entry), value = load_u64(entry + TARGET_WORD);
		if (heap_find(python->reading->heap, value) == NO_OBJECT ||
		    !types_is_instance(python, key, BASE_STRING) ||
		    !contents_append_name(python, key, g_string_append_c(name, '.')))
			continue;
		sink->add(sink, name->str, value);
		/* A class's attributes go by the module that defines it, not its importers. */
		const struct python_type *class = is_module ? types_at(python, value) : NULL;
		if (class && g_str_equal(class->name, name->str))
			visit_dict(python, image_word(image, value + PY_TYPE_DICT), false, name,
				   sink);
	}
}

static void visit_modules(const struct python *python, GString *name, struct root_sink *sink)
{
	for (object_id id = 0; id < python->reading->heap->count; id++) {
		if (python->roles[id] != ROLE_OBJECT ||
		    python_type_at(python, python->links[id])->base != BASE_MODULE)
			continue;
		struct instance module = python_instance(python, id);
		target_addr dict = python_word(python, &module, PY_MODULE_DICT);
		if (contents_append_name(python, contents_look_up(python, dict, "__name__"),
					 g_string_truncate(name, 0)))
			visit_dict(python, dict, true, name, sink);
	}
}

/* Each thread has a pointer to its state among its thread-locals, and that has the thread's id. */
static target_addr find_thread_state(const struct python *python, const struct thread *thread,
				     uint64_t tls_size)
{
	const struct image *image = python->image;
	const struct python_layout *layout = python->layout;
	struct range tls =
		threads_static_tls(image, thread->registers[CPU_THREAD_POINTER], tls_size);
	for (target_addr at = tls.start; tls.end && at < tls.end + THREAD_RECORD_SIZE;
	     at += TARGET_WORD) {
		target_addr state = image_word(image, at);
		if (!state || image_word(image, state + layout->thread_id) != tls.end)
			continue;
		target_addr chunk = image_word(image, state + layout->thread_stack_chunk);
		if (chunk && chunk % TARGET_PAGE == 0 &&
		    image_word(image, state + layout->thread_stack_top) - chunk <=
			    image_word(image, chunk + PY_STACK_CHUNK_SIZE))
			return state;
	}
	return 0;
}

static void visit_frame(const struct python *python, target_addr frame, GString *name,
			struct root_sink *sink)
{
	enum {
		MAX_LOCALS = 1 << 12
	};
	const struct image *image = python->image;
	target_addr code = image_word(image, frame + python->layout->frame_code);
	if (!types_is_instance(python, code, BASE_CODE) ||
	    !contents_append_name(python, image_word(image, code + PY_CODE_QUALIFIED_NAME), name))
		return;
	size_t prefix = g_string_append(name, "(): ")->len;
	target_addr names = image_word(image, code + PY_CODE_LOCAL_NAMES);
	uint64_t count = MIN(image_word(image, names + PY_SIZE), MAX_LOCALS);
	for (uint64_t at = 0; at < count * TARGET_WORD; at += TARGET_WORD) {
		target_addr value = image_word(image, frame + PY_FRAME_LOCALS + at);
		if (value &&
		    contents_append_name(python, image_word(image, names + PY_TUPLE_ITEMS + at),
					 g_string_truncate(name, prefix)))
			sink->add(sink, name->str, value);
	}
}

void variables_visit(const struct python *python, struct root_sink *sink)
{
	const struct image *image = python->image;
	const struct python_layout *layout = python->layout;
	g_autoptr(GString) name = g_string_new(NULL);
	visit_modules(python, name, sink);
	uint64_t tls_size = threads_static_tls_size(image);
	FOR_EACH_IN (const struct thread, thread, image->threads) {
		target_addr state = find_thread_state(python, thread, tls_size);
		target_addr frame = state ? image_word(image, state + layout->thread_frame) : 0;
		if (frame && layout->cframe_frame >= 0)
			frame = image_word(image, frame + layout->cframe_frame);
		for (int depth = 0; frame && depth < MAX_FRAMES; depth++) {
			g_string_printf(name, "thread %s: ", thread->name ?: "");
			visit_frame(python, frame, name, sink);
			frame = image_word(image, frame + layout->frame_previous);
		}
	}
}

void variables_hide_dead_frames(struct python *python)
{
	const struct image *image = python->image;
	uint64_t tls_size = threads_static_tls_size(image);
	for (guint i = 0; i < image->threads->len; i++) {
		target_addr state = find_thread_state(python, image_thread(image, i), tls_size);
		if (!state)
			continue;
		target_addr chunk = image_word(image, state + python->layout->thread_stack_chunk);
		uint64_t size = image_word(image, chunk + PY_STACK_CHUNK_SIZE);
		target_addr top = image_word(image, state + python->layout->thread_stack_top);
		if (image_captured(image, chunk, size))
			reading_hide_roots(python->reading, 0, (struct range){top, chunk + size});
	}
}
