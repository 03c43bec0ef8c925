/*
 * What `show` tells of one object's contents: a text, fields by name, or both. A runtime, a type or
 * a plain look at the words fills it. All of it is bounded, and printable once it is in here.
 */
#pragma once

#include "census/analysis.h"

enum {
	LISTING_MAX_FIELDS = 200,
	LISTING_MAX_TEXT = 1000,   /* characters of an object that is a text */
	LISTING_MAX_VALUE = 200,   /* of a text in a field */
	LISTING_MAX_ELEMENTS = 16, /* of an array */
};

struct field {
	char *name, *value;
	target_addr pointer; /* if it leads into an object; else 0 */
	const char *key;     /* of that object; the analysis's */
};

struct listing {
	const struct analysis *analysis;
	object_id id;
	char *text;     /* may be NULL */
	GArray *fields; /* struct field */
	bool is_cut;    /* there was more than this */
};

struct listing *listing_create(const struct analysis *analysis, object_id id);
void listing_destroy(struct listing *listing);
DEFINE_CLEANUP(listing)

/* The texts may hold any bytes, and are copied. */
void listing_set_text(struct listing *listing, const char *text);

/* `value` may be NULL. A pointer that is not 0 is written after it, with what lies there. */
void listing_add(struct listing *listing, const char *name, const char *value, target_addr pointer);

/* Whether more fields would be left out. */
bool listing_is_full(struct listing *listing);

/* Whether listing_add() can say what lies at the address: an object, or a part of a module. */
bool listing_knows_address(const struct listing *listing, target_addr address);

/* The bytes from the address on, as far as its object goes if it is in one. NULL for none. */
const uint8_t *listing_bytes_at(const struct listing *listing, target_addr address, uint64_t *size);
