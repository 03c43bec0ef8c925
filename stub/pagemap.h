/* Which pages a process has, from /proc/PID/pagemap. */
#pragma once

#include "stub/common.h"

enum page_state {
	PAGE_ABSENT,
	PAGE_PRIVATE,  /* the process's own, in memory */
	PAGE_UNSHARED, /* that, and no other process has it from a fork; only if asked for */
	PAGE_OF_FILE,  /* a file's or shared, and mapped in */
	PAGE_SWAPPED,
};

/*
 * Whether the kernel has PAGEMAP_SCAN (Linux 6.7). Without it, a walk takes time for absent pages
 * too, and reports the shared page of zeros as PAGE_PRIVATE.
 */
bool pagemap_can_scan(int pagemap);

struct pagemap_visitor {
	bool (*visit)(void *context, struct range pages, enum page_state state);
	void *context;
	uint64_t deadline;
	/* Without this a file's page may pass for a private one, which is faster. */
	bool tells_files;
	bool tells_unshared; /* which makes it as slow as without PAGEMAP_SCAN */
};

/* Visits the runs of pages that are not absent, in order. False if it or the visitor fails. */
MUST_CHECK bool pagemap_walk(int pagemap, struct range range, struct pagemap_visitor visitor);
