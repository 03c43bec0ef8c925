/* What known_heap builds. Each block with no type has a size of its own, exact under glibc. */
#pragma once

enum {
	KNOWN_THREADS = 4,

	/* Every second order has a customer, and every fifth of those a note. */
	ORDERS_PER_THREAD = 5000,
	ORDER_BYTES = 40,
	CUSTOMER_BYTES = 40,
	NOTE_BYTES = 72,
	PAGE_BYTES = 4096,
	PHOTO_BYTES = 300000,

	LOST_PER_THREAD = 250,
	LOST_BY_ENDED_THREAD = 20,
	LOST_BYTES = 184,

	IN_TLS_BYTES = 408,
	ON_STACK_BYTES = 440,
	INTERIOR_BYTES = 472,
	PAST_END_BYTES = 536,
	TAGGED_BYTES = 568,
	PACKED_BYTES = 600,
	IN_OWN_MAPPING_BYTES = 696,
};
