/* The end of a run, in its folder and on the screen. */
#pragma once

#include "report/text/live_view.h"
#include "run/recorder.h"

/* Finishes the folder, prints the last table on that stream, and says how the run ended. */
MUST_CHECK bool conclusion_write(struct recorder *recorder, struct live_view *view,
				 const struct ending *ending, int fd, GError **error);
