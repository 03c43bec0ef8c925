/*
 * Finds the interpreters, their threads, and the frames of each thread and each waiting greenlet.
 * From 3.11 on, frames lie in chunks that the interpreter maps for each of those.
 */
#include "heap/python/internal.h"

enum {
	MAX_LIST = 1 << 16,  /* interpreters, threads, chunks, or frames of one stack */
	OWNED_BY_C_CODE = 3, /* or more: a frame that only marks where C called Python */
	LEAST_CHUNK = 16 << 10,
	LARGEST_GREENLET_STATE = 1 << 10,
};

/* _PyStackChunk. Frames follow it; in a stack's first chunk, after one more word. */
struct chunk {
	target_addr previous;
	uint64_t size;
	uint64_t words_in_use; /* unless it is the newest */
};

static const char *name_thread(const struct python *python, target_addr state)
{
	target_addr record = image_word(python->image, state + python->layout.thread_id);
	FOR_EACH_IN (const struct thread, thread, python->image->threads)
		if (thread->registers[CPU_THREAD_POINTER] == record && thread->name)
			return thread->name;
	return "";
}

/* Appends the members of a linked list that are in the image, and in no list so far. */
static void list_states(const struct python *python, target_addr first, int next_offset,
			GHashTable *seen, GArray *states)
{
	for (target_addr at = first; image_captured(python->image, at, TARGET_WORD) &&
				     states->len < MAX_LIST && g_hash_table_add(seen, (void *)at);
	     at = image_word(python->image, at + next_offset))
		g_array_append_val(states, at);
}

void stacks_find_threads(struct python *python)
{
	const struct image *image = python->image;
	const struct python_layout *layout = &python->layout;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) states = ARRAY_OF(target_addr);
	list_states(python, image_word(image, python->runtime.start + layout->runtime_interpreters),
		    layout->interpreter_next, seen, python->interpreters);
	FOR_EACH_IN (const target_addr, interpreter, python->interpreters)
		list_states(python, image_word(image, *interpreter + layout->interpreter_threads),
			    layout->thread_next, seen, states);
	FOR_EACH_IN (const target_addr, state, states) {
		struct python_thread thread = {*state, name_thread(python, *state)};
		g_array_append_val(python->threads, thread);
	}
}

static bool read_chunk(const struct python *python, target_addr address, struct chunk *chunk)
{
	return python->layout.frame_object && address % TARGET_PAGE == 0 &&
	       image_read(python->image, address, chunk, sizeof(*chunk)) &&
	       chunk->previous % TARGET_PAGE == 0 && chunk->size >= LEAST_CHUNK &&
	       !(chunk->size & (chunk->size - 1)) &&
	       chunk->words_in_use < chunk->size / TARGET_WORD &&
	       image_captured(python->image, address, chunk->size) &&
	       !ranges_common_size(python->reading->heap->claimed, range_at(address, chunk->size));
}

/* Adds that chunk, if it is one, and those before it. */
static void list_chunks(const struct python *python, target_addr address, GArray *chunks)
{
	struct chunk chunk;
	for (int i = 0; i < MAX_LIST && read_chunk(python, address, &chunk); i++) {
		ranges_add(chunks, range_at(address, chunk.size));
		address = chunk.previous;
	}
}

static void follow_frames(const struct python *python, target_addr address, uint32_t owner,
			  GArray *frames)
{
	const struct python_layout *layout = &python->layout;
	for (int depth = 0; address && depth < MAX_LIST; depth++) {
		struct frame frame = frames_read(python, address, true);
		frame.owner = owner;
		if (frame.code &&
		    (!layout->frame_owner ||
		     (uint8_t)python_int(python, address + layout->frame_owner) < OWNED_BY_C_CODE))
			g_array_append_val(frames, frame);
		address = image_word(python->image, address + layout->frame_previous);
	}
}

