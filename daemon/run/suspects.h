/*
 * A run's suspects and its holders.json, from a watch (watch.h) over each of its processes. Each is
 * judged by itself, so a worker that starts or ends neither fakes growth nor hides it. The suspects
 * of one that has ended stand until a living process has the same.
 */
#pragma once

#include "report/folder/run_writer.h"
#include "run/watch.h"

struct suspects;

/* It keeps the run's lists of suspects up to date. All three must outlive it. */
struct suspects *suspects_create(struct run *run, struct run_writer *writer,
				 const struct selection_options *filters);
void suspects_destroy(struct suspects *suspects);

/* Has the next sample find this key's paths. */
void suspects_wish_for(struct suspects *suspects, const char *key);

/* For each process of a sample, which has its number and time by then; and once they are all in. */
void suspects_add_process(struct suspects *suspects, const struct counted *counted,
			  const struct sample *sample);
void suspects_end_sample(struct suspects *suspects, const struct sample *sample);

/* For the sample that turned out to be the last of a single process, while its analysis holds. */
void suspects_finish(struct suspects *suspects, const struct sample *sample,
		     struct analysis *analysis);

/* How many processes have had enough samples to be judged, and how many ended before that. */
struct judged {
	unsigned enough, too_brief;
};

struct judged suspects_judged(const struct suspects *suspects);
