/* Paths and suspects for people and spreadsheets, from the JSON that a run's folder has too. */
#pragma once

#include <jansson.h>

#include "report/text/terminal.h"

/* One path's text, indented, on as many lines as it takes. */
void holders_text_append_path(GString *out, const struct terminal *terminal, const char *path);

/* A key's entry of holders.json. */
void holders_text_append_key(GString *out, const struct terminal *terminal, const json_t *entry);
void holders_text_append_csv(GString *out, const json_t *entry);

/* The first `top` of run.json's suspects, or all for 0. */
void holders_text_append_suspects(GString *out, const struct terminal *terminal,
				  const json_t *suspects, unsigned top);
