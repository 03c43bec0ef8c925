/*
 * Finds the pointers in stack frames and in a function's saved arguments. A bitmap tells them from
 * other words, and comes from the info table of the frame or of the function.
 */
#include "heap/ghc/internal.h"

struct bitmap {
	uint64_t size;       /* in words */
	const uint8_t *bits; /* NULL if it is small */
	uint64_t small;
};

static struct bitmap small_bitmap(uint64_t word)
{
	return (struct bitmap){word % (1 << SMALL_BITMAP_SHIFT), NULL, word >> SMALL_BITMAP_SHIFT};
}

static bool read_large_bitmap(const struct ghc *ghc, target_addr address, struct bitmap *bitmap)
{
	uint64_t size = image_word(ghc->image, address);
	const uint8_t *bytes =
		image_view(ghc->image, address, TARGET_WORD + size / 8 + (size % 8 != 0));
	*bitmap = (struct bitmap){size, bytes ? bytes + TARGET_WORD : NULL, 0};
	return bytes;
}

/* A table holds a large bitmap's distance from the info pointer. */
static bool read_bitmap_of_table(const struct ghc *ghc, const struct info *info, int field,
				 bool is_large, struct bitmap *bitmap)
{
	uint64_t word;
	if (!image_read(ghc->image, info->address + field, &word, sizeof(word)))
		return false;
	*bitmap = small_bitmap(word);
	return !is_large || read_large_bitmap(ghc, info->address + (int32_t)word, bitmap);
}

/* The patterns of FunTypes.h from ARG_NONE on: P is a pointer, and N any other word. */
static bool read_pattern(uint32_t pattern, struct bitmap *bitmap)
{
	static const char *const patterns[] = {
		"",    "N",   "P",   "N",    "N",     "N",      "NN",      "NNNN",     "NNNNNNNN",
		"NN",  "NP",  "PN",  "PP",   "NNN",   "NNP",    "NPN",     "NPP",      "PNN",
		"PNP", "PPN", "PPP", "PPPP", "PPPPP", "PPPPPP", "PPPPPPP", "PPPPPPPP",
	};
	uint32_t index = pattern - (ARGUMENTS_BYTECODE + 1);
	if (index >= G_N_ELEMENTS(patterns))
		return false;
	*bitmap = (struct bitmap){0};
	for (const char *word = patterns[index]; *word; word++)
		bitmap->small |= (uint64_t)(*word == 'N') << bitmap->size++;
	return true;
}

static bool read_arguments(const struct ghc *ghc, uint64_t pointer, struct bitmap *bitmap)
{
	target_addr function = closure_resolve(ghc, pointer);
	const struct info *info = closure_info(ghc, function);
	if (info && info->type == TYPE_BCO)
		return read_large_bitmap(ghc, function + BCO_BITMAP, bitmap);
	uint32_t pattern;
	if (!info || !image_read(ghc->image, info->address + INFO_ARGUMENT_PATTERN, &pattern,
				 sizeof(pattern)))
		return false;
	if (pattern > ARGUMENTS_LARGE_BITMAP)
		return read_pattern(pattern, bitmap);
	return read_bitmap_of_table(ghc, info, INFO_ARGUMENT_BITMAP,
				    pattern == ARGUMENTS_LARGE_BITMAP, bitmap);
}

static void add_slot(const struct ghc *ghc, target_addr slot, struct pointer_sink *sink)
{
	sink->add(sink, slot, load_u64(image_bytes(ghc->image, slot)));
}

static void add_words(const struct ghc *ghc, target_addr first, const struct bitmap *bitmap,
		      struct pointer_sink *sink)
{
	for (uint64_t i = 0; i < bitmap->size; i++)
		if (!((bitmap->bits ? (uint64_t)bitmap->bits[i / 8] >> i % 8 : bitmap->small >> i) &
		      1))
			add_slot(ghc, first + i * TARGET_WORD, sink);
}

bool frames_application(const struct ghc *ghc, target_addr slot, uint64_t count,
			struct pointer_sink *sink)
{
	struct bitmap bitmap;
	add_slot(ghc, slot, sink);
	if (!read_arguments(ghc, load_u64(image_bytes(ghc->image, slot)), &bitmap) ||
	    count > bitmap.size)
		return false;
	bitmap.size = count;
	add_words(ghc, slot + TARGET_WORD, &bitmap, sink);
	return true;
}

/* `function` becomes the offset of the pointer whose closure has the bitmap, or 0. */
static bool read_frame(const struct ghc *ghc, struct range rest, const struct info *info,
		       unsigned *function, struct bitmap *bitmap)
{
	*function = 0;
	switch (info->type) {
	case TYPE_RET_BCO:
	case TYPE_RET_FUN:
		*function = info->type == TYPE_RET_BCO ? RET_BCO_BYTECODE : RET_FUN_FUNCTION;
		return range_size(rest) > *function &&
		       read_arguments(ghc,
				      load_u64(image_bytes(ghc->image, rest.start + *function)),
				      bitmap);
	case TYPE_RET_SMALL:
	case TYPE_RET_BIG:
	case TYPE_UPDATE_FRAME ... TYPE_STOP_FRAME:
	case TYPE_ATOMICALLY_FRAME ... TYPE_CATCH_STM_FRAME:
		return read_bitmap_of_table(ghc, info, INFO_LAYOUT, info->type == TYPE_RET_BIG,
					    bitmap);
	default:
		return false;
	}
}

/* The same as frames_take(), and it passes on the frame's pointers if there is a sink. */
static const struct info *take_frame(const struct ghc *ghc, struct range *frames,
				     struct pointer_sink *sink)
{
	const struct info *info =
		frames->start < frames->end
			? info_find(ghc, load_u64(image_bytes(ghc->image, frames->start)))
			: NULL;
	unsigned function;
	struct bitmap bitmap;
	if (!info || !read_frame(ghc, *frames, info, &function, &bitmap))
		return NULL;
	target_addr words = frames->start + function + TARGET_WORD;
	if (bitmap.size > (frames->end - words) / TARGET_WORD)
		return NULL;
	if (sink && function)
		add_slot(ghc, frames->start + function, sink);
	if (sink)
		add_words(ghc, words, &bitmap, sink);
	if (sink && info->srt)
		sink->add(sink, 0, info->srt);
	frames->start = words + bitmap.size * TARGET_WORD;
	return info;
}

const struct info *frames_take(const struct ghc *ghc, struct range *frames)
{
	return take_frame(ghc, frames, NULL);
}

bool frames_pointers(const struct ghc *ghc, struct range frames, struct pointer_sink *sink)
{
	while (frames.start < frames.end)
		if (!take_frame(ghc, &frames, sink))
			return false;
	return true;
}

struct range frames_of_stack(const struct ghc *ghc, struct range stack)
{
	target_addr top = image_word(ghc->image, stack.start + STACK_TOP);
	FOR_EACH_IN (const struct running_stack, running, ghc->running)
		if (running->stack == stack.start)
			top = running->top;
	bool is_sound = top >= stack.start + STACK_FRAMES && top % TARGET_WORD == 0;
	return (struct range){is_sound ? top : UINT64_MAX, stack.end};
}
