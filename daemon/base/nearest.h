/* Suggestions for a word that matches nothing. */
#pragma once

#include <stddef.h>

/*
 * The few texts that hold the word or nearly do, as `"a", "b" or "c"`; NULL if none comes near.
 * Free it with g_free().
 */
char *nearest_list(const char *word, const char *const *texts, size_t count);
