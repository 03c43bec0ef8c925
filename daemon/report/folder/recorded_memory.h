/*
 * Reads processes.csv and memory.csv into a run's samples. A process may have hundreds of rows, so
 * only the largest stay, and the others of each part are added up under HISTORY_OTHER_KEY.
 */
#pragma once

#include "report/folder/recorded_run.h"

void recorded_memory_init(struct run_reader *run);
void recorded_memory_release(struct run_reader *run);

/* For the samples after this one, if they have histories. A folder may have neither file. */
MUST_CHECK bool recorded_memory_read(struct run_reader *run, uint64_t after, GError **error);
