/* A run's structs as run.json has them. `census --format json` has some of the same parts. */
#pragma once

#include <jansson.h>

#include "census/run.h"

/* Sets all that the run knows. `options` is what the user gave. */
void run_file_add_run(json_t *document, const struct run *run, json_t *options);

/* Sets "modules" and "notes". */
void run_file_add_findings(json_t *document, const struct findings *findings);
json_t *run_file_target_to_json(const struct source_process *process);

/* The verdict and both lists of suspects. */
json_t *run_file_conclusions_to_json(const struct run *run);

/* The struct run_module of the run.json in that folder; none if it cannot be read. */
GArray *run_file_read_modules(const char *folder);
