#include "heap/ghc/z_code.h"

#include <glib.h>
#include <string.h>

/* No part of a package's name is all digits, so the version is the first that is. */
static size_t length_without_version(const char *package, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		size_t end = at + 1 + strspn(package + at + 1, "0123456789.");
		if (package[at] == '-' && end > at + 1 && (end == length || package[end] == '-'))
			return at;
	}
	return length;
}

/* Each part of a module's name ends in a dot. An operator may hold dots too, but no letters. */
static const char *skip_module(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at == '.' && at > name && at[1])
			name = at + 1;
		else if (!g_ascii_isalnum(*at) && *at != '_' && *at != '\'' && !(*at & 0x80))
			break;
	return name;
}

const char *z_code_constructor_name(const char *description)
{
	const char *colon = strchr(description, ':');
	return colon && colon[1] ? skip_module(colon + 1) : description;
}

char *z_code_constructor_key(const char *description, bool keeps_version)
{
	const char *colon = strchr(description, ':');
	const char *constructor = colon ? skip_module(colon + 1) : NULL;
	if (!colon || constructor == colon + 1)
		return g_strdup(description);
	size_t package = colon - description;
	if (!keeps_version)
		package = length_without_version(description, package);
	return g_strdup_printf("%.*s%.*s:%s", (int)package, description,
			       (int)(constructor - 1 - colon), colon, constructor);
}

/* The escapes are those of GHC.Utils.Encoding. Others, for tuples and Unicode, stay as they are. */
static void append_decoded(GString *text, const char *encoded)
{
	static const char lower[] = "zabcdeghilmnpqrstuv", lower_means[] = "z&|^$=>#.<-!+'\\/*_%";
	static const char upper[] = "ZLRMNC", upper_means[] = "Z()[]:";
	for (const char *at = encoded; *at; at++) {
		const char *codes = *at == 'z' ? lower : *at == 'Z' ? upper : NULL;
		const char *code = codes && at[1] ? strchr(codes, at[1]) : NULL;
		g_string_append_c(
			text, code ? (*at == 'z' ? lower_means : upper_means)[code - codes] : *at);
		at += code != NULL;
	}
}

/* A symbol is [package_]Module_name[_unique]_kind, with no other underscores. */
static char *decode_symbol(const char *symbol, bool has_name)
{
	g_auto(GStrv) parts = g_strsplit(symbol, "_", -1);
	guint count = g_strv_length(parts);
	if (count < 3 ||
	    !(g_str_equal(parts[count - 1], "info") || g_str_equal(parts[count - 1], "closure")))
		return NULL;
	guint module = count > 3 && (!g_ascii_isupper(parts[0][0]) || strstr(parts[0], "zm"));
	if (!g_ascii_isupper(parts[module][0]) || g_str_equal(parts[0], "stg"))
		return NULL;
	GString *name = g_string_new(NULL);
	append_decoded(name, parts[module]);
	if (has_name)
		append_decoded(g_string_append_c(name, '.'), parts[module + 1]);
	return g_string_free(name, FALSE);
}

char *z_code_name(const char *symbol)
{
	return decode_symbol(symbol, true);
}

char *z_code_module(const char *symbol)
{
	return decode_symbol(symbol, false);
}
