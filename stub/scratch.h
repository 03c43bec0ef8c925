/*
 * Memory that lasts for one request. It is mapped apart from the target's allocator, and left out
 * of every fork. One task uses it at a time.
 */
#pragma once

#include "stub/common.h"

/* Zeroed and aligned to 16 bytes, or NULL. */
MUST_CHECK void *scratch_alloc(size_t size);
MUST_CHECK void *scratch_alloc_pages(size_t size);
MUST_CHECK char *scratch_copy_text(const char *text);
PRINTF_LIKE(1, 2) char *scratch_format(const char *format, ...);

/* An array of pointers to `count` copies of `initial`, which is how protobuf-c repeats a field. */
MUST_CHECK void *scratch_messages(size_t count, const void *initial, size_t size);

/* Unmaps all of it. */
void scratch_release(void);
/* In a forked child, which has none of the memory that was in use at the fork. */
void scratch_forget(void);

bool scratch_holds(target_addr address);
uint64_t scratch_mapped_bytes(void);

#define LIST(type)                                                                                 \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Returns the list's new last item, zeroed, or NULL. Earlier items may move. */
#define LIST_APPEND(list)                                                                          \
	((__typeof__((list)->items))scratch_append(&(list)->items, &(list)->count,                 \
						   &(list)->capacity, sizeof(*(list)->items)))

#define FOR_EACH(item, list)                                                                       \
	for (__auto_type(item) = (list)->items; (item) && (item) < (list)->items + (list)->count;  \
	     (item)++)

MUST_CHECK void *scratch_append(void *items_pointer, size_t *count, size_t *capacity, size_t size);
