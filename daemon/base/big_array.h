/*
 * Memory for arrays with an entry per object or edge. It lies on huge pages and is meant to be kept
 * from sample to sample, since fresh pages cost more than most phases do. A zeroed struct is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	HUGE_PAGE = 2 << 20
};

struct big_array {
	void *data;
	size_t capacity;
};

/*
 * Makes room for `size` bytes and returns the data, which may have moved. What was there stays.
 * Like GLib, it ends the daemon if the system refuses the memory.
 */
void *big_array_reserve(struct big_array *array, size_t size);

/* The same, with the first `size` bytes zero. */
void *big_array_zeroed(struct big_array *array, size_t size);

/* Gives back what lies well past `size`. */
void big_array_trim(struct big_array *array, size_t size);
void big_array_release(struct big_array *array);

/* The capacity of all arrays together. */
uint64_t big_array_total(void);

/* Maps zero pages, aligned for huge ones, that cost nothing until touched. NULL on failure. */
void *big_array_map(size_t size);
