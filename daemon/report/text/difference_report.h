/* A difference as a table, CSV or JSON. `top` is how many keys to show; 0 for all. */
#pragma once

#include <jansson.h>

#include "census/difference.h"
#include "report/text/terminal.h"

/* It shows the keys that changed most, whichever way, and a row for the rest. */
void difference_report_append_table(GString *out, const struct terminal *terminal,
				    const struct difference *difference, unsigned top);

void difference_report_append_csv(GString *out, const struct difference *difference, unsigned top);

/* The sum's figures, and "rows". */
json_t *difference_report_to_json(const struct difference *difference, unsigned top);
