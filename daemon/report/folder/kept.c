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
	bool wants_peak;

	uint64_t number, matches, rss;
	bool is_skipped, is_labelled;
	bool has_sum, has_unreachable; /* the file has those columns */
	struct census_row sum;         /* of the whole heap, whatever the run filtered */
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
	g_clear_pointer(&kept->folder, g_free);
	g_clear_pointer(&kept->place, g_free);
}

static bool is_end(const char *which)
{
	return strcmp(which, "first") == 0 || strcmp(which, "last") == 0;
}

static bool is_wanted(const struct search *search, uint64_t number, const char *label, bool skipped)
{
	if (!search->which)
		return number == search->wanted_number;
	return is_end(search->which) || search->wants_peak
		       ? !skipped
		       : *label && strcmp(search->which, label) == 0;
}

/* By the numbers, as a spreadsheet may have sorted the rows in another way. */
static bool beats_choice(const struct search *search, uint64_t number, uint64_t allocated)
{
	if (search->wants_peak)
		return allocated > search->sum.total ||
		       (allocated == search->sum.total && number < search->number);
	return g_strcmp0(search->which, "first") == 0 ? number < search->number
						      : number > search->number;
}

static bool search_samples(struct search *search, const char *folder, GError **error)
{
	static const char *const required[] = {"sample", "label", "status", "reason", NULL};
	g_autofree char *path = g_build_filename(folder, "samples.csv", NULL);
	search->labels = search->labels ?: g_ptr_array_new_with_free_func(g_free);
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
	int allocated = csv_reader_column(reader, "allocated");
	int objects = csv_reader_column(reader, "objects");
	int unreachable = csv_reader_column(reader, "unreachable");
	search->has_sum = allocated >= 0 && objects >= 0;
	search->has_unreachable = unreachable >= 0;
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
		if (search->matches++ &&
		    !beats_choice(search, number, csv_reader_number(reader, allocated)))
			continue;
		search->number = number;
		search->rss = csv_reader_number(reader, csv_reader_column(reader, "rss"));
		search->is_skipped = skipped;
		search->is_labelled = *text;
		search->sum = (struct census_row){.total = csv_reader_number(reader, allocated),
						  .count = csv_reader_number(reader, objects),
						  .unreachable_total =
							  csv_reader_number(reader, unreachable)};
		g_free(search->flaw);
		search->flaw = is_ok ? NULL : g_strdup(csv_reader_text(reader, reason));
	}
	if (!csv_reader_finish(reader, error))
		return false;
	/* A program's own label comes first. */
	if (search->matches || search->wants_peak || g_strcmp0(search->which, "peak") != 0)
		return true;
	search->wants_peak = true;
	return search_samples(search, folder, error);
}

static bool check_found(const struct search *search, const char *folder, GError **error)
{
	if (!search->matches && (is_end(search->which) || search->wants_peak))
		return error_set(error, ERROR_SKIPPED,
				 "%s has no usable sample; its samples.csv says why", folder);
	if (search->is_skipped)
		return error_set(error, ERROR_SKIPPED, "the sample \"%s\" of %s was skipped: %s",
				 search->which, folder, search->flaw);
	if (search->matches)
		return true;
	g_autoptr(GString) choices = g_string_new("first, last, peak");
	for (size_t i = 0; i < search->labels->len; i++)
		g_string_append_printf(choices, ", %s", (char *)search->labels->pdata[i]);
	return error_set(error, ERROR_FAILED, "%s has no sample labelled \"%s\"; choose from: %s",
			 folder, search->which, choices->str);
}

/* What a view's history says about the sample that a search found. */
struct history_sums {
	bool is_readable;
	bool has_earlier, has_later;
	struct census_row same, next; /* the sums of that sample, and of the latest after it */
};

