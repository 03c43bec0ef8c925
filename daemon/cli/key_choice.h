/* Finds the key that a command's KEY argument means. A part of one will do if only one has it. */
#pragma once

#include "cli/options.h"

/* The keys of a census, which may be NULL. The texts stay the census's. */
GPtrArray *key_choice_list(const struct census *census);

/* The key itself, or the only one that has the word in it. `lister` tells how to see all keys. */
const char *key_choice_find(const GPtrArray *keys, const char *word, const char *lister,
			    GError **error);

/* A lister that names the census with the same keys as this command sees. Free it with g_free(). */
char *key_choice_lister(const struct options *options);
