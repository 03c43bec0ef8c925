/*
 * Lists memory whose type is not known. A word is taken for a pointer if it leads into an object or
 * a module, and bytes for text if enough of them are printable; what is left is shown as numbers.
 * The first words are all listed. After them only text is, since that most often tells what a large
 * block is for.
 */
#pragma once

#include "contents/listing.h"

/* Adds fields such as "+24" for the object's bytes from that offset on. */
void words_list(struct listing *listing, object_id id, uint64_t from);

/*
 * A block of an arena may hold nothing that tells what it is for. Unless the object has a long text
 * itself, this adds the nearest one that its pointers lead to, as the field "nearby".
 */
void words_add_nearby_text(struct listing *listing, object_id id);

/* Adds a pointer of no known type, with the start of the text that it leads to, if any. */
void words_add_pointer(struct listing *listing, const char *name, target_addr pointer);
