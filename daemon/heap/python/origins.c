/*
 * Keys for --by source: the function, file and line of code objects, functions, frames, generators,
 * coroutines, tracebacks, tasks and greenlets. Lines come from the code object's own table, which
 * Objects/lnotab_notes.txt and InternalDocs/code_objects.md of CPython describe.
 */
#include <pthread.h>

#include "base/cursor.h"
#include "base/key_cache.h"
#include "heap/python/internal.h"

enum {
	INSTRUCTION_SIZE = 2,
	AT_THE_START = -1,
};

struct place {
	target_addr code; /* 0 if it has none */
	int64_t offset;   /* of an instruction, in bytes */
};

struct origins {
	const struct python *python;
	struct keys *keys;
	struct key_cache known;
	pthread_mutex_t lock;
};

/* Each of these three returns how many lines after the code's first the instruction is. */

/* 3.9: pairs of how far the next line's instructions are, and how far that line is. */
static int64_t follow_line_starts(struct cursor table, int64_t offset)
{
	int64_t line = 0;
	while (table.left >= 2 && (offset -= cursor_u8(&table)) >= 0)
		line += (int8_t)cursor_u8(&table);
	return line;
}

/* 3.10: pairs of the length of some instructions, and how far their line is. */
static int64_t follow_line_ranges(struct cursor table, int64_t offset)
{
	enum {
		NO_LINE = -128
	};
	int64_t line = 0;
	while (table.left >= 2 && offset >= 0) {
		offset -= cursor_u8(&table);
		int8_t change = (int8_t)cursor_u8(&table);
		line += change == NO_LINE ? 0 : change;
	}
	return line;
}

static int64_t read_signed(struct cursor *table)
{
	enum {
		BITS = 6,
		HAS_MORE = 1 << BITS
	};
	uint64_t value = 0;
	for (unsigned shift = 0, byte = HAS_MORE; byte & HAS_MORE && shift < 32; shift += BITS) {
		byte = cursor_u8(table);
		value |= (uint64_t)(byte % HAS_MORE) << shift;
	}
	return value % 2 ? -(int64_t)(value / 2) : (int64_t)(value / 2);
}

/* From 3.11 on: entries of several forms. Only an entry's first byte has its top bit set. */
static int64_t follow_locations(struct cursor table, int64_t offset)
{
	enum {
		IS_FIRST = 0x80,
		SAME_LINE = 10, /* the two forms after it move on by one line and by two */
		NO_COLUMNS = 13,
		LONG = 14
	};
	int64_t line = 0;
	while (table.left && offset >= 0) {
		uint8_t byte = cursor_u8(&table);
		if (!(byte & IS_FIRST))
			continue;
		int form = byte >> 3 & 0xf, instructions = (byte & 0x7) + 1;
		offset -= (int64_t)instructions * INSTRUCTION_SIZE;
		if (form == NO_COLUMNS || form == LONG)
			line += read_signed(&table);
		else if (form > SAME_LINE && form < NO_COLUMNS)
			line += form - SAME_LINE;
	}
	return line;
}

static int64_t find_line(const struct python *python, struct place place)
{
	const struct python_layout *layout = &python->layout;
	struct text bytes =
		contents_bytes(python, image_word(python->image, place.code + layout->code_lines));
	struct cursor table = cursor_over(bytes.bytes, bytes.length);
	return python_int(python, place.code + layout->code_first_line) +
	       (layout->minor == 9    ? follow_line_starts(table, place.offset)
		: layout->minor == 10 ? follow_line_ranges(table, place.offset)
				      : follow_locations(table, place.offset));
}

static target_addr find_instructions(const struct python *python, const struct frame *frame)
{
	const struct python_layout *layout = &python->layout;
	if (!layout->code_copies)
		return frame->code + layout->code_instructions;
	/* The array of copies starts with its length. */
	target_addr copies = image_word(python->image, frame->code + layout->code_copies);
	int64_t index = python_int(python, frame->address + layout->frame_code_copy);
	return image_word(python->image, copies + (1 + index) * TARGET_WORD);
}

static struct place place_of_frame(const struct python *python, struct frame frame)
{
	const struct python_layout *layout = &python->layout;
	target_addr field = frame.address + layout->frame_instruction;
	int64_t offset = layout->code_instructions
				 ? (int64_t)(image_word(python->image, field) -
					     find_instructions(python, &frame))
				 : (int64_t)python_int(python, field) *
					   (layout->minor == 9 ? 1 : INSTRUCTION_SIZE);
	return (struct place){frame.code, CLAMP(offset, AT_THE_START, INT32_MAX)};
}

static struct place find_place(const struct python *python, object_id id)
{
	enum {
		TRACEBACK_OFFSET = 2 * TARGET_WORD /* tb_lasti, after the header */
	};
	const struct python_layout *layout = &python->layout;
	struct instance instance = python_instance(python, id);
	target_addr address = instance.address;
	size_t count;
	switch (instance.type->base) {
	case BASE_CODE:
		return (struct place){address, AT_THE_START};
	case BASE_FUNCTION:
		return (struct place){python_word(python, &instance, layout->function_code),
				      AT_THE_START};
	case BASE_FRAME:
	case BASE_GENERATOR:
		return place_of_frame(python, frames_of(python, address));
	case BASE_TASK:
		return place_of_frame(
			python, frames_of(python, descriptions_read(python, address, "_coro")));
	case BASE_TRACEBACK:
		return (struct place){
			frames_of(python, descriptions_read(python, address, "tb_frame")).code,
			python_int(python, address + layout->header + TRACEBACK_OFFSET)};
	case BASE_GREENLET: {
		/* Its own function, as for a task: the innermost frame is the scheduler's. */
		const struct frame *frames = stacks_of_greenlet(python, id, &count);
		return count ? place_of_frame(python, frames[count - 1]) : (struct place){0};
	}
	default:
		return (struct place){0};
	}
}

static key_id describe(const struct origins *origins, struct place place, key_id type)
{
	const struct python *python = origins->python;
	const struct python_layout *layout = &python->layout;
	g_autoptr(GString) text = g_string_new(keys_text(origins->keys, type));
	if (!contents_append_name(python, image_word(python->image, place.code + layout->code_name),
				  g_string_append(text, " in ")) ||
	    !contents_append_name(python, image_word(python->image, place.code + layout->code_file),
				  g_string_append(text, " at ")))
		return type;
	return keys_printf(origins->keys, "%s:%" G_GINT64_FORMAT, text->str,
			   find_line(python, place));
}

key_id python_origins_key(void *state, object_id id, key_id type)
{
	struct origins *origins = state;
	struct place place = origins->python->roles[id] == ROLE_OBJECT
				     ? find_place(origins->python, id)
				     : (struct place){0};
	if (!place.code)
		return type;
	uint32_t tuple[] = {type, place.code, place.code >> 32, place.offset};
	pthread_mutex_lock(&origins->lock);
	key_id *known = key_cache_find(&origins->known, tuple, G_N_ELEMENTS(tuple));
	key_id key = *known = *known ?: describe(origins, place, type);
	pthread_mutex_unlock(&origins->lock);
	return key;
}

void *python_origins_create(const struct reading *reading, struct keys *keys)
{
	struct origins *origins = g_new(struct origins, 1);
	*origins = (struct origins){.python = reading->state, .keys = keys};
	pthread_mutex_init(&origins->lock, NULL);
	return origins;
}

void python_origins_destroy(void *state)
{
	struct origins *origins = state;
	key_cache_release(&origins->known);
	pthread_mutex_destroy(&origins->lock);
	g_free(origins);
}
