#include "heap/ghc/values/literal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/real.h"

/* `show` escapes all that is not ASCII, but text in other scripts is easier to read as it is. */
void literal_append_character(GString *text, uint64_t character, char quote, uint64_t next)
{
	if (character == (uint64_t)quote || character == '\\')
		g_string_append_printf(text, "\\%c", (char)character);
	else if (character == '\n' || character == '\t' || character == '\r')
		g_string_append(text, character == '\n'   ? "\\n"
				      : character == '\t' ? "\\t"
							  : "\\r");
	else if (character <= G_MAXINT && g_unichar_validate(character) &&
		 g_unichar_isprint(character))
		g_string_append_unichar(text, character);
	else
		g_string_append_printf(text, "\\%" PRIu64 "%s", character,
				       next >= '0' && next <= '9' ? "\\&" : "");
}

/* Returns the size of the character there. What is no character is taken a unit at a time. */
static size_t decode(const uint8_t *bytes, uint64_t size, enum contents_encoding encoding,
		     gunichar *character)
{
	enum {
		LONGEST = 4
	};
	*character = size ? *bytes : 0;
	if (encoding == CONTENTS_UTF16 && size >= sizeof(gunichar2)) {
		gunichar2 units[2] = {0};
		memcpy(units, bytes, MIN(size, sizeof(units)));
		bool is_surrogate = !g_unichar_validate(units[0]);
		g_autofree gunichar *pair =
			is_surrogate ? g_utf16_to_ucs4(units, 2, NULL, NULL, NULL) : NULL;
		*character = pair && size >= sizeof(units) ? *pair : units[0];
		return *character > G_MAXUINT16 ? sizeof(units) : sizeof(gunichar2);
	}
	gunichar decoded =
		encoding == CONTENTS_BYTES && *character >= 0x80
			? g_utf8_get_char_validated((const char *)bytes, MIN(size, LONGEST))
			: (gunichar)-1;
	if (!g_unichar_validate(decoded))
		return 1;
	*character = decoded;
	return g_unichar_to_utf8(decoded, NULL);
}

void literal_append_string(GString *text, const uint8_t *bytes, uint64_t size,
			   enum contents_encoding encoding, size_t max_length)
{
	uint64_t at = 0;
	g_string_append_c(text, '"');
	while (at < size && text->len < max_length) {
		gunichar character, next;
		at += decode(bytes + at, size - at, encoding, &character);
		decode(bytes + at, size - at, encoding, &next);
		if (encoding == CONTENTS_LATIN1 && character >= 0x80)
			g_string_append_printf(text, "\\%u%s", character,
					       g_ascii_isdigit(next) ? "\\&" : "");
		else
			literal_append_character(text, character, '"', next);
	}
	g_string_append(text, at < size ? "\"..." : "\"");
}

void literal_append_real(GString *text, double value, bool is_single)
{
	size_t start = text->len;
	real_append(text, value, is_single);
	if (!text->str[start + strspn(text->str + start, "-" G_CSET_DIGITS)])
		g_string_append(text, ".0");
}

/* A Double of an everyday size would be an Int beyond 10^18. */
void literal_append_word(GString *text, const struct image *image, uint64_t word)
{
	static const double least = 1e-9, greatest = 1e15;
	double real;
	memcpy(&real, &word, sizeof(real));
	if (fabs(real) >= least && fabs(real) <= greatest)
		literal_append_real(text, real, false);
	else if (word > G_MAXUINT32 && image_find_mapping(image, word))
		g_string_append_printf(text, "%#" PRIx64, word);
	else
		g_string_append_printf(text, "%" PRId64, (int64_t)word);
}
