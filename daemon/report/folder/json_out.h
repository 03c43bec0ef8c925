/* Writes JSON piece by piece, for documents that are too large to build as values first. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

/* Any bytes. */
void json_out_text(GString *out, const char *text);
/* null for what is not finite. */
void json_out_decimal(GString *out, double number);
/* Ends a list or an object whose items were each followed by a comma. */
void json_out_close(GString *out, char bracket);

/* These take over the value. The second is a whole file: indented for people, with a line end. */
void json_out_value(GString *out, json_t *value);
void json_out_document(GString *out, json_t *value);

/* A value with three decimals at most. */
json_t *json_out_seconds(uint64_t ns);
