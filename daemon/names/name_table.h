/*
 * The last step of naming. Objects that are named alike share a row of a table, which has their
 * key. Each object's state is replaced by the index of its row.
 */
#pragma once

#include "names/store.h"

void name_table_build(struct names *names, struct keys *keys);

/* Appends a row, which may move the table. */
void name_table_add(struct names *names, struct name name);
