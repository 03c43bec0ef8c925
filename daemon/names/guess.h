/* Names for leaks, to which no typed pointer leads. */
#pragma once

#include "names/spread.h"

/* Claims each unreachable, unnamed object whose size and pointers only one known type fits. */
void guess_claim_unreachable(struct spread *spread);
