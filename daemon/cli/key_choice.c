#include "cli/key_choice.h"

#include <string.h>

#include "base/nearest.h"

enum {
	KEYS_LISTED = 4
};

static bool fail_as_ambiguous(const char *word, const GPtrArray *having, GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);
	for (guint i = 0; i < MIN(having->len, KEYS_LISTED); i++)
		g_string_append_printf(list, "%s\"%s\"", i ? ", " : "", (char *)having->pdata[i]);
	return error_set(error, ERROR_FAILED, "%u keys have \"%s\" in them; choose one%s: %s",
			 having->len, word, having->len > KEYS_LISTED ? ", such as" : "",
			 list->str);
}

const char *key_choice_find(const GPtrArray *keys, const char *word, const char *lister,
			    GError **error)
{
	g_autoptr(GPtrArray) having = g_ptr_array_new();
	for (guint i = 0; i < keys->len; i++) {
		if (g_str_equal(keys->pdata[i], word))
			return keys->pdata[i];
		if (strstr(keys->pdata[i], word))
			g_ptr_array_add(having, keys->pdata[i]);
	}
	if (having->len == 1)
		return having->pdata[0];
	if (having->len) {
		fail_as_ambiguous(word, having, error);
		return NULL;
	}
	g_autofree char *nearest = nearest_list(word, (const char *const *)keys->pdata, keys->len);
	error_set(error, ERROR_FAILED, "no key contains \"%s\"; %s%s", word,
		  nearest ? "try " : lister, nearest ?: "");
	return NULL;
}

GPtrArray *key_choice_list(const struct census *census)
{
	GPtrArray *keys = g_ptr_array_new();
	for (guint i = 0; census && i < census->rows->len; i++)
		g_ptr_array_add(keys, (void *)census_row(census, i)->key);
	return keys;
}

static void append_word(GString *command, const char *option, const char *word)
{
	if (!word)
		return;
	bool is_plain = !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:_")];
	g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
	g_string_append_printf(command, " %s%s", option, quoted);
}

char *key_choice_lister(const struct options *options)
{
	GString *text = g_string_new("to list the keys, run: heapcensus census");
	append_word(text, "", options->arguments[0]);
	append_word(text, "--via ", options->via);
	append_word(text, "--stub ", options->stub);
	append_word(text, "--psk-file ", options->psk_file);
	append_word(text, "--hints ", options->hints);
	for (char **path = options->debug_dirs; path && *path; path++)
		append_word(text, "--debug-dir ", *path);
	for (char **field = options->by; field && *field; field++)
		append_word(text, "--by ", *field);
	return g_string_free(text, FALSE);
}
