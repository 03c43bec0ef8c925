/*
 * Reads a CSV file as we wrote it, or as a spreadsheet saved it again: with semicolons or tabs, a
 * BOM, UTF-16, any line ends, columns moved or re-cased, blank rows, or a title above the header.
 * Rows come one at a time. Errors name the file and the line.
 */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

enum csv_flags {
	/* The file is appended to, so a last row that was cut short is left out, not an error. */
	CSV_APPENDED = 1
};

struct csv_reader;

/* The header is the first row that has all of the `required` columns, a list that NULL ends. */
MUST_CHECK struct csv_reader *csv_reader_open(const char *path, const char *const *required,
					      enum csv_flags flags, GError **error);
/* The same over bytes, which it keeps a reference to. `name` is for messages. */
MUST_CHECK struct csv_reader *csv_reader_create(const char *name, GBytes *bytes,
						const char *const *required, enum csv_flags flags,
						GError **error);
void csv_reader_destroy(struct csv_reader *reader);
DEFINE_CLEANUP(csv_reader)

/* A column's index, or -1 if there is none. Such a column's cells are empty. */
int csv_reader_column(const struct csv_reader *reader, const char *name);

/* Moves to the next row. False at the end, and once anything has failed. */
bool csv_reader_next(struct csv_reader *reader);

/* UTF-8, without the apostrophe that guards a formula. Valid until the next row. */
const char *csv_reader_text(const struct csv_reader *reader, int column);

/* An empty cell is 0. So is a bad one, which also fails the reader. */
uint64_t csv_reader_number(struct csv_reader *reader, int column);
double csv_reader_decimal(struct csv_reader *reader, int column);

/* Fails the reader, at the current line. */
G_GNUC_PRINTF(2, 3) void csv_reader_fail(struct csv_reader *reader, const char *format, ...);

/* To call after the last row: false, with the first error, if anything failed. */
MUST_CHECK bool csv_reader_finish(struct csv_reader *reader, GError **error);
