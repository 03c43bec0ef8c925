/* Starting and joining the stub's thread, so that the program notices as little as possible. */
#pragma once

#include "stub/common.h"

/* Returns once it listens: 0, or an errno. */
MUST_CHECK int thread_start(const char *path);
void thread_join(void);
