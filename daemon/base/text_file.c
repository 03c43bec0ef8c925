#include "base/text_file.h"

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

/* UTF-16 starts with a byte order mark, or else has a zero in its first character. */
static const char *encoding_of(const char *data, size_t size)
{
	if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || (data[0] && !data[1])))
		return "UTF-16LE";
	if (size >= 2 && (memcmp(data, "\xfe\xff", 2) == 0 || (!data[0] && data[1])))
		return "UTF-16BE";
	return "UTF-8";
}

GBytes *text_file_decode(const char *name, GBytes *bytes, bool may_be_cut, GError **error)
{
	size_t size, used, length;
	const char *data = g_bytes_get_data(bytes, &size) ?: "";
	const char *encoding = encoding_of(data, size);
	size_t *partial = may_be_cut ? &used : NULL;
	g_autofree char *text =
		g_convert(data, (gssize)size, "UTF-8", encoding, partial, &length, NULL);
	if (!text && g_str_equal(encoding, "UTF-8"))
		text = g_convert(data, (gssize)size, "UTF-8", "WINDOWS-1252", NULL, &length, NULL);

	/* A crash of the machine can leave zeros where a file's last rows should be. */
	size_t end = text ? strlen(text) : 0;
	if (!text || (end < length && (!may_be_cut || memchr(text + end, '\n', length - end)))) {
		error_set(error, ERROR_FAILED, "%s is %s", name,
			  size >= 4 && memcmp(data, "PK\3\4", 4) == 0
				  ? "a workbook or an archive; save the sheet as CSV"
				  : "not text, or is damaged; save it again as CSV in UTF-8");
		return NULL;
	}
	/* Neither a byte order mark nor the Ctrl-Z with which DOS ends a file is part of the text.
	 */
	const char *start = text;
	while (g_str_has_prefix(start, "\ufeff"))
		start += strlen("\ufeff");
	end -= text + end > start && text[end - 1] == '\x1a';
	return g_bytes_new(start, text + end - start);
}
