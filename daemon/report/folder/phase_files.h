/*
 * What each phase of the analysis cost the daemon, in a run's folder. phases.csv gets a row per
 * sample, phase and worker, and plan.json lists the phases in order.
 */
#pragma once

#include "base/pool.h"
#include "report/folder/run_reader.h"
#include "report/folder/run_writer.h"

/*
 * Records what the pool has done since the last call. `plan` lists the names of the phases that
 * plan.json has so far; the file is written again only if a further one turns up.
 */
MUST_CHECK bool phase_files_add_sample(struct run_writer *writer, GPtrArray *plan, uint64_t sample,
				       struct pool *pool, GError **error);

/* The rows of the latest samples. */
MUST_CHECK bool phase_files_append_json(GString *out, const struct run_reader *run, GError **error);
