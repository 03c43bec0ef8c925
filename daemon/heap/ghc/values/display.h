/* The hooks of struct heap_reader for looking inside closures. */
#pragma once

#include "heap/reader.h"

/* The closure as a value, and then each of its fields, so that the user can follow them. */
bool display_closure(const struct reading *reading, object_id id, struct display *display);

bool display_contents(const struct reading *reading, object_id id, struct contents *contents);
