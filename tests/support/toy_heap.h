/*
 * An image made by hand, for unit tests: a program with globals and a heap that the glibc reader
 * accepts. Everything lives until the test ends.
 */
#pragma once

#include "census/analysis.h"
#include "tests/support/testing.h"

enum {
	TOY_GLOBALS = 4096
};

struct toy_heap;

/* With room for this many bytes of chunks. */
struct toy_heap *toy_heap_create(size_t capacity);

/* A zeroed object. Its size is what glibc would give: exact for 24, 40, 56 and so on. */
target_addr toy_heap_allocate(struct toy_heap *toy, size_t size);

/* The address of one of the program's TOY_GLOBALS words. */
target_addr toy_heap_global(size_t index);

/* Writes a word, at any alignment, to the heap or the globals. */
void toy_heap_store(struct toy_heap *toy, target_addr address, uint64_t value);

/* Writes to a global of one of the system's libraries, which the image then has. */
void toy_heap_store_in_system(struct toy_heap *toy, size_t index, uint64_t value);

/* Where the arena has its field `top`, to stand for another version of glibc. */
void toy_heap_set_arena_top(struct toy_heap *toy, size_t offset);

struct analysis *toy_heap_analyse(struct toy_heap *toy, unsigned jobs);
