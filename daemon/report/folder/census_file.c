#include "report/folder/census_file.h"

#include "base/text_file.h"
#include "report/csv/csv.h"
#include "report/csv/csv_reader.h"
#include "report/folder/ghc_debug.h"
#include "report/text/text.h"

/* The columns after the key. */
enum column {
	TOTAL,
	COUNT,
	MAX_SIZE,
	AVERAGE,
	UNREACHABLE_TOTAL,
	UNREACHABLE_COUNT,
	RETAINED,
	ITEMS,
	GUESSED,
	COLUMN_COUNT
};

static const char *const column_names[COLUMN_COUNT] = {
	"total",    "count", "max",     "avg", "unreachable_total", "unreachable_count",
	"retained", "items", "guessed",
};

static bool has_column(const struct census *census, enum column column)
{
	return column != RETAINED || census->has_retained;
}

static uint64_t value_of(const struct census_row *row, enum column column)
{
	const uint64_t values[COLUMN_COUNT] = {
		[TOTAL] = row->total,
		[COUNT] = row->count,
		[MAX_SIZE] = row->max,
		[AVERAGE] = row->count ? row->total / row->count : 0,
		[UNREACHABLE_TOTAL] = row->unreachable_total,
		[UNREACHABLE_COUNT] = row->unreachable_count,
		[RETAINED] = row->retained,
		[ITEMS] = row->items,
		[GUESSED] = row->guessed,
	};
	return values[column];
}

void census_file_add_columns(GString *out, const struct census *census)
{
	csv_add_text(out, "key");
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		if (has_column(census, i))
			csv_add_text(out, column_names[i]);
}

void census_file_add_cells(GString *out, const struct census *census, const struct census_row *row)
{
	csv_add_text(out, row->key);
	for (unsigned i = 0; i < COLUMN_COUNT; i++) {
		if (!has_column(census, i))
			continue;
		if (i == RETAINED && row->retained < row->total)
			csv_add_text(out, "");
		else
			csv_add_number(out, value_of(row, i));
	}
}

void census_file_append_csv(GString *out, const struct census *census, unsigned top)
{
	census_file_add_columns(out, census);
	csv_end_row(out);
	for (size_t i = 0; i < census->rows->len && (!top || i < top); i++) {
		census_file_add_cells(out, census, census_row(census, i));
		csv_end_row(out);
	}
}

json_t *census_file_to_json(const struct census *census, unsigned top)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < census->rows->len && (!top || i < top); i++) {
		const struct census_row *row = census_row(census, i);
		json_t *object = json_pack("{so}", "key", text_to_json(row->key));
		for (unsigned column = 0; column < COLUMN_COUNT; column++)
			if (has_column(census, column))
				json_object_set_new(
					object, column_names[column],
					json_integer((json_int_t)value_of(row, column)));
		json_array_append_new(rows, object);
	}
	return rows;
}

/*
 * A row that a spreadsheet's user added below the others. In a file of ours, which has the largest
 * first, no row can be the sum of several before it.
 */
static bool is_sum_row(const struct census *census, const struct census_row *row,
		       const struct census_row *sum)
{
	return row->total == sum->total && row->total > census_row(census, 0)->total &&
	       (row->count == sum->count || !row->count) &&
	       g_regex_match_simple("^((grand )?totals?|sum)?:?$", row->key, G_REGEX_CASELESS, 0);
}

static bool parse_csv(const char *name, GBytes *text, struct census *census, GError **error)
{
	static const char *const required[] = {"key", "total", "count", NULL};
	OWNED(csv_reader) reader = csv_reader_create(name, text, required, 0, error);
	if (!reader)
		return false;
	if (csv_reader_column(reader, "sample") >= 0 ||
	    csv_reader_column(reader, "total_change") >= 0)
		return error_set(error, ERROR_FAILED,
				 "%s is a history or a diff, not one census; use census.csv", name);
	int key = csv_reader_column(reader, "key"), at[COLUMN_COUNT];
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		at[i] = csv_reader_column(reader, column_names[i]);

	census->lacks_unreachable = at[UNREACHABLE_TOTAL] < 0 || at[UNREACHABLE_COUNT] < 0;
	struct census_row sum = {0};
	while (csv_reader_next(reader)) {
		struct census_row row = {
			.key = csv_reader_text(reader, key),
			.total = csv_reader_number(reader, at[TOTAL]),
			.count = csv_reader_number(reader, at[COUNT]),
			.max = csv_reader_number(reader, at[MAX_SIZE]),
			.unreachable_total = csv_reader_number(reader, at[UNREACHABLE_TOTAL]),
			.unreachable_count = csv_reader_number(reader, at[UNREACHABLE_COUNT]),
			.items = csv_reader_number(reader, at[ITEMS]),
			.guessed = csv_reader_number(reader, at[GUESSED]),
		};
		if (census->rows->len && is_sum_row(census, &row, &sum))
			continue;
		if (!*row.key || !*csv_reader_text(reader, at[TOTAL]) ||
		    !*csv_reader_text(reader, at[COUNT]))
			csv_reader_fail(reader, "the row lacks its key, total or count; fill it in "
						"or remove the row");
		census_add(census, &row);
		census_row_merge(&sum, &row);
	}
	return csv_reader_finish(reader, error);
}

/* Sums and differences of a census must not overflow. */
static bool check_sums(const char *name, const struct census *census, GError **error)
{
	uint64_t sum = 0;
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		uint64_t bound =
			row->total | row->count | row->unreachable_total | row->unreachable_count;
		if (__builtin_add_overflow(sum, bound, &sum) || sum > G_MAXINT64)
			return error_set(error, ERROR_FAILED,
					 "%s is damaged: its totals pass the size of any memory",
					 name);
	}
	return true;
}

struct census *census_file_parse(const char *name, GBytes *bytes, GError **error)
{
	g_autoptr(GBytes) text = text_file_decode(name, bytes, false, error);
	if (!text)
		return NULL;
	OWNED(census) census = census_create();
	if (!(ghc_debug_recognise(text) ? ghc_debug_parse : parse_csv)(name, text, census, error) ||
	    !check_sums(name, census, error))
		return NULL;
	census_sort(census);
	return g_steal_pointer(&census);
}

struct census *census_file_read(const char *path, GError **error)
{
	g_autoptr(GBytes) bytes = text_file_read(path, error);
	return bytes ? census_file_parse(path, bytes, error) : NULL;
}
