/* What differs between the versions of GHC that the reader knows. */
#pragma once

#include <stdbool.h>

enum provenance_format {
	PROVENANCE_NONE,
	PROVENANCE_INLINE, /* a module's entries follow its list node */
	PROVENANCE_SPLIT,  /* the node points at them */
};

struct version {
	unsigned major, minor;
	unsigned generation_size, threaded_generation_size;
	struct {
		unsigned size, why_blocked, block_info, capability, transaction;
		unsigned label; /* 0 if it has none */
		unsigned blocked_exceptions, blocking_queues;
	} tso;
	unsigned capability_weaks;
	enum provenance_format provenance;
};

#define VERSIONS_KNOWN "9.0, 9.6 and 9.10"

/* NULL if it is not known. */
const struct version *versions_find(unsigned major, unsigned minor);
