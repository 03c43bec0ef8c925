/*
 * A thread's frames, by the call frame information that modules keep for exceptions.
 *
 * libdw reads the tables, and we apply them. libdwfl's dwfl_thread_getframes() would do both, but
 * it gives only the values of registers. To name a root we also need the stack slot in which a
 * callee saved each register, and each frame's CFA, from which its variables are found.
 */
#pragma once

#include "types/location.h"

struct unwinder;

/* It lasts no longer than the image's modules. */
struct unwinder *unwind_create(const struct image *image);
void unwind_destroy(struct unwinder *unwinder);

/* Appends a struct call_frame for each frame that can be found, the innermost first. */
void unwind_thread(struct unwinder *unwinder, const struct thread *thread, GArray *frames);
