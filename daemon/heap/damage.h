/*
 * Decides who is to blame when a heap's records contradict each other. A thread that is stopped
 * halfway through a change leaves the same traces as a bad free, so a heap is called damaged only
 * if the moment of the capture cannot explain them. That is so in two cases:
 *
 * - all threads were in system calls, and none of them inside the allocator;
 * - no thread was inside the allocator, whose code is known, and the capture before showed the same
 *   contradiction in the same place.
 */
#pragma once

#include "base/notes.h"
#include "heap/heap.h"

/* Notes the threads that were stopped inside the allocator, if there are any. */
void damage_note_unsafe_threads(const struct image *image, struct notes *notes);

/* Notes that readers contradict each other. Within one heap, use reading_note_damage(). */
void damage_note_overlap(const struct heap *heap, struct notes *notes, unsigned count,
			 target_addr first);