static void read_thread(struct python *python, uint32_t index, GArray *chunks)
{
	const struct python_layout *layout = &python->layout;
	target_addr state = g_array_index(python->threads, struct python_thread, index).state;
	target_addr frame = image_word(python->image, state + layout->thread_frame);
	if (frame && (layout->minor == 11 || layout->minor == 12))
		frame = image_word(python->image, frame + layout->cframe_frame);
	follow_frames(python, frame, index, python->thread_frames);
	/* Besides the chunk in use, some versions keep a spare one. */
	for (int at = 0; at < layout->thread_size; at += TARGET_WORD)
		list_chunks(python, image_word(python->image, state + at), chunks);
}

/*
 * The links between a waiting greenlet's frames lead through its C stack, which has been moved
 * away. So this goes through the chunks, where each frame follows its caller's.
 */
static void read_chunks(struct python *python, target_addr address, target_addr top, object_id id)
{
	struct chunk chunk;
	for (int i = 0; i < MAX_LIST && read_chunk(python, address, &chunk); i++) {
		target_addr first = address + sizeof(chunk);
		target_addr end = i ? first + chunk.words_in_use * TARGET_WORD : top;
		guint place = python->greenlet_frames->len;
		for (target_addr at = first + (chunk.previous ? 0 : TARGET_WORD); at < end;) {
			struct frame frame = frames_read(python, at, true);
			if (!frame.code)
				break;
			frame.owner = id;
			g_array_insert_val(python->greenlet_frames, place, frame);
			at = frames_range(&frame).end;
		}
		address = chunk.previous;
	}
}

/*
 * A greenlet's state is a C++ object that changes from release to release, so its fields are known
 * by what they point to. It has a frame object only while it waits, and then also three words for
 * its newest chunk: the start, the top and the end.
 */
static void read_greenlet(struct python *python, object_id id, GArray *chunks)
{
	const struct image *image = python->image;
	target_addr state = descriptions_read(python, python_instance(python, id).address, "state");
	object_id holder = python_find(python, state);
	if (holder == NO_OBJECT)
		return;
	target_addr end = MIN(python_block(python, holder).end, state + LARGEST_GREENLET_STATE);
	bool is_waiting = false;
	for (target_addr at = state; at < end; at += TARGET_WORD) {
		target_addr word = image_word(image, at);
		struct chunk chunk;
		if (!is_waiting) {
			is_waiting = python_find_object(python, word) != NO_OBJECT &&
				     python_is_a(python, word, BASE_FRAME);
			if (is_waiting && !python->layout.frame_object)
				return follow_frames(python, word, id, python->greenlet_frames);
		} else if (read_chunk(python, word, &chunk) &&
			   image_word(image, at + 2 * TARGET_WORD) == word + chunk.size) {
			list_chunks(python, word, chunks);
			return read_chunks(
				python, word,
				MIN(image_word(image, at + TARGET_WORD), word + chunk.size), id);
		}
	}
}

void stacks_find_frames(struct python *python)
{
	g_autoptr(GArray) chunks = ranges_create();
	for (guint i = 0; i < python->threads->len; i++)
		read_thread(python, i, chunks);
	bool has_greenlets = false;
	FOR_EACH_IN (const struct python_type, type, python->types)
		has_greenlets |= type->base == BASE_GREENLET;
	for (object_id id = 0; has_greenlets && id < python->reading->heap->count; id++)
		if (python->roles[id] == ROLE_OBJECT &&
		    python_type_at(python, python->links[id])->base == BASE_GREENLET)
			read_greenlet(python, id, chunks);
	ranges_normalise(chunks);
	FOR_EACH_IN (const struct range, chunk, chunks) {
		reading_add_overhead(python->reading, 0, *chunk);
		reading_claim(python->reading, 0, *chunk);
	}
}

const struct frame *stacks_of_greenlet(const struct python *python, object_id id, size_t *count)
{
	const struct frame *frames = (const struct frame *)python->greenlet_frames->data;
	size_t first = COUNT_LEADING(i, python->greenlet_frames->len, frames[i].owner < id);
	*count = COUNT_LEADING(i, python->greenlet_frames->len, frames[i].owner <= id) - first;
	return *count ? frames + first : NULL;
}
