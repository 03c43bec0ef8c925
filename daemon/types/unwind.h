/*
 * Finds a thread's frames, by the call frame information that modules keep for exceptions. libdw
 * decodes that; this applies it to the image, frame by frame. libdwfl's unwinder will not do: it
 * gives a register's value but not where a callee has saved it, and a root is known by its address.
 */
#pragma once

#include "types/location.h"

struct unwinder;

/* It lasts no longer than the image's modules. */
struct unwinder *unwind_create(const struct image *image);
void unwind_destroy(struct unwinder *unwinder);

/* Appends a struct call_frame for each frame that can be found, the innermost first. */
void unwind_thread(struct unwinder *unwinder, const struct thread *thread, GArray *frames);
