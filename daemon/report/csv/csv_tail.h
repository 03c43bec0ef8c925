/*
 * Follows a CSV file that is appended to, so that reading it again costs only what is new. A file
 * that is no longer as we wrote it, since a spreadsheet saved it, is read whole.
 */
#pragma once

#include <stdint.h>

#include "report/csv/csv_reader.h"

enum csv_verdict {
	CSV_TAKE,
	CSV_SKIP,
	CSV_LATER /* skip it now, and offer it and all that follows again next time */
};

/* Judges a row by the number in its first cell, which spares parsing it. Only a shortcut. */
typedef enum csv_verdict csv_tail_filter(void *context, uint64_t number);

struct csv_tail {
	char *path;
	const char *const *required; /* the first is the file's first column */
	GString *header;
	uint64_t offset;
	bool from_start; /* whether the last reader began with the file's first row */
};

void csv_tail_init(struct csv_tail *tail, const char *folder, const char *name,
		   const char *const *required);
void csv_tail_release(struct csv_tail *tail);

/*
 * Sets `reader` to the new rows, or to NULL if the file is missing or empty. A last row with no
 * line end may be half written, so it counts only if the file is `finished`.
 */
MUST_CHECK bool csv_tail_read(struct csv_tail *tail, bool finished, csv_tail_filter *filter,
			      void *context, struct csv_reader **reader, GError **error);
