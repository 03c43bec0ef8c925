/* Tells the user when much of the target's memory is in no object that a reader knows. */
#pragma once

#include "census/memory_split.h"

void unexplained_note(const struct heap *heap, const struct memory_split *split,
		      struct notes *notes);
