/* Where a thread has its copy of a module's thread-local variables. */
#pragma once

#include "image/image.h"

/* How to get from any thread to one module's block. */
struct tls_route {
	enum {
		TLS_UNKNOWN,
		TLS_FIXED, /* `number` is its offset from the thread pointer */
		TLS_TABLE, /* `number` is the module's index in each thread's table */
	} kind;
	uint64_t number;
};

struct tls_route thread_locals_route(const struct image *image, const struct module *module);

/* 0 if the thread has no block. */
target_addr thread_locals_block(const struct image *image, const struct thread *thread,
				struct tls_route route);
