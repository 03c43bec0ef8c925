/*
 * Keeps a run's suspects, which are the keys that grow steadily, and the paths that hold them.
 * Paths cost several times a census, so they are found only now and then: when there is a new
 * suspect or the page asks, and otherwise after a rest. A suspect's holder is the path that grew
 * most between the last two looks.
 */
#pragma once

#include "census/selection.h"
#include "report/folder/run_writer.h"
#include "report/text/terminal.h"

struct suspects;

/* It keeps the run's list of suspects up to date. Both must outlive it. */
struct suspects *suspects_create(struct run *run, struct run_writer *writer);
void suspects_destroy(struct suspects *suspects);

/* Has the next sample find this key's paths. */
void suspects_wish_for(struct suspects *suspects, const char *key);

/* For a sample that is in the writer's histories. True if its paths should be found. */
bool suspects_add_sample(struct suspects *suspects, const struct sample *sample);

/* Whether the paths should be found for the sample that turned out to be the run's last. */
bool suspects_need_last_paths(const struct suspects *suspects, const struct sample *sample);

/* Finds the paths to the selected objects, and writes holders.json. Needs no bytes of the image. */
MUST_CHECK bool suspects_keep_paths(struct suspects *suspects, const struct sample *sample,
				    struct analysis *analysis, struct selection *selection,
				    GError **error);

/* After a try at that, which took so long. */
void suspects_rest(struct suspects *suspects, const struct sample *sample, uint64_t cost_ns);

/* Nothing, if the run was too short to tell. */
void suspects_append_report(const struct suspects *suspects, GString *out,
			    const struct terminal *terminal);
