#include "report/text_file.h"

#include <stdio.h>
#include <string.h>

GBytes *text_file_read(const char *path, GError **error)
{
	FILE *file = fopen(path, "re");
	if (!file) {
		error_set_errno(error, "cannot read %s", path);
		return NULL;
	}
	g_autoptr(GString) text = g_string_new(NULL);
	char part[1 << 16];
	for (size_t size; (size = fread(part, 1, sizeof(part), file));)
		g_string_append_len(text, part, (gssize)size);
	bool failed = ferror(file) && !error_set_errno(error, "cannot read %s", path);
	fclose(file);
	return failed ? NULL : g_string_free_to_bytes(g_steal_pointer(&text));
}

static bool starts_with(const char *data, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(data, prefix, strlen(prefix)) == 0;
}

static bool is_utf8(const char *data, size_t *size, bool may_be_cut)
{
	const char *end;
	if (g_utf8_validate_len(data, *size, &end))
		return true;
	size_t rest = *size - (size_t)(end - data);
	/* A crash of the machine can leave zeros where a file's last part should be. */
	if (!may_be_cut || (*end && g_utf8_get_char_validated(end, (gssize)rest) != (gunichar)-2) ||
	    memchr(end, '\n', rest))
		return false;
	*size -= rest;
	return true;
}

static const char *wide_encoding(const char *data, size_t size)
{
	if (size < 2)
		return NULL;
	if (starts_with(data, size, "\xff\xfe") || (data[0] && !data[1]))
		return "UTF-16LE";
	if (starts_with(data, size, "\xfe\xff") || (!data[0] && data[1]))
		return "UTF-16BE";
	return NULL;
}

static GBytes *without_marks(GBytes *bytes, size_t size)
{
	static const char mark[] = "\ufeff";
	const char *data = g_bytes_get_data(bytes, NULL);
	size_t start = 0;
	while (starts_with(data + start, size - start, mark))
		start += strlen(mark);
	/* DOS ended a text with Ctrl-Z. */
	size -= size > start && data[size - 1] == '\x1a';
	return g_bytes_new_from_bytes(bytes, start, size - start);
}

GBytes *text_file_decode(const char *name, GBytes *bytes, bool may_be_cut, GError **error)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	if (!size)
		return g_bytes_new_static("", 0);
	const char *encoding = wide_encoding(data, size);
	if (!encoding && is_utf8(data, &size, may_be_cut))
		return without_marks(bytes, size);

	size_t used = 0, length = 0;
	char *text = g_convert(data, (gssize)size, "UTF-8", encoding ? encoding : "WINDOWS-1252",
			       &used, &length, NULL);
	if (!text || strlen(text) != length || (used < size && !may_be_cut)) {
		g_free(text);
		error_set(error, ERROR_FAILED, "%s is %s", name,
			  starts_with(data, size, "PK\3\4")
				  ? "a workbook or an archive; save the sheet as CSV"
				  : "not text, or is damaged; save it again as CSV in UTF-8");
		return NULL;
	}
	g_autoptr(GBytes) converted = g_bytes_new_take(text, length);
	return without_marks(converted, length);
}