static struct history_sums sum_history(const char *folder, const char *census_path, uint64_t number)
{
	static const char *const required[] = {"sample", "total", "count", NULL};
	g_autofree char *name = g_path_get_basename(census_path);
	g_autofree char *path = g_strconcat(folder, "/history", name + strlen("census"), NULL);
	OWNED(csv_reader) reader = csv_reader_open(path, required, CSV_APPENDED, NULL);
	struct history_sums sums = {0};
	if (!reader)
		return sums;
	int sample = csv_reader_column(reader, "sample");
	int total = csv_reader_column(reader, "total"), count = csv_reader_column(reader, "count");
	int items = csv_reader_column(reader, "items");
	int unreachable = csv_reader_column(reader, "unreachable_total");
	uint64_t next = UINT64_MAX;
	while (csv_reader_next(reader)) {
		uint64_t at = csv_reader_number(reader, sample);
		sums.has_earlier |= at < number;
		sums.has_later |= at > number;
		if (at < number)
			continue;
		if (at > number && (next == UINT64_MAX || at > next)) {
			next = at;
			sums.next = (struct census_row){0};
		}
		if (at == number || at == next)
			census_row_merge(at == number ? &sums.same : &sums.next,
					 &(struct census_row){
						 .total = csv_reader_number(reader, total),
						 .count = csv_reader_number(reader, count),
						 .items = csv_reader_number(reader, items),
						 .unreachable_total =
							 csv_reader_number(reader, unreachable)});
	}
	sums.is_readable = csv_reader_finish(reader, NULL);
	return sums;
}

static char *describe_sum(struct census_row sum, bool with_unreachable)
{
	g_autofree char *all = g_strdup_printf("%s bytes in %s", text_count(sum.total).text,
					       text_objects(census_row_objects(&sum)).text);
	return with_unreachable ? g_strdup_printf("%s (%s bytes unreachable)", all,
						  text_count(sum.unreachable_total).text)
				: g_steal_pointer(&all);
}

/* Why the run's other files speak against this census, or NULL. */
static char *find_contradiction(const struct census *census, const char *path, const char *folder,
				const json_t *description, const struct search *search)
{
	struct history_sums history = sum_history(folder, path, search->number);
	bool has_ended = json_is_object(json_object_get(description, "ended"));
	bool is_last = g_strcmp0(search->which, "last") == 0;
	if ((history.has_earlier && g_strcmp0(search->which, "first") == 0) ||
	    (history.has_later && is_last && has_ended))
		return g_strdup_printf("%s/samples.csv lacks the %s sample that the history has",
				       folder, search->which);

	/* Only the history has the sums of what passed a filter. */
	bool is_whole = search->has_sum && description && !run_json_is_filtered(description);
	struct census_row sum = census_sum(census), told = is_whole ? search->sum : history.same;
	if (!is_whole && !history.is_readable)
		return NULL;
	bool is_same =
		sum.total == told.total && census_row_objects(&sum) == census_row_objects(&told);
	if (is_same && (census->lacks_unreachable || !search->has_unreachable ||
			sum.unreachable_total == told.unreachable_total))
		return NULL;
	/* A sample goes into the history, then into the census, and only then into samples.csv. */
	if (is_last && history.has_later && sum.total == history.next.total &&
	    sum.count == history.next.count)
		return NULL;
	g_autofree char *has = describe_sum(sum, is_same), *says = describe_sum(told, is_same);
	return g_strdup_printf("%s has %s, but %s says %s; rows were lost or changed", path, has,
			       is_whole ? "samples.csv" : "the history", says);
}

/* The folder with the files of the sample that a search found. */
static char *find_place(const struct search *search, const char *folder, GError **error)
{
	g_autofree char *own =
		g_strdup_printf("%s/kept/%" G_GUINT64_FORMAT, folder, search->number);
	if (search->is_labelled || strcmp(search->which, "first") == 0)
		return g_steal_pointer(&own);
	g_autofree char *peak = g_build_filename(folder, RUN_PEAK_FOLDER, NULL);
	if (!search->wants_peak || g_file_test(peak, G_FILE_TEST_IS_DIR))
		return g_strdup(search->wants_peak ? peak : folder);
	error_set(
		error, ERROR_FAILED,
		"%s has not kept its peak, as an earlier release recorded it; choose first, last or a label",
		folder);
	return NULL;
}

