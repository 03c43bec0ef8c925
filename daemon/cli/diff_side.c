#include "cli/diff_side.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/asked_paths.h"
#include "report/folder/holders_file.h"
#include "report/folder/memory_file.h"
#include "report/text/message.h"
#include "report/text/text.h"
#include "source/file/core_reader.h"
#include "source/file/snapshot_reader.h"
#include "source/service.h"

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

static bool read_source(struct diff_side *side, const struct options *options, GError **error)
{
	OWNED(single_census)
	single = single_census_take_with(side->word, options,
					 (struct counting_request){.wants_rows = true}, error);
	if (!single)
		return false;
	side->is_source = true;
	side->rows = sample_sum_rows(&single->sample);
	side->kept.modules = g_array_ref(single->findings->modules);
	side->kept.flaw = g_steal_pointer(&single->sample.reason);
	side->kept.census = spell_as_in_files(single->census);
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

static bool is_source(const char *word, const struct options *options)
{
	struct stat file;
	if (stat(word, &file) == 0)
		return S_ISDIR(file.st_mode) ? service_is_cgroup(word, &(struct source_options){0})
					     : S_ISSOCK(file.st_mode) || (S_ISREG(file.st_mode) &&
									  is_image_file(word));
	return (!strchr(word, '@') || options->via) && !g_str_has_suffix(word, ".csv");
}

static bool read_kept(struct kept *kept, const char *word, const char *by, GError **error)
{
	g_autofree char *folder = NULL;
	const char *which;
	if (g_file_test(word, G_FILE_TEST_IS_DIR))
		return kept_read(kept, word, "last", by, error);
	if (g_file_test(word, G_FILE_TEST_EXISTS) || !strchr(word, '@'))
		return kept_read_file(kept, word, error);
	if (kept_split(word, &folder, &which))
		return kept_read(kept, folder, which, by, error);
	return error_set(error, ERROR_FAILED,
			 "there is no folder %.*s; give a run's folder before the @",
			 (int)strcspn(word, "@"), word);
}

static GArray *read_rows(const struct kept *kept, GError **error)
{
	return memory_file_read(kept->folder, kept->sample, kept->has_ended, error);
}

static char *find_loss(const struct diff_side *side)
{
	const struct kept *kept = &side->kept;
	return memory_file_find_loss(kept->folder, side->rows, kept->sample, kept->rss);
}

static bool read_rows_for_gate(struct diff_side *side, GError **error)
{
	if (side->kept.folder && !(side->rows = read_rows(&side->kept, error)))
		return false;
	if (!side->rows || !side->rows->len)
		return error_set(
			error, ERROR_FAILED,
			"--fail-above-rss needs the sample's rows of a run's memory.csv, and %s has none; give a run's folder, a snapshot or a process",
			side->word);
	side->kept.flaw = side->kept.flaw ?: find_loss(side);
	return true;
}

/* The limits on the heap hold without them, and an earlier release recorded none. */
static void read_rows_for_warning(struct diff_side *side)
{
	g_autofree char *path = g_build_filename(side->kept.folder, MEMORY_FILE, NULL);
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return;
	g_autoptr(GError) error = NULL;
	side->rows = read_rows(&side->kept, &error);
	g_autofree char *problem = side->rows ? find_loss(side) : g_strdup(error->message);
	if (!problem)
		return;
	message_say_once("warning: memory outside the heap is not compared: %s", problem);
	g_clear_pointer(&side->rows, g_array_unref);
}

bool diff_side_read(struct diff_side *side, const char *word, const struct options *options,
		    GError **error)
{
	g_autofree char *by = options_joined_by(options), *folder = NULL;
	const char *which;
	side->word = word;
	if (is_source(word, options) && !kept_split(word, &folder, &which)) {
		/* A file has one process, whatever the other side has. */
		struct options own = *options;
		own.tree &= !g_file_test(word, G_FILE_TEST_IS_REGULAR);
		return read_source(side, &own, error);
	}
	if (!read_kept(&side->kept, word, by, error) || !filter(&side->kept, word, options, error))
		return false;
	if (options->fail_above_rss != OPTION_UNSET)
		return read_rows_for_gate(side, error);
	if (side->kept.folder && MIN(options->fail_above, options->fail_above_key) != OPTION_UNSET)
		read_rows_for_warning(side);
	return true;
}

void diff_side_release(struct diff_side *side)
{
	kept_release(&side->kept);
	g_clear_pointer(&side->rows, g_array_unref);
}

json_t *diff_side_paths(const struct diff_side *side, const char *const *keys,
			const struct options *options)
{
	enum {
		TOP = 10
	};
	if (!side->is_source) {
		json_auto_t *file = side->kept.folder ? asked_paths_read(&side->kept, NULL) : NULL;
		return json_incref(json_object_get(file, "keys"));
	}
	OWNED(run_holders) holders = run_holders_create(0, 0);
	g_autoptr(GError) error = NULL;
	OWNED(single_census)
	single G_GNUC_UNUSED = asked_paths_find(side->word, options, keys, TOP, holders, &error);
	json_t *list = json_array();
	FOR_EACH_IN (const struct key_holders, held, holders->keys)
		json_array_append_new(list, holders_file_key_to_json(held->key, held->paths));
	return list;
}
