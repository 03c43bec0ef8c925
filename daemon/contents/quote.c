#include "contents/quote.h"

#include <string.h>

enum {
	MAX_CHARACTER_SIZE = 4,
	LEAST_SURE_TEXT = 8,
};

/* The size of the character that starts there, or 0 if none does. */
static size_t decode(const uint8_t *bytes, size_t size, enum contents_encoding encoding,
		     gunichar *character)
{
	static const size_t widths[] = {
		[CONTENTS_LATIN1] = 1, [CONTENTS_UTF16] = 2, [CONTENTS_UTF32] = 4};
	*character = 0;
	if (encoding == CONTENTS_BYTES) {
		*character = *bytes < 0x80
				     ? *bytes
				     : g_utf8_get_char_validated((const char *)bytes,
								 MIN(size, MAX_CHARACTER_SIZE));
		return g_unichar_validate(*character) ? g_unichar_to_utf8(*character, NULL) : 0;
	}
	if (size < widths[encoding])
		return 0;
	memcpy(character, bytes, widths[encoding]);
	if (encoding != CONTENTS_UTF16 || g_unichar_validate(*character))
		return g_unichar_validate(*character) ? widths[encoding] : 0;
	gunichar2 pair[2];
	if (size < sizeof(pair))
		return 0;
	memcpy(pair, bytes, sizeof(pair));
	g_autofree gunichar *joined = g_utf16_to_ucs4(pair, 2, NULL, NULL, NULL);
	*character = joined ? *joined : 0;
	return joined ? sizeof(pair) : 0;
}

static bool is_text(gunichar character)
{
	if (character < 0x80)
		return g_ascii_isprint(character) || character == '\t' || character == '\n' ||
		       character == '\r';
	return g_unichar_isprint(character);
}

size_t quote_text_length(const uint8_t *bytes, size_t size)
{
	size_t length = 0, step;
	gunichar character;
	while (length < size &&
	       (step = decode(bytes + length, size - length, CONTENTS_BYTES, &character)) &&
	       is_text(character))
		length += step;
	return length;
}

static void append_character(GString *out, gunichar character)
{
	static const char special[] = "\"\\\t\n\r", letters[] = "\"\\tnr";
	const char *found = character && character < 0x80 ? strchr(special, (int)character) : NULL;
	if (found)
		g_string_append_printf(out, "\\%c", letters[found - special]);
	else if (is_text(character))
		g_string_append_unichar(out, character);
	else
		g_string_append_printf(out,
				       character < 0x80      ? "\\x%02x"
				       : character <= 0xffff ? "\\u%04x"
							     : "\\U%08x",
				       character);
}

void quote_append_encoded(GString *out, const uint8_t *bytes, size_t size,
			  enum contents_encoding encoding, size_t limit)
{
	size_t at = 0;
	g_string_append_c(out, '"');
	for (; at < size && limit; limit--) {
		gunichar character;
		size_t step = decode(bytes + at, size - at, encoding, &character);
		if (step)
			append_character(out, character);
		else
			g_string_append_printf(out, "\\x%02x", bytes[at]);
		at += MAX(step, 1);
	}
	g_string_append(out, at < size ? "\"..." : "\"");
}

void quote_append(GString *out, const uint8_t *bytes, size_t size, size_t limit)
{
	quote_append_encoded(out, bytes, size, CONTENTS_BYTES, limit);
}

static void append_hex(GString *out, const uint8_t *bytes, size_t size, size_t limit)
{
	size_t shown = MIN(size, limit / strlen("00 "));
	for (size_t i = 0; i < shown; i++)
		g_string_append_printf(out, "%s%02x", i ? " " : "", bytes[i]);
	g_string_append(out, shown < size ? " ..." : "");
}

static bool is_all_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

void quote_append_buffer(GString *out, const uint8_t *bytes, size_t size, bool is_of_char,
			 size_t limit)
{
	size_t length = quote_text_length(bytes, MIN(size, (limit + 1) * MAX_CHARACTER_SIZE));
	/* The address 65.0.2.3 starts like the string "A". */
	if (length == size || length > limit ||
	    (length && !bytes[length] &&
	     (is_of_char || length >= LEAST_SURE_TEXT ||
	      is_all_zero(bytes + length, MIN(size - length, limit)))))
		quote_append(out, bytes, length, limit);
	else
		append_hex(out, bytes, size, limit / 2);
}

void quote_append_sample(GString *out, const uint8_t *bytes, size_t size, size_t limit)
{
	size_t sampled = MIN(size, limit), text = 0;
	for (size_t at = 0; at < sampled; at++) {
		size_t length = quote_text_length(bytes + at, sampled - at);
		text += length;
		at += length;
	}
	if (3 * text >= 2 * sampled)
		quote_append(out, bytes, size, limit);
	else
		append_hex(out, bytes, size, limit);
}
