/* The file that a program records to by itself. */
#pragma once

#include "stub/common.h"

/* For one of the program's threads. Returns 0 or an errno. */
int trace_file_create(const char *folder);

/* From its creation until it is finished or fails, and never in a forked child. */
bool trace_file_is_open(void);

/* The rest is for the stub's thread, which has descriptors of its own. True if the file is new. */
bool trace_file_take_over(void);
void trace_file_write(const void *records, size_t size);
bool trace_file_is_full(void);
void trace_file_finish(void);
