/*
 * A run as it goes, on standard error: on a terminal a panel that is redrawn, and elsewhere a line
 * for each sample.
 */
#pragma once

#include "census/history.h"
#include "census/sample.h"
#include "source/source.h"

struct live_view;

/* `shares_terminal`: another program writes there too, so nothing may be redrawn. */
struct live_view *live_view_create(unsigned top, bool shares_terminal);
void live_view_destroy(struct live_view *view);
DEFINE_CLEANUP(live_view)

/* Unless the sample was skipped, its census is the history's latest. */
void live_view_add_sample(struct live_view *view, const struct source_process *process,
			  const struct sample *sample, const struct history *history);

/* Draws the panel with this last line. `history` is NULL while another thread may change it. */
void live_view_draw(struct live_view *view, const struct history *history, const char *status);

/* Removes the panel, and appends the run's last table, as it suits that stream. */
void live_view_finish(struct live_view *view, const struct history *history, int fd, GString *out);
