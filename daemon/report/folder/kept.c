#include "report/folder/kept.h"

#include <string.h>

#include "report/csv/csv_reader.h"
#include "report/folder/census_file.h"
#include "report/folder/run_file.h"
#include "report/folder/run_writer.h"
#include "report/text/message.h"
#include "report/text/text.h"

enum {
	MAX_LABELS_SHOWN = 8
};

/* A search through samples.csv. */
struct search {
	const char *which;
	uint64_t wanted_number; /* if `which` is NULL */

	uint64_t number, matches;
	bool is_skipped, is_labelled;
	char *flaw;
	GPtrArray *labels;
};

static void search_release(struct search *search)
{
	g_free(search->flaw);
	g_clear_pointer(&search->labels, g_ptr_array_unref);
}

#define SEARCH __attribute__((cleanup(search_release))) struct search

void kept_release(struct kept *kept)
{
	g_clear_pointer(&kept->census, census_destroy);
	g_clear_pointer(&kept->flaw, g_free);
	g_clear_pointer(&kept->modules, g_array_unref);
}

static bool is_end(const char *which)
{
	return strcmp(which, "first") == 0 || strcmp(which, "last") == 0;
}

static bool is_wanted(const struct search *search, uint64_t number, const char *label, bool skipped)
{
	if (!search->which)
		return number == search->wanted_number;
	return is_end(search->which) ? !skipped : *label && strcmp(search->which, label) == 0;
}

/* By the numbers, as a spreadsheet may have sorted the rows in another way. */
static bool beats_choice(const struct search *search, uint64_t number)
{
	return g_strcmp0(search->which, "first") == 0 ? number < search->number
						      : number > search->number;
}

static bool search_samples(struct search *search, const char *folder, GError **error)
{
	static const char *const required[] = {"sample", "label", "status", "reason", NULL};
	g_autofree char *path = g_build_filename(folder, "samples.csv", NULL);
	search->labels = g_ptr_array_new_with_free_func(g_free);
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return error_set(error, ERROR_FAILED,
				 "%s is not a run's folder: it has no samples.csv", folder);
	OWNED(csv_reader) reader = csv_reader_open(path, required, CSV_APPENDED, error);
	if (!reader)
		return false;
	int sample = csv_reader_column(reader, "sample"),
	    label = csv_reader_column(reader, "label");
	int status = csv_reader_column(reader, "status"),
	    reason = csv_reader_column(reader, "reason");
	while (csv_reader_next(reader)) {
		uint64_t number = csv_reader_number(reader, sample);
		const char *text = csv_reader_text(reader, label);
		bool is_ok = g_ascii_strcasecmp(csv_reader_text(reader, status), "ok") == 0;
		bool skipped = g_ascii_strcasecmp(csv_reader_text(reader, status), "skipped") == 0;
		if (*text && search->labels->len < MAX_LABELS_SHOWN &&
		    !g_ptr_array_find_with_equal_func(search->labels, text, g_str_equal, NULL))
			g_ptr_array_add(search->labels, g_strdup(text));
		if (!is_wanted(search, number, text, skipped))
			continue;
		if (search->matches++ && !beats_choice(search, number))
			continue;
		search->number = number;
		search->is_skipped = skipped;
		search->is_labelled = *text;
		g_free(search->flaw);
		search->flaw = is_ok ? NULL : g_strdup(csv_reader_text(reader, reason));
	}
	return csv_reader_finish(reader, error);
}

static bool check_found(const struct search *search, const char *folder, GError **error)
{
	if (!search->matches && is_end(search->which))
		return error_set(error, ERROR_SKIPPED,
				 "%s has no usable sample; its samples.csv says why", folder);
	if (search->is_skipped)
		return error_set(error, ERROR_SKIPPED, "the sample \"%s\" of %s was skipped: %s",
				 search->which, folder, search->flaw);
	if (search->matches)
		return true;
	g_autoptr(GString) choices = g_string_new("first, last");
	for (size_t i = 0; i < search->labels->len; i++)
		g_string_append_printf(choices, ", %s", (char *)search->labels->pdata[i]);
	return error_set(error, ERROR_FAILED, "%s has no sample labelled \"%s\"; choose from: %s",
			 folder, search->which, choices->str);
}

bool kept_read(struct kept *kept, const char *folder, const char *which, const char *by,
	       GError **error)
{
	SEARCH search = {.which = which};
	json_auto_t *description = run_json_read(folder, "run.json", NULL);
	if (!run_json_check_version(folder, description, error) ||
	    !search_samples(&search, folder, error) || !check_found(&search, folder, error))
		return false;
	if (search.matches > 1 && !is_end(which))
		message_say("%s has %s samples labelled \"%s\"; the last of them is used", folder,
			    text_count(search.matches).text, which);

	bool is_kept = search.is_labelled || strcmp(which, "first") == 0;
	g_autofree char *place =
		is_kept ? g_strdup_printf("%s/kept/%" G_GUINT64_FORMAT, folder, search.number)
			: g_strdup(folder);
	g_autofree char *name = run_writer_census_file(by);
	g_autofree char *path = g_build_filename(place, name, NULL);
	if (!g_file_test(path, G_FILE_TEST_EXISTS) && !g_str_has_prefix(name, "census."))
		return error_set(error, ERROR_FAILED,
				 "%s has no census by %s; give that --by to attach or run", folder,
				 by);
	kept->census = census_file_read(path, error);
	kept->flaw = g_steal_pointer(&search.flaw);
	kept->modules = run_file_read_modules(place);
	return kept->census;
}

bool kept_read_file(struct kept *kept, const char *path, GError **error)
{
	kept->census = census_file_read(path, error);
	g_autofree char *full = g_canonicalize_filename(path, NULL);
	g_auto(GStrv) parts = g_regex_split_simple(
		"^((.*?)(?:/kept/(\\d+))?)/census(?:2|-[a-z0-9-]+)?\\.csv$", full, G_REGEX_RAW, 0);
	/* The groups follow what comes before the match, which is nothing. */
	if (!kept->census || g_strv_length(parts) < 4)
		return kept->census;
	const char *place = parts[1], *folder = parts[2], *number = parts[3];
	SEARCH search = {.which = *number ? NULL : "last",
			 .wanted_number = g_ascii_strtoull(number, NULL, 10)};
	if (search_samples(&search, folder, NULL)) {
		kept->flaw = g_steal_pointer(&search.flaw);
		kept->modules = run_file_read_modules(place);
	}
	return true;
}
