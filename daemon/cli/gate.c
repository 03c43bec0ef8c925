#include "cli/gate.h"

#include <stdio.h>
#include <unistd.h>

#include "report/folder/holders_file.h"
#include "report/text/holders_text.h"
#include "report/text/message.h"
#include "report/text/text.h"

enum {
	KEYS_AT_FAULT = 5,
	EXPLAINED_KEYS = 3,
	PATHS_PER_KEY = 3,
};

static int64_t growth_of(const struct difference_row *row, bool in_objects)
{
	return in_objects ? row->objects_change : row->total_change;
}

static int compare_growth(const void *left, const void *right, void *in_objects)
{
	int64_t a = growth_of(left, in_objects), b = growth_of(right, in_objects);
	return ORDER(b, a);
}

/* Lists the keys that grew most, and by more than `least`, and adds them to `blamed`. */
static char *blame(const struct difference *difference, bool in_objects, int64_t least,
		   GPtrArray *blamed)
{
	g_autoptr(GArray) rows = g_array_copy(difference->rows);
	g_array_sort_with_data(rows, compare_growth, GINT_TO_POINTER(in_objects));
	GString *keys = g_string_new(NULL);
	for (size_t i = 0; i < MIN(rows->len, (size_t)KEYS_AT_FAULT); i++) {
		const struct difference_row *row = &g_array_index(rows, struct difference_row, i);
		if (growth_of(row, in_objects) <= least)
			break;
		g_string_append(keys, i ? ", " : "");
		text_append_fitted(keys, row->key, 100);
		g_string_append_printf(keys, " (%s)",
				       in_objects ? text_count_change(row->objects_change).text
						  : text_size_change(row->total_change).text);
		if (blamed->len < EXPLAINED_KEYS && !g_ptr_array_find(blamed, row->key, NULL))
			g_ptr_array_add(blamed, (void *)row->key);
	}
	return g_string_free(keys, FALSE);
}

static bool passes_limit(const struct difference *difference, uint64_t limit, bool in_objects,
			 GPtrArray *blamed)
{
	int64_t growth = growth_of(&difference->sum, in_objects);
	if (limit == OPTION_UNSET || growth <= (int64_t)limit)
		return false;
	g_autofree char *keys = blame(difference, in_objects, 0, blamed);
	message_say("the heap grew by %s %s%s, and --fail-above%s allows %s; at fault: %s",
		    text_count((uint64_t)growth).text, in_objects ? "object" : "byte",
		    growth == 1 ? "" : "s", in_objects ? "-count" : "", text_count(limit).text,
		    keys);
	return true;
}

static bool passes_key_limit(const struct difference *difference, uint64_t limit, GPtrArray *blamed)
{
	g_autofree char *keys =
		limit == OPTION_UNSET ? NULL : blame(difference, false, (int64_t)limit, blamed);
	if (keys && *keys)
		message_say("--fail-above-key allows %s bytes for each key; at fault: %s",
			    text_count(limit).text, keys);
	return keys && *keys;
}

struct memory_growth {
	int64_t bytes;
	const struct memory_row *most; /* the row that grew most */
};

/* Of the parts from `first` on, but for files. */
static struct memory_growth grow_rows(const GArray *old, const GArray *new, enum memory_part first)
{
	struct memory_growth growth = {0};
	int64_t most = 0;
	FOR_EACH_IN (const struct memory_row, row, old)
		growth.bytes -= row->part >= first && row->part != PART_FILES
					? (int64_t)memory_row_cost(row, false)
					: 0;
	FOR_EACH_IN (const struct memory_row, row, new) {
		if (row->part < first || row->part == PART_FILES)
			continue;
		const struct memory_row *before = memory_rows_look_up(old, row->part, row->key);
		int64_t own = (int64_t)(memory_row_cost(row, false) -
					(before ? memory_row_cost(before, false) : 0));
		growth.bytes += (int64_t)memory_row_cost(row, false);
		growth.most = own > most ? row : growth.most;
		most = MAX(most, own);
	}
	return growth;
}

static bool passes_memory_limit(const struct diff_side *old, const struct diff_side *new,
				const struct options *options)
{
	bool is_gate = options->fail_above_rss != OPTION_UNSET;
	uint64_t limit = is_gate ? options->fail_above_rss
				 : MIN(options->fail_above, options->fail_above_key);
	if (limit == OPTION_UNSET || !old->rows || !new->rows)
		return false;
	struct memory_growth growth =
		grow_rows(old->rows, new->rows, is_gate ? PART_OBJECTS : PART_STACKS);
	if (growth.bytes <= (int64_t)limit)
		return false;
	if (is_gate)
		message_say(
			"resident memory grew by %s bytes, files aside, and --fail-above-rss allows %s; most of it is in %s: %s",
			text_count(growth.bytes).text, text_count(limit).text,
			memory_part_names[growth.most->part], growth.most->key);
	else
		message_say(
			"warning: memory outside the heap grew by %s, most of it in %s: %s; this limit does not count that, and --fail-above-rss would",
			text_size(growth.bytes).text, memory_part_names[growth.most->part],
			growth.most->key);
	return is_gate;
}

static void explain(const struct diff_side *side, GPtrArray *blamed, const struct options *options)
{
	g_ptr_array_add(blamed, NULL);
	json_auto_t *keys = diff_side_paths(side, (const char *const *)blamed->pdata, options);
	g_autoptr(GString) out = g_string_new(NULL);
	struct terminal terminal = terminal_of(STDERR_FILENO);
	for (char **key = (char **)blamed->pdata; *key; key++) {
		json_t *entry = holders_file_find(keys, "key", *key),
		       *paths = json_object_get(entry, "paths");
		while (json_array_size(paths) > PATHS_PER_KEY)
			json_array_remove(paths, PATHS_PER_KEY);
		if (entry)
			holders_text_append_key(g_string_append_c(out, '\n'), &terminal, entry);
	}
	fputs(out->str, stderr);
}

bool gate_judge(const struct diff_side *old, const struct diff_side *new,
		const struct difference *difference, const struct options *options)
{
	g_autoptr(GPtrArray) blamed = g_ptr_array_new();
	bool is_above = passes_limit(difference, options->fail_above, false, blamed);
	is_above |= passes_limit(difference, options->fail_above_count, true, blamed);
	is_above |= passes_key_limit(difference, options->fail_above_key, blamed);
	is_above |= passes_memory_limit(old, new, options);
	const struct selection_options *filters = &options->selection;
	if ((filters->match || filters->exclude || filters->from) && !old->kept.census->rows->len &&
	    !new->kept.census->rows->len)
		message_say(
			"warning: the filters leave no object on either side, so no limit on the heap can be passed; check their spelling");
	if (blamed->len)
		explain(new, blamed, options);
	return is_above;
}
