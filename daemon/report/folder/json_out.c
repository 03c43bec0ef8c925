#include "report/folder/json_out.h"

#include <math.h>

#include "report/text/text.h"

static int append_part(const char *part, size_t size, void *out)
{
	g_string_append_len(out, part, (gssize)size);
	return 0;
}

static void dump(GString *out, json_t *value, size_t layout)
{
	json_dump_callback(value, append_part, out,
			   layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	json_decref(value);
}

void json_out_value(GString *out, json_t *value)
{
	dump(out, value, JSON_COMPACT);
}

void json_out_document(GString *out, json_t *value)
{
	dump(out, value, JSON_INDENT(2));
	g_string_append_c(out, '\n');
}

/* Most texts need no escapes, and so no allocation either. */
void json_out_text(GString *out, const char *text)
{
	const char *end = text;
	while (g_ascii_isprint(*end) && *end != '"' && *end != '\\')
		end++;
	if (*end) {
		json_out_value(out, text_to_json(text));
		return;
	}
	g_string_append_c(out, '"');
	g_string_append_len(out, text, end - text);
	g_string_append_c(out, '"');
}

void json_out_decimal(GString *out, double number)
{
	if (number >= 0 && number < 0x1p63 && number == (double)(uint64_t)number) {
		text_append_number(out, (uint64_t)number);
		return;
	}
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	g_ascii_formatd(text, sizeof(text), "%.15g", number);
	g_string_append(out, isfinite(number) ? text : "null");
}

void json_out_close(GString *out, char bracket)
{
	if (out->str[out->len - 1] == ',')
		g_string_truncate(out, out->len - 1);
	g_string_append_c(out, bracket);
}

json_t *json_out_seconds(uint64_t ns)
{
	uint64_t ms = ns / NS_PER_MS;
	return json_real((double)ms / 1000);
}
