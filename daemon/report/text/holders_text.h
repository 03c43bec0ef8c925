/* Paths and suspects for people and spreadsheets, from the JSON that a run's folder has too. */
#pragma once

#include <jansson.h>

#include "report/text/terminal.h"

/* One path's text, indented, on as many lines as it takes. */
void holders_text_append_path(GString *out, const struct terminal *terminal, const char *path);

/* A key's entry of holders.json. */
void holders_text_append_key(GString *out, const struct terminal *terminal, const json_t *entry);
void holders_text_append_csv(GString *out, const json_t *entry);

/* Of run.json: the first `top` leaks, or all for 0, and the verdict. */
void holders_text_append_conclusions(GString *out, const struct terminal *terminal,
				     const json_t *run, unsigned top);
