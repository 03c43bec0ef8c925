/* Keeps a run's suspects, in run.json, and the paths that hold them, in holders.json. */
#pragma once

#include "census/selection.h"
#include "report/run_writer.h"
#include "report/terminal.h"

struct suspects;

/* Both must outlive it. */
struct suspects *suspects_create(const struct selection_options *filters,
				 struct run_writer *writer);
void suspects_destroy(struct suspects *suspects);

/* Has the next sample find this key's paths. */
void suspects_wish_for(struct suspects *suspects, const char *key);

/* For a sample that is in the writer's histories, and is about to be written. */
void suspects_add_sample(struct suspects *suspects, const struct sample *sample, unsigned pid,
			 struct analysis *analysis);

/* At the run's end, if the analysis still holds the latest sample: brings the paths up to date. */
void suspects_conclude(struct suspects *suspects, const struct sample *sample,
		       struct analysis *analysis);

/* Nothing, if the run was too short to tell. */
void suspects_append_report(const struct suspects *suspects, GString *out,
			    const struct terminal *terminal);
