#include "cli/asked_paths.h"

#include <string.h>

#include "report/folder/holders_file.h"

struct asking {
	const struct options *options;
	const char *const *words;
	unsigned top;
	struct run_holders *holders;
};

/* A part of a key counts only if it tells one from the others. */
static const struct census_row *find_row(const struct census *census, const char *word)
{
	const struct census_row *found = census_find(census, word);
	for (guint i = 0, exact = found != NULL; !exact && i < census->rows->len; i++) {
		if (!strstr(census_row(census, i)->key, word))
			continue;
		if (found)
			return NULL;
		found = census_row(census, i);
	}
	return found;
}

static bool find_in_process(void *context, const struct counted *counted, GError **error)
{
	const struct asking *asking = context;
	struct analysis *analysis = counted->analysis;
	g_autofree char *fields = options_joined_by(asking->options);
	struct group_by by;
	OWNED(selection) selection = selection_create(&asking->options->selection, analysis, error);
	if (!selection || !group_by_parse(fields, &by, error) ||
	    !analysis_has_room_for_forest(analysis, error))
		return false;
	for (const char *const *word = asking->words; *word; word++) {
		const struct census_row *row = find_row(counted->census, *word);
		if (!row)
			continue;
		/* A tally tells types apart by itself, which spares a pass over the objects. */
		bool is_type = g_str_equal(fields, "type");
		const uint8_t *selected = selection_mark(selection, &by, is_type ? NULL : row->key);
		OWNED(tally) tally = tally_create(analysis_patterns(analysis), selected);
		OWNED(paths) paths = paths_create(tally, is_type ? row->key : NULL, asking->top);
		run_holders_add(
			asking->holders,
			&(struct key_holders){(char *)row->key, paths, row->retained, false},
			asking->top);
	}
	return true;
}

struct single_census *asked_paths_find(const char *source, const struct options *options,
				       const char *const *words, unsigned top,
				       struct run_holders *holders, GError **error)
{
	struct asking asking = {options, words, top, holders};
	return single_census_take_with(source, options,
				       (struct counting_request){.each = find_in_process, &asking},
				       error);
}

json_t *asked_paths_read(const struct kept *kept, GError **error)
{
	g_autofree char *path = g_build_filename(kept->place, HOLDERS_FILE, NULL);
	if (g_file_test(path, G_FILE_TEST_EXISTS))
		return holders_file_read(kept->place, HOLDERS_FILE, error);
	/* An earlier release kept only the latest paths. */
	json_auto_t *latest = holders_file_read(kept->folder, HOLDERS_FILE, NULL);
	if (holders_file_number(latest, "sample") == kept->sample)
		return json_incref(latest);
	error_set(error, ERROR_FAILED,
		  "%s has kept no paths of sample %" G_GUINT64_FORMAT
		  "; for the latest that it has, leave out the @",
		  kept->folder, kept->sample);
	return NULL;
}
