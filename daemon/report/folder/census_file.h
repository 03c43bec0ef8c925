/*
 * Writes a census as CSV or JSON, and reads one from CSV or ghc-debug's layout. Columns are found
 * by name, and a row of sums that a spreadsheet's user added is skipped.
 */
#pragma once

#include <jansson.h>

#include "census/census.h"

/* The names of a census's columns, and one row's cells. Neither ends the CSV row. */
void census_file_add_columns(GString *out, const struct census *census);
void census_file_add_cells(GString *out, const struct census *census, const struct census_row *row);

/* These write the first `top` rows, or all for 0. */
void census_file_append_csv(GString *out, const struct census *census, unsigned top);
json_t *census_file_to_json(const struct census *census, unsigned top);

/* Reads CSV, as tolerantly as csv_reader.h says, or ghc-debug's layout. The census is sorted. */
MUST_CHECK struct census *census_file_read(const char *path, GError **error);
MUST_CHECK struct census *census_file_parse(const char *name, GBytes *bytes, GError **error);
