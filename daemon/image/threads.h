/* Where a thread keeps its own data. */
#pragma once

#include "image/image.h"

/* Room for glibc's struct pthread, which is 2,368 bytes at most from 2.31 to 2.43. */
enum {
	THREAD_RECORD_SIZE = 2560
};

/* An upper bound of the modules' static TLS blocks together. */
uint64_t threads_static_tls_size(const struct image *image);

/* The captured part of those blocks, which end at the thread pointer. Empty if there is none. */
struct range threads_static_tls(const struct image *image, const struct thread *thread,
				uint64_t size);

/* A thread's block of the module that has that index, from 1, in its table; or 0. */
target_addr threads_dynamic_tls(const struct image *image, target_addr thread_pointer,
				uint64_t index);

/* Ranges that hold every thread's block of that module, static or not, and some others besides. */
GArray *threads_module_tls(const struct image *image, const struct module *module);
