/* musl's malloc of 1.2.1 to 1.2.6, "mallocng", on x86-64: src/malloc/mallocng/meta.h and malloc.c.
 */
#pragma once

#include "base/address.h"

enum {
	UNIT = 16,
	CLASS_COUNT = 48,
	CLASS_MAPPED = 63, /* of a large object with a mapping of its own */
};

/* size_classes, in units. */
static const uint16_t class_units[CLASS_COUNT] = {
	1,   2,   3,   4,    5,    6,    7,    8,    9,    10,   12,   15,   18,   20,   25,   31,
	36,  42,  50,  63,   72,   84,   102,  127,  146,  170,  204,  255,  292,  340,  409,  511,
	584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191,
};

/* The start of struct malloc_context, which holds all of malloc's variables. */
struct context {
	uint64_t secret;
	uint32_t is_ready, mapping_counter;
	target_addr free_records, unused_records;
	uint64_t unused_record_count, unused_area_count, area_shift;
	target_addr first_area, last_area;
};

/* struct meta: the record of a group, which has up to 32 slots of one size. All zero if unused. */
struct record {
	target_addr previous, next;
	target_addr group;
	uint32_t available, freed; /* a bit per slot; both mean free */
	uint64_t last_slot : 5;
	uint64_t is_freeable : 1; /* not so in the gaps of modules, which the loader donates */
	uint64_t size_class : 6;
	uint64_t mapped_pages : 52; /* 0 if it lies in a slot of another group, or in a gap */
};

/* struct meta_area: a page of records. */
struct area {
	uint64_t secret;
	target_addr next;
	uint32_t count;
	struct record records[];
};

/*
 * A group starts with a pointer to its record, and its slots follow after one unit. The last bytes
 * before each slot are its header, and so are those before an object that starts further in.
 */
struct slot_header {
	uint8_t is_far; /* the object's offset is too large for `offset` */
	uint8_t index : 5;
	uint8_t kind : 3; /* up to 4, how many bytes at the slot's end are not the object's */
	uint16_t offset;  /* in units: from the first slot to the object */
};

enum {
	KIND_LONG_TAIL = 5, /* that number is in the slot's last four bytes */
	KIND_GROUP = 6,
	KIND_MOVED = 7,   /* with `index` 0: `offset` leads from this slot to the object */
	INDEX_FREED = 31, /* with KIND_MOVED */
	LARGEST_INNER_GROUP = TARGET_PAGE / 2,
};
