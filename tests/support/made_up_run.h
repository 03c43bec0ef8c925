/* A run's folder, by the daemon's own writer, from censuses that no target gave. */
#pragma once

#include "report/folder/run_writer.h"

/* With the views type and type2. Failures end the program. */
struct run_writer *made_up_run_create(const char *path);

/* Gives the total of one of a sample's keys, which are numbered from 0. */
typedef uint64_t made_up_total(uint64_t sample, unsigned key);

/* Fills in the sample's time, which is 10 s for each number, and its heap's size and RSS. */
void made_up_run_add(struct run_writer *writer, struct sample sample, unsigned keys,
		     made_up_total *total);
