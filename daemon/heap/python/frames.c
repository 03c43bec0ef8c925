/*
 * Reads a frame: which of its slots hold references, and what the source calls them. Up to 3.10 a
 * frame is an object. From 3.11 on it lies on a thread's stack of frames, in a generator, or, once
 * it has returned, in the frame object that a traceback keeps.
 */
#include "heap/python/internal.h"

enum {
	MAX_SLOTS = 1 << 20,
	/* From 3.14 on, the low bits of a slot say that it is borrowed, or a small number. */
	TAG_BITS = 3,
	TAG_NUMBER = 3,
};

static bool frames_are_objects(const struct python *python)
{
	return !python->layout.frame_object;
}

/* The names of locals are in one tuple, or up to 3.10 in three. */
static struct items names_of_part(const struct python *python, target_addr code, unsigned part)
{
	const struct python_layout *layout = &python->layout;
	int offset = part == 0   ? layout->code_local_names
		     : part == 1 ? layout->code_cell_names
				 : layout->code_free_names;
	return offset ? contents_tuple(python, image_word(python->image, code + offset))
		      : (struct items){0};
}

enum {
	NAME_PARTS = 3
};

uint64_t frames_local_count(const struct python *python, target_addr code)
{
	uint64_t count = 0;
	for (unsigned part = 0; part < NAME_PARTS; part++)
		count += names_of_part(python, code, part).count;
	return count;
}

target_addr frames_local_name(const struct python *python, target_addr code, uint64_t index)
{
	for (unsigned part = 0; part < NAME_PARTS; part++) {
		struct items names = names_of_part(python, code, part);
		if (index < names.count)
			return items_at(python, names, index);
		index -= names.count;
	}
	return 0;
}

/* By what the frame has saved. Negative if that is nothing. */
static int64_t count_slots_in_use(const struct python *python, const struct frame *frame)
{
	const struct python_layout *layout = &python->layout;
	if (layout->frame_top_index)
		return python_int(python, frame->address + layout->frame_top_index);
	if (layout->frame_stack_depth)
		return (int64_t)frame->local_count +
		       MAX(python_int(python, frame->address + layout->frame_stack_depth), 0);
	target_addr top = image_word(python->image, frame->address + layout->frame_top_pointer);
	return (int64_t)(top - frame->slots.first) / TARGET_WORD;
}

struct frame frames_read(const struct python *python, target_addr address, bool is_running)
{
	const struct python_layout *layout = &python->layout;
	target_addr code = image_word(python->image, address + layout->frame_code) & ~TAG_BITS;
	if (!python_is_a(python, code, BASE_CODE))
		return (struct frame){0};
	uint64_t locals = frames_local_count(python, code);
	uint64_t slots = locals + (uint32_t)python_int(python, code + layout->code_stack_size);
	if (slots > MAX_SLOTS ||
	    !image_captured(python->image, address, layout->frame_slots + slots * TARGET_WORD))
		return (struct frame){0};
	struct frame frame = {.address = address,
			      .code = code,
			      .slots = {address + layout->frame_slots, slots, TARGET_WORD},
			      .local_count = locals,
			      .live_count = locals,
			      .is_running = is_running};
	int64_t in_use = count_slots_in_use(python, &frame);
	if (!is_running && (uint64_t)in_use <= slots)
		frame.live_count = in_use;
	return frame;
}

static struct frame of_generator(const struct python *python, target_addr generator)
{
	const struct python_layout *layout = &python->layout;
	if (frames_are_objects(python))
		return frames_read(python,
				   image_word(python->image, generator + layout->generator_frame),
				   false);
	int8_t state = (int8_t)python_int(python, generator + layout->generator_state);
	if (state > layout->generator_running)
		return (struct frame){0};
	return frames_read(python, generator + layout->generator_frame,
			   state == layout->generator_running);
}

struct frame frames_of(const struct python *python, target_addr object)
{
	if (python_is_a(python, object, BASE_GENERATOR))
		return of_generator(python, object);
	if (!python_is_a(python, object, BASE_FRAME))
		return (struct frame){0};
	if (!frames_are_objects(python))
		object = image_word(python->image, object + python->layout.frame_object_frame);
	return frames_read(python, object, false);
}

struct frame frames_within(const struct python *python, const struct instance *instance)
{
	struct frame frame = frames_of(python, instance->address);
	return range_has(instance->block, frame.address) ? frame : (struct frame){0};
}

static void add(const struct python *python, target_addr slot, enum reference_kind kind,
		struct reference_sink *sink)
{
	uint64_t word = image_word(python->image, slot);
	if (word & TAG_BITS && kind == REFERENCE_OWNED)
		kind = REFERENCE_BORROWED;
	if (word > TAG_BITS && (word & TAG_BITS) != TAG_NUMBER)
		sink->add(sink, slot, word & ~(uint64_t)TAG_BITS, kind, ROLE_NONE);
}

void frames_visit(const struct python *python, const struct frame *frame,
		  struct reference_sink *sink)
{
	const struct python_layout *layout = &python->layout;
	if (!frame->code)
		return;
	/* A frame that is an object has these as its fields. */
	if (!frames_are_objects(python)) {
		add(python, frame->address + layout->frame_code, REFERENCE_BORROWED, sink);
		add(python, frame->address + layout->frame_function, REFERENCE_BORROWED, sink);
		add(python, frame->address + layout->frame_namespace, REFERENCE_BORROWED, sink);
		add(python, frame->address + layout->frame_object, REFERENCE_BORROWED, sink);
	}
	for (uint64_t i = 0; i < (frame->is_running ? frame->slots.count : frame->live_count); i++)
		add(python, items_slot(frame->slots, i),
		    i < frame->live_count ? REFERENCE_OWNED : REFERENCE_UNKNOWN, sink);
}

void frames_visit_running(const struct python *python, const struct frame *frame,
			  struct reference_sink *sink)
{
	if (frames_are_objects(python))
		sink->add(sink, frame->address, frame->address, REFERENCE_BORROWED, ROLE_NONE);
	frames_visit(python, frame, sink);
}

static const char *describe_word(const struct python *python, const struct frame *frame,
				 target_addr slot)
{
	const struct python_layout *layout = &python->layout;
	int64_t offset = (int64_t)(slot - frame->address);
	if (slot < frame->slots.first)
		return offset == layout->frame_code        ? "(code)"
		       : offset == layout->frame_function  ? "(function)"
		       : offset == layout->frame_namespace ? "locals()"
							   : "(frame)";
	const struct python_type *type =
		python_type_of(python, image_word(python->image, slot) & ~TAG_BITS);
	bool is_awaited = type && (g_str_equal(type->name, "coroutine") ||
				   g_str_equal(type->name, "_asyncio.FutureIter"));
	return is_awaited ? "(awaited)" : "(temporary)";
}

void frames_append_name(const struct python *python, const struct frame *frame, target_addr slot,
			GString *text)
{
	contents_append_name(
		python, image_word(python->image, frame->code + python->layout.code_name), text);
	g_string_append(text, "(): ");
	uint64_t index = items_index(frame->slots, slot);
	if (slot < frame->slots.first || index >= frame->local_count)
		g_string_append(text, describe_word(python, frame, slot));
	else
		contents_append_name(python, frames_local_name(python, frame->code, index), text);
}
