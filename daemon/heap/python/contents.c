/* Reads the strings and dicts that hold names. */
#include <string.h>

#include "heap/python/internal.h"

enum {
	LONGEST_NAME = 512
};

struct entries contents_entries(const struct python *python, target_addr keys)
{
	enum {
		LARGEST_LOG2 = 40
	};
	struct dict_keys header;
	if (!image_read(python->image, keys, &header, sizeof(header)) ||
	    header.log2_index_bytes > LARGEST_LOG2 || header.entry_count >> header.log2_index_bytes)
		return (struct entries){0};
	uint64_t hash = header.kind ? 0 : TARGET_WORD, stride = hash + 2 * TARGET_WORD;
	target_addr start = keys + sizeof(header) + (UINT64_C(1) << header.log2_index_bytes);
	if (!image_captured(python->image, start, header.entry_count * stride))
		return (struct entries){0};
	return (struct entries){start + hash, header.entry_count, stride};
}

bool contents_append_name(const struct python *python, target_addr string, GString *text)
{
	const struct image *image = python->image;
	uint64_t length = image_word(image, string + PY_SIZE);
	uint64_t state = image_word(image, string + PY_STRING_STATE);
	unsigned width = state >> PY_STRING_KIND_SHIFT & 7;
	target_addr start = string + (state & PY_STRING_ASCII ? python->layout->ascii_size
							      : python->layout->compact_size);
	const uint8_t *bytes =
		length <= LONGEST_NAME ? image_view(image, start, length * width) : NULL;
	if (!bytes || !(state & PY_STRING_COMPACT) || (width != 1 && width != 2 && width != 4))
		return false;
	for (uint64_t i = 0; i < length; i++) {
		gunichar character = 0;
		memcpy(&character, bytes + i * width, width);
		g_string_append_unichar(text, character && g_unichar_validate(character) ? character
											 : '?');
	}
	return true;
}

target_addr contents_look_up(const struct python *python, target_addr dict, const char *name)
{
	struct entries entries =
		contents_entries(python, image_word(python->image, dict + PY_DICT_KEYS));
	g_autoptr(GString) text = g_string_new(NULL);
	for (uint64_t i = 0; i < entries.count; i++) {
		const uint8_t *entry =
			image_bytes(python->image, entries.first + i * entries.stride);
		if (image_word(python->image, load_u64(entry) + PY_SIZE) == strlen(name) &&
		    contents_append_name(python, load_u64(entry), g_string_truncate(text, 0)) &&
		    g_str_equal(text->str, name))
			return load_u64(entry + TARGET_WORD);
	}
	return 0;
}
