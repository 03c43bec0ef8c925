/* The roots that the program has named. */
#pragma once

#include "proto/frame.h"
#include "stub/common.h"

/* Returns 0 or an errno. */
int roots_set(const char *name, const void *pointer);

/* In the pause, when a thread may be anywhere in roots_set(). */
MUST_CHECK bool roots_describe(Wire__CaptureStart *start);
