/* What the mimalloc reader can tell a runtime that keeps its objects there. */
#pragma once

#include "heap/heap.h"

/*
 * The tag that CPython gave the page with this address, which tells the kind of its blocks: a
 * _Py_mimalloc_heap_id. It is 0 in any other mimalloc, and -1 outside of mimalloc's pages. For any
 * worker, once the mimalloc reader has read. `range`, unless it is NULL, gets the page's.
 */
int mimalloc_page_tag(const struct heap *heap, target_addr address, struct range *range);
