/* A census as a table for people. */
#pragma once

#include "census/history.h"
#include "census/memory_split.h"
#include "report/text/terminal.h"

enum {
	CENSUS_TABLE_DEFAULT_TOP = 20
};

/*
 * The `top` largest keys, or all for 0, and a row for the rest. If the census is the latest of a
 * `history`, which may be NULL, the table shows how each key changed.
 */
void census_table_append(GString *out, const struct terminal *terminal, const struct census *census,
			 const struct history *history, unsigned top);

/* A sentence that adds the parts up to the resident size. */
void census_table_append_memory(GString *out, const struct terminal *terminal,
				const struct memory_split *memory);

/* "nginx (pid 12)", or "nginx (4 processes)". Free it with g_free(). */
char *census_table_title(const struct source_process *process, const struct memory_split *memory);
