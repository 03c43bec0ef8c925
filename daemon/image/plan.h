/* Where it is safe to stop the target: made by the heap readers, carried out by the stub. */
#pragma once

#include "base/cleanup.h"
#include "base/notes.h"
#include "base/ranges.h"

enum {
	MOMENT_ARGUMENTS = 3,
	MOMENT_GUARDS = 3,
};

/* When a runtime's heap is consistent. Moment in heapcensus.proto explains the fields. */
struct moment {
	uint64_t patience_ns; /* 0 if any moment will do */
	struct moment_call {
		unsigned number;
		struct range arguments[MOMENT_ARGUMENTS];
	} opening, closing;
	bool sleep_will_do;
	target_addr busy_word, cleared_word, heap_address;
	struct moment_guard {
		target_addr address;
		uint64_t value;
	} guards[MOMENT_GUARDS];
	uint64_t memory_needed;
};

/* A look at the target before a capture, while it runs. */
struct peeker {
	bool (*read)(const struct peeker *peeker, target_addr address, void *into, size_t size);
	void *context;
	const struct notes *earlier_notes; /* of the capture that is taken again, or NULL */
};

struct plan {
	GArray *unsafe_code;  /* ranges in which a thread may have the heap half changed */
	GArray *library_code; /* ranges that such code may call, and others too */
	bool is_guessed; /* some of the unsafe code was found without symbols, and may be missing */
	struct moment moment;
	uint64_t max_bytes; /* of the image; 0 for any */
};

struct plan *plan_create(void);
void plan_destroy(struct plan *plan);
DEFINE_CLEANUP(plan)
