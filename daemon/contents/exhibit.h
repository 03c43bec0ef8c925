/*
 * One object as `show` prints it. Its runtime writes it if it has one, or else its type gives its
 * fields, or else its words are listed.
 *
 * This folder is the only one that puts the heap's contents into words. It comes after report/ and
 * run/ in the order of folders, so that nothing that is recorded or served can use it.
 */
#pragma once

#include "contents/listing.h"

struct exhibit {
	target_addr address;
	uint64_t size;
	const char *key; /* the analysis's */
	char *path;
	struct listing *listing;
};

/* A large array or an untyped block is listed from the offset `from` on. */
struct exhibit *exhibit_create(struct analysis *analysis, object_id id, uint64_t from);
void exhibit_destroy(struct exhibit *exhibit);
DEFINE_CLEANUP(exhibit)
