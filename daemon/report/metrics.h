/* The latest sample in Prometheus's text format, with a bounded number of series. */
#pragma once

#include "report/recording.h"

void metrics_append(GString *out, const struct recording *recording);
