/*
 * Keys, interned: one text, one number. Any worker may intern and look up. The numbers depend on
 * who came first, so only the texts may decide an order that the user sees.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/array.h"
#include "base/cleanup.h"

typedef uint32_t key_id;

/* No text has this number, so it can mean "not yet known" in zeroed memory. */
enum {
	NO_KEY = 0
};

struct keys;

struct keys *keys_create(void);
void keys_destroy(struct keys *keys);

/* These take a lock. Per object, go through a table or a struct key_cache. */
key_id keys_intern(struct keys *keys, const char *text);
G_GNUC_PRINTF(2, 3) key_id keys_printf(struct keys *keys, const char *format, ...);

const char *keys_text(const struct keys *keys, key_id key);

/* One more than the highest number so far. */
key_id keys_end(const struct keys *keys);
