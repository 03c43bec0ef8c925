/* The parts of a CaptureStart that are made once the target runs again, in scratch memory. */
#pragma once

#include "stub/pages.h"
#include "stub/pause.h"

MUST_CHECK bool describe_threads(const struct pause *pause, Wire__CaptureStart *start);

/* Also gives the resident size, as the sum of the mappings'. */
MUST_CHECK bool describe_mappings(const struct pages *pages, Wire__CaptureStart *start);
