/* The parts of run.json that `census --format json` has too. */
#pragma once

#include <jansson.h>

#include "census/analysis.h"

json_t *describe_target(const struct source_process *process);

/* Sets "modules" and "notes". */
void describe_analysis(json_t *description, const struct analysis *analysis);
