#include "cli/diff_side.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/single_census.h"
#include "report/text/text.h"
#include "source/file/core_reader.h"
#include "source/file/snapshot_reader.h"

/* A file has its keys as valid UTF-8, and the same key must meet itself there. */
static struct census *spell_as_in_files(const struct census *census)
{
	struct census *spelled = census_create();
	g_autoptr(GString) key = g_string_new(NULL);
	for (size_t i = 0; i < census->rows->len; i++) {
		struct census_row row = *census_row(census, i);
		text_append_valid(g_string_truncate(key, 0), row.key);
		row.key = key->str;
		census_add(spelled, &row);
	}
	return spelled;
}

static bool read_source(struct kept *side, const char *word, const struct options *options,
			GError **error)
{
	OWNED(single_census) single = single_census_take(word, options, error);
	if (!single)
		return false;
	OWNED(findings) findings = findings_create(single->analysis);
	side->modules = g_array_ref(findings->modules);
	side->flaw = g_steal_pointer(&single->sample.reason);
	side->census = spell_as_in_files(single->census);
	return true;
}

static bool is_image_file(const char *path)
{
	uint8_t start[32];
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	size_t size = fread(start, 1, sizeof(start), file);
	fclose(file);
	return snapshot_reader_recognises(start, size) || core_reader_recognises(start, size);
}

static bool filter(struct kept *side, const char *word, const struct options *options,
		   GError **error)
{
	if (options->selection.unreachable && side->census->lacks_unreachable)
		return error_set(
			error, ERROR_FAILED,
			"--unreachable needs the columns unreachable_total and unreachable_count, "
			"which %s lacks; use the file as heapcensus wrote it",
			word);
	return selection_filter_rows(&options->selection, side->census, error);
}

bool diff_side_read(struct kept *side, const char *word, const struct options *options,
		    GError **error)
{
	g_autofree char *by = options_joined_by(options);
	struct stat file;
	if (stat(word, &file) == 0) {
		if (S_ISDIR(file.st_mode))
			return kept_read(side, word, "last", by, error) &&
			       filter(side, word, options, error);
		if (S_ISSOCK(file.st_mode) || (S_ISREG(file.st_mode) && is_image_file(word)))
			return read_source(side, word, options, error);
		return kept_read_file(side, word, error) && filter(side, word, options, error);
	}
	/* Both a folder's name and a label may hold an @ of their own. */
	for (const char *at = word; (at = strchr(at, '@')); at++) {
		g_autofree char *folder = g_strndup(word, (size_t)(at - word));
		if (g_file_test(folder, G_FILE_TEST_IS_DIR))
			return kept_read(side, folder, at + 1, by, error) &&
			       filter(side, word, options, error);
	}
	if (strchr(word, '@') && !options->via)
		return error_set(error, ERROR_FAILED,
				 "there is no folder %.*s; give a run's folder before the @",
				 (int)strcspn(word, "@"), word);
	if (g_str_has_suffix(word, ".csv"))
		return kept_read_file(side, word, error) && filter(side, word, options, error);
	return read_source(side, word, options, error);
}
