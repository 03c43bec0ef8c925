/* Reads the files that a run appends to: its samples, its histories and its marks. */
#pragma once

#include "report/recording.h"

/* For recording_update(), which has settled the views. */
MUST_CHECK bool recording_rows_read(struct recording *recording, GError **error);
