/*
 * The last step of naming. Objects that are named alike share a row of a table, which has their
 * key. Each object's state is replaced by the index of its row.
 */
#pragma once

#include "names/store.h"

/* It also notes the fields for which a hint would name much of the heap. */
void name_table_build(struct names *names, struct keys *keys, struct notes *notes);
