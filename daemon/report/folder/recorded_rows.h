/* Reads the files that a run appends to: its samples, its histories and its marks. */
#pragma once

#include "report/folder/recorded_run.h"

/* For run_reader_update(), which has settled the views. */
MUST_CHECK bool recorded_rows_read(struct run_reader *run, GError **error);
