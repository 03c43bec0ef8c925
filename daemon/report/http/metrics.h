/* The latest sample in Prometheus's text format, with a bounded number of series. */
#pragma once

#include "report/folder/run_reader.h"

void metrics_append(GString *out, const struct run_reader *run);
