#include "report/text/text.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

void text_append_valid(GString *out, const char *text)
{
	const char *end;
	while (!g_utf8_validate(text, -1, &end)) {
		g_string_append_len(out, text, end - text);
		g_string_append_printf(out, "\\x%02x", (uint8_t)*end);
		text = end + 1;
	}
	g_string_append_len(out, text, end - text);
}

/* Format characters are among these, as some of them turn the rest of a line around. */
static bool acts_on_terminal(gunichar character)
{
	GUnicodeType type = g_unichar_type(character);
	return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	       type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

void text_append_printable(GString *out, const char *text)
{
	g_autoptr(GString) valid = g_string_new(NULL);
	text_append_valid(valid, text);
	for (const char *at = valid->str; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);
		if (!acts_on_terminal(character))
			g_string_append_unichar(out, character);
		else
			g_string_append_printf(out, character < 0x80 ? "\\x%02x" : "\\u%04x",
					       character);
	}
}

static unsigned columns_of(const char *character)
{
	gunichar code = g_utf8_get_char(character);
	return g_unichar_iszerowidth(code) ? 0 : g_unichar_iswide(code) ? 2 : 1;
}

unsigned text_append_fitted(GString *out, const char *text, unsigned width)
{
	static const char gap[] = "...";
	g_autoptr(GString) printable = g_string_new(NULL);
	text_append_printable(printable, text);
	const char *head = printable->str, *tail = head + printable->len;

	unsigned used = 0;
	for (const char *at = head; *at; at = g_utf8_next_char(at))
		used += columns_of(at);
	if (used <= width) {
		g_string_append(out, head);
		return used;
	}

	/* A key's end tells as much as its start: "std::map<...> node". */
	unsigned gap_width = MIN(width, strlen(gap));
	for (used = gap_width; used + columns_of(head) <= gap_width + (width - gap_width) * 2 / 3;
	     head = g_utf8_next_char(head))
		used += columns_of(head);
	for (; used + columns_of(g_utf8_prev_char(tail)) <= width; tail = g_utf8_prev_char(tail))
		used += columns_of(g_utf8_prev_char(tail));
	g_string_append_len(out, printable->str, head - printable->str);
	g_string_append_len(out, gap, gap_width);
	g_string_append(out, tail);
	return used;
}

json_t *text_to_json(const char *text)
{
	if (!text)
		return json_null();
	g_autoptr(GString) valid = g_string_new(NULL);
	text_append_valid(valid, text);
	return json_string(valid->str);
}

json_t *text_list_to_json(char *const *texts)
{
	json_t *list = json_array();
	for (; texts && *texts; texts++)
		json_array_append_new(list, text_to_json(*texts));
	return list;
}

void text_append_number(GString *out, uint64_t number)
{
	char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *at = end;
	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	g_string_append_len(out, at, end - at);
}

struct short_text text_printf(const char *format, ...)
{
	struct short_text result;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static struct short_text three_digits(double value, const char *unit)
{
	return text_printf("%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, unit);
}

struct short_text text_size(uint64_t bytes)
{
	static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	if (bytes < 1024)
		return text_printf("%" PRIu64 " B", bytes);
	double value = (double)bytes / 1024;
	size_t unit = 0;
	while (value >= 1023.5) {
		value /= 1024;
		unit++;
	}
	return three_digits(value, units[unit]);
}

struct short_text text_count(uint64_t count)
{
	struct short_text digits = text_printf("%" PRIu64, count), result = {{0}};
	char *to = result.text;
	for (const char *from = digits.text; *from; from++) {
		if (from != digits.text && strlen(from) % 3 == 0)
			*to++ = ',';
		*to++ = *from;
	}
	return result;
}

struct short_text text_objects(uint64_t count)
{
	return text_printf("%s object%s", text_count(count).text, count == 1 ? "" : "s");
}

static struct short_text with_sign(int64_t value, struct short_text (*format)(uint64_t))
{
	if (value == 0)
		return text_printf("0");
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	return text_printf("%c%s", value < 0 ? '-' : '+', format(magnitude).text);
}

struct short_text text_size_change(int64_t bytes)
{
	return with_sign(bytes, text_size);
}

struct short_text text_count_change(int64_t count)
{
	return with_sign(count, text_count);
}

struct short_text text_duration(uint64_t ns)
{
	double ms = (double)ns / 1e6;
	uint64_t seconds = (uint64_t)(ms / 1000 + 0.5);
	if (ms < 999.5)
		return text_printf("%.*f ms", ms < 9.95 ? 1 : 0, ms);
	if (ms < 9950)
		return text_printf("%.2g s", ms / 1000);
	if (seconds < 60)
		return text_printf("%" PRIu64 " s", seconds);
	if (seconds < 3600)
		return text_printf("%" PRIu64 "m %02" PRIu64 "s", seconds / 60, seconds % 60);
	return text_printf("%" PRIu64 "h %02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
}

struct short_text text_time(uint64_t realtime_ns)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_SECOND);
	struct tm utc;
	char date[sizeof("2000-01-01T00:00:00")];
	strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &utc));
	return text_printf("%s.%03" PRIu64 "Z", date, realtime_ns / NS_PER_MS % 1000);
}
