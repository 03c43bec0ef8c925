/*
 * One consistent copy of the target. A source fills it, and nothing changes it after that until the
 * next capture reuses its memory. All of it is hostile input: read it through the checked functions
 * here or a cursor, and bound every walk.
 */
#pragma once

#include <glib.h>

#include "base/address.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "image/mirror.h"
#include "image/module.h"
#include "image/x86_64.h"

struct thread {
	uint32_t tid;
	char *name;
	uint64_t registers[CPU_REGISTER_COUNT];
	GBytes *vector_registers; /* may be NULL */
	bool is_stub;
	bool in_unsafe_code;
};

enum mapping_contents {
	MAPPING_NOT_SENT,     /* if it is a module's, the module's file has the bytes */
	MAPPING_SENT,         /* a page that did not come is zero */
	MAPPING_CHANGES_SENT, /* a page that did not come is as in the file */
	MAPPING_MISSED,
};

struct mapping {
	struct range range;
	uint64_t file_offset;
	char *path; /* or the kernel's name for it; empty if anonymous */
	bool readable, writable, executable, shared;
	enum mapping_contents contents;
	uint64_t resident;
	uint64_t pss, swapped; /* 0 in all mappings if the source does not tell */
};

static inline bool mapping_is_anonymous(const struct mapping *mapping)
{
	return !mapping->shared && (!mapping->path[0] || g_str_equal(mapping->path, "[heap]") ||
				    g_str_has_prefix(mapping->path, "[anon:"));
}

/*
 * A guard page that was never touched is not sent, yet it may lie in the middle of an object, as
 * under a coroutine's stack. This marks it as sent, with no pages.
 */
void mapping_take_guard_for_zeros(struct mapping *mapping);

struct named_root {
	char *name;
	target_addr address;
};

/* A word that only the kernel holds: the `data` of an event in an epoll set. */
struct epoll_word {
	uint32_t descriptor;
	uint64_t value;
};

struct image {
	GArray *threads;     /* struct thread */
	GArray *mappings;    /* struct mapping, in address order */
	GPtrArray *modules;  /* struct module *, in address order */
	GArray *named_roots; /* struct named_root */
	GArray *epoll_words; /* struct epoll_word, set by set */
	GArray *stub_memory; /* ranges */
	GArray *pages;       /* ranges: what came in blocks */
	GArray *resident;    /* ranges: the part of that which the target has in memory */
	GArray *omitted;     /* ranges: where a core may have left memory out */
	GPtrArray *advice;   /* char *: the source's lines for the user */

	const char *method; /* a static word: "fork", "copy", "core" */
	uint64_t pause_ns, monotonic_ns, realtime_ns;
	uint64_t rss;

	/* If not 0, the sender can later send only what differs from the image with this id. */
	uint64_t id;
	GArray *earlier_pages; /* ranges: while it is filled, the pages that such an image left */

	uint64_t max_memory; /* a larger one is spilled; 0 for any */
	GArray *mirrored;    /* ranges: the mappings whose bytes are in the mirror */
	struct mirror mirror;
};

struct image *image_create(void);
void image_destroy(struct image *image);
DEFINE_CLEANUP(image)

/*
 * Filling one: clear it; append to the lists, which own their strings; lay it out; place each
 * block, in address order; load the modules' files; seal it.
 */
void image_clear(struct image *image);
MUST_CHECK bool image_lay_out(struct image *image, GError **error);
/* Where to put the pages' bytes. NULL if they are out of order or in no mapping that is sent. */
MUST_CHECK uint8_t *image_place_block(struct image *image, struct range pages, bool resident,
				      GError **error);
/* The same, for bytes that are at hand, and for pages that are as in the image before. */
MUST_CHECK bool image_copy_block(struct image *image, struct range pages, bool resident,
				 const uint8_t *bytes, GError **error);
MUST_CHECK bool image_keep_block(struct image *image, struct range pages, bool resident,
				 GError **error);
/* Says how many bytes of pages it will have, at least. An ERROR_SKIPPED if they fit nowhere. */
MUST_CHECK bool image_make_room(struct image *image, uint64_t bytes, GError **error);
void image_seal(struct image *image);

static inline const struct thread *image_thread(const struct image *image, size_t index)
{
	return &g_array_index(image->threads, struct thread, index);
}

static inline const struct mapping *image_mapping(const struct image *image, size_t index)
{
	return &g_array_index(image->mappings, struct mapping, index);
}

const struct mapping *image_find_mapping(const struct image *image, target_addr address);

/* The target's bytes, from the capture or a module's file; NULL unless all of them are there. */
const uint8_t *image_view(const struct image *image, target_addr address, uint64_t size);

/* The same, for as many bytes as follow in one piece. */
const uint8_t *image_view_from(const struct image *image, target_addr address, uint64_t *available);

/* Whether the capture itself has all of these bytes, so that image_bytes() may be used on them. */
bool image_captured(const struct image *image, target_addr address, uint64_t size);

/* Unchecked, for hot loops over captured memory, such as any object of the heap. */
static inline const uint8_t *image_bytes(const struct image *image, target_addr address)
{
	return mirror_at(&image->mirror, address);
}

MUST_CHECK bool image_read(const struct image *image, target_addr address, void *into, size_t size);

/* The word at that address, or 0 if the image lacks it. */
uint64_t image_word(const struct image *image, target_addr address);

/* The string at that address, if it ends within `max_length` bytes; else NULL. */
const char *image_string(const struct image *image, target_addr address, size_t max_length);

/*
 * Gives back about this much memory. None of the captured bytes can be read after that. An image
 * with an id gives back nothing, or its pages would have to cross the network again.
 */
void image_give_up_bytes(struct image *image, uint64_t size);

/* Moves its bytes to spill files, for good, at the same addresses. No other thread may read them
 * meanwhile. */
MUST_CHECK bool image_spill(struct image *image, GError **error);

/* The memory or disk that it has now, which the next capture can use again. */
uint64_t image_held_size(const struct image *image);

/* Of all that came in blocks. */
uint64_t image_sent_size(const struct image *image);

uint64_t image_resident_size(const struct image *image, struct range range);
