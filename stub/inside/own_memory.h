/* The stub's lasting memory in the target, which a census takes for neither roots nor heap. */
#pragma once

#include "proto/frame.h"
#include "stub/common.h"

/* From any thread. The library's own .bss is always included. False if there is no slot left. */
MUST_CHECK bool own_memory_add(const void *start, size_t size);
void own_memory_remove(const void *start);

/* In the pause. */
MUST_CHECK bool own_memory_describe(Wire__CaptureStart *start);
