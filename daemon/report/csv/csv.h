/* Writes RFC 4180 rows. Each cell is followed by a comma, which csv_end_row() takes back. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Any bytes, or NULL for an empty cell. A formula gets a leading apostrophe. */
void csv_add_text(GString *out, const char *text);
void csv_add_number(GString *out, uint64_t number);
void csv_add_signed(GString *out, int64_t number);

/* With three decimals. */
void csv_add_seconds(GString *out, uint64_t ns);
void csv_add_milliseconds(GString *out, uint64_t ns);

void csv_end_row(GString *out);

/* Whether the text is written with an apostrophe before it. */
bool csv_needs_guard(const char *text);
