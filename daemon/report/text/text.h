/* Text for people. What comes from the target may be any bytes, and must stay mere text. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

#include "base/clock.h"

/* Appends valid UTF-8: each byte that is not becomes \xNN. Keys are spelled so in every file. */
void text_append_valid(GString *out, const char *text);

/* The same, and control characters are escaped too, so that a terminal only shows it. */
void text_append_printable(GString *out, const char *text);

/* Printable, and shortened in the middle to `width` columns. Returns the columns that it took. */
unsigned text_append_fitted(GString *out, const char *text, unsigned width);

/* A JSON string of any bytes; JSON's null for NULL. */
json_t *text_to_json(const char *text);
json_t *text_list_to_json(char *const *texts);

/* Plain digits. A census may have millions, for which printf takes five times as long. */
void text_append_number(GString *out, uint64_t number);

/* Returned by value, for use within one expression: text_size(bytes).text. */
struct short_text {
	char text[40];
};

G_GNUC_PRINTF(1, 2) struct short_text text_printf(const char *format, ...);
struct short_text text_size(uint64_t bytes);        /* 1.50 MiB */
struct short_text text_size_change(int64_t bytes);  /* +1.50 MiB */
struct short_text text_count(uint64_t count);       /* 1,234,567 */
struct short_text text_count_change(int64_t count); /* -1,234 */
struct short_text text_objects(uint64_t count);     /* 1 object, 1,234 objects */
struct short_text text_duration(uint64_t ns);       /* 0.8 ms, 12 s, 2h 05m */
struct short_text text_time(uint64_t realtime_ns);  /* 2026-01-31T09:30:00.250Z */
