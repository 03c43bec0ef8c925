/*
 * Memory for arrays with an entry per object or edge. It lies on huge pages and is meant to be kept
 * from sample to sample, since fresh pages cost more than most phases do. A zeroed struct is empty.
 *
 * Once the arrays outgrow the room, they live in spill files (spill.h). That suits those which are
 * written in order. A disk cannot bear scattered writes, so the arrays that get those stay in
 * memory, and the ones of earlier phases move out for them. An array's address survives that.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	HUGE_PAGE = 2 << 20
};

struct big_array {
	void *data;
	size_t capacity;
	struct big_array_backing *backing;
};

/*
 * Makes room for `size` bytes and returns the data, which may have moved. What was there stays.
 * Like GLib, it ends the daemon if the system refuses the memory.
 */
void *big_array_reserve(struct big_array *array, size_t size);

/*
 * The same for an array that is about to be written in no order, and whose old contents are lost.
 * It may move other arrays to files, so no other thread may be using any.
 */
void *big_array_scattered(struct big_array *array, size_t size);

/* Like the last one, with the first `size` bytes zero. */
void *big_array_zeroed(struct big_array *array, size_t size);

/* Gives back what lies well past `size`. */
void big_array_trim(struct big_array *array, size_t size);
void big_array_release(struct big_array *array);

/* The capacity of all arrays together. */
uint64_t big_array_total(void);

/* Measures how much more memory the arrays may take. They keep to that until the next call. */
uint64_t big_array_measure_room(void);

/* Moves all arrays to files, and has later ones made there. No other thread may be using any. */
void big_array_spill_all(void);
bool big_array_is_spilling(void);

/* Maps zero pages, aligned for huge ones, that cost nothing until touched. NULL on failure. */
void *big_array_map(size_t size);
