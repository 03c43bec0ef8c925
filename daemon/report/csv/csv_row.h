/* Cuts CSV text into rows and cells, forgiving what RFC 4180 does not. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct csv_position {
	const char *at, *end;
	unsigned line; /* of `at`, from 1 */
	char delimiter;
};

struct csv_row {
	GString *texts; /* the cells, each ended by NUL */
	GArray *starts; /* size_t */
	unsigned line;
	bool has_line_end, has_open_quote;
};

void csv_row_init(struct csv_row *row);
void csv_row_release(struct csv_row *row);

/* Reads the next row that is not blank. False if there is none. */
bool csv_row_read(struct csv_row *row, struct csv_position *position);

/* Empty for a cell that the row does not have. */
const char *csv_row_cell(const struct csv_row *row, int column);
