/*
 * Keeps what is read of a run small, however long it is. Old samples are grouped in buckets of a
 * stride that doubles as needed, and each bucket keeps only its peaks. A bucket's peak is the peak
 * of its halves' peaks, so thinning as samples come loses none that thinning at the end would keep.
 */
#pragma once

#include "report/folder/recorded_run.h"

/* Drops the histories of old samples, and of the oldest their rows of samples.csv too. */
void thinning_limit_samples(struct run_reader *run);
void thinning_limit_marks(struct run_reader *run);
