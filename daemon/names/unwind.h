/* A thread's frames, by the call frame information that modules keep for exceptions. */
#pragma once

#include "names/location.h"

struct unwinder;

/* It lasts no longer than the image's modules. */
struct unwinder *unwind_create(const struct image *image);
void unwind_destroy(struct unwinder *unwinder);

/* Appends a struct call_frame for each frame that can be found, the innermost first. */
void unwind_thread(struct unwinder *unwinder, const struct thread *thread, GArray *frames);