static void note_origin(struct kept *kept, const char *folder, const char *place,
			const json_t *description, const struct search *search)
{
	kept->modules = run_file_read_modules(place);
	kept->folder = g_strdup(folder);
	kept->place = g_strdup(place);
	kept->sample = search->number;
	kept->rss = search->rss;
	kept->has_ended = json_is_object(json_object_get(description, "ended"));
}

bool kept_split(const char *word, char **folder, const char **which)
{
	/* Both a folder's name and a label may hold an @ of their own. */
	for (const char *at = word; (at = strchr(at, '@')); at++) {
		*folder = g_strndup(word, (size_t)(at - word));
		*which = at + 1;
		if (g_file_test(*folder, G_FILE_TEST_IS_DIR))
			return true;
		g_clear_pointer(folder, g_free);
	}
	return false;
}

bool kept_read(struct kept *kept, const char *folder, const char *which, const char *by,
	       GError **error)
{
	SEARCH search = {.which = which};
	json_auto_t *description = run_json_read(folder, "run.json", NULL);
	if (!run_json_check_version(folder, description, error) ||
	    !search_samples(&search, folder, error) || !check_found(&search, folder, error))
		return false;
	if (search.matches > 1 && !is_end(which) && !search.wants_peak)
		message_say("%s has %s samples labelled \"%s\"; the last of them is used", folder,
			    text_count(search.matches).text, which);

	g_autofree char *place = find_place(&search, folder, error);
	if (!place)
		return false;
	g_autofree char *name = run_writer_census_file(by);
	g_autofree char *path = g_build_filename(place, name, NULL);
	if (!g_file_test(path, G_FILE_TEST_EXISTS) && !g_str_has_prefix(name, "census."))
		return error_set(error, ERROR_FAILED,
				 "%s has no census by %s; record a run with --by %s", folder, by,
				 by);
	kept->census = census_file_read(path, error);
	if (!kept->census)
		return false;
	kept->flaw = find_contradiction(kept->census, path, folder, description, &search)
			     ?: g_steal_pointer(&search.flaw);
	note_origin(kept, folder, place, description, &search);
	return true;
}

bool kept_read_file(struct kept *kept, const char *path, GError **error)
{
	kept->census = census_file_read(path, error);
	g_autofree char *full = g_canonicalize_filename(path, NULL);
	g_auto(GStrv) parts = g_regex_split_simple(
		"^((.*?)(?:/kept/(\\d+|peak))?)/census(?:2|-[a-z0-9-]+)?\\.csv$", full, G_REGEX_RAW,
		0);
	/* The groups follow what comes before the match, which is nothing. */
	if (!kept->census || g_strv_length(parts) < 4)
		return kept->census;
	const char *place = parts[1], *folder = parts[2], *number = parts[3];
	SEARCH search = {.which = g_ascii_isdigit(*number) ? NULL
				  : *number                ? "peak"
							   : "last",
			 .wanted_number = g_ascii_strtoull(number, NULL, 10),
			 .wants_peak = *number == 'p'};
	json_auto_t *description = run_json_read(folder, "run.json", NULL);
	g_autoptr(GError) failure = NULL;
	g_autofree char *samples = g_build_filename(folder, "samples.csv", NULL);
	if (!search_samples(&search, folder, &failure)) {
		/* Without both files, the census has been taken out of its run. */
		if (description && g_file_test(samples, G_FILE_TEST_EXISTS))
			kept->flaw = g_strdup(failure->message);
		return true;
	}
	kept->flaw = find_contradiction(kept->census, full, folder, description, &search)
			     ?: g_steal_pointer(&search.flaw);
	note_origin(kept, folder, place, description, &search);
	return true;
}
