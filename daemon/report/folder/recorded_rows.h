/*
 * Reads the files that a run appends to: its samples, its histories, its memory and its marks. Each
 * call reads only the new rows (csv_tail.h). Samples come first, and a row of a history waits until
 * its sample is there.
 */
#pragma once

#include "report/folder/recorded_run.h"

/* For run_reader_update(), which has settled the views. */
MUST_CHECK bool recorded_rows_read(struct run_reader *run, GError **error);
