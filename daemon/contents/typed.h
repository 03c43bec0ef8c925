/*
 * Lists a typed object's fields. It goes down through members, arrays and variants, and names each
 * leaf as source code would: "position.x", "items[2].name". A standard container is shown by its
 * size and by the pointers of its rule's stand-in, and not by its insides.
 */
#pragma once

#include "contents/listing.h"

/*
 * False, and nothing is added, if the object's fields are not known. An array is listed from the
 * element at offset `from`.
 */
bool typed_list(struct listing *listing, object_id id, uint64_t from);
