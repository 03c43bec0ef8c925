/*
 * Finds each thread's own data: its thread-local storage (TLS), its stack, and its record, which is
 * the struct pthread of glibc or musl. The thread pointer leads to these without symbols. The
 * records of threads that have ended are found by searching the tops of stacks.
 */
#pragma once

#include "image/image.h"

/* Room for glibc's struct pthread, which is 2,368 bytes at most from 2.17 to 2.43. */
enum {
	THREAD_RECORD_SIZE = 2560
};

/* An upper bound of that record's size, with the values of its pthread keys. */
uint64_t threads_record_size(const struct image *image, target_addr record);

/* An upper bound of the modules' static TLS blocks together. */
uint64_t threads_static_tls_size(const struct image *image);

/* The captured part of those blocks, which end at the thread pointer. Empty if there is none. */
struct range threads_static_tls(const struct image *image, target_addr thread_pointer,
				uint64_t size);

/* A thread's block of the module that has that index, from 1, in its table; or 0. */
target_addr threads_dynamic_tls(const struct image *image, target_addr thread_pointer,
				uint64_t index);

/* Ranges that hold those threads' blocks of that module, static or not, and others besides. */
GArray *threads_module_tls(const struct image *image, const GArray *thread_pointers,
			   const struct module *module);

/* Where the stack below a thread's record starts, if the C library made it; else 0. */
target_addr threads_stack_start(const struct image *image, const struct mapping *mapping,
				target_addr record);

/* A struct pthread. Its address is the thread pointer. */
struct thread_record {
	target_addr address;
	struct range stack; /* with the record and TLS; empty for the process's first thread */
	bool is_gone;       /* the thread has ended, or stayed in the parent at a fork */
};

/* The records on the stacks that the C library has made, and glibc's first thread's. */
GArray *threads_find_records(const struct image *image);

/*
 * Lists of thread pointers. A thread that ends empties its allocator's cache. Those that a fork
 * leaves behind do not, and may have been half way through a change to it.
 */
GArray *threads_live_pointers(const struct image *image);
GArray *threads_gone_pointers(const struct image *image);
