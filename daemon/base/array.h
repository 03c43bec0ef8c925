/* Short ways to make, sort and search arrays. */
#pragma once

#include <glib.h>

static inline GArray *array_create(guint element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, TRUE, element_size);
	g_array_set_clear_func(array, clear);
	return array;
}

#define ARRAY_OF(type) g_array_new(FALSE, FALSE, sizeof(type))

/* An array that calls `clear` on each element that leaves it. New elements are zeroed. */
#define ARRAY_WITH_CLEAR(type, clear) array_create(sizeof(type), clear)

/* These go through a GArray and a GPtrArray, which must not grow meanwhile. */
#define FOR_EACH_IN(type, each, array)                                                             \
	for (typeof(type) *(each) = (void *)(array)->data;                                         \
	     (each) && (each) < (type *)(array)->data + (array)->len; (each)++)
#define FOR_EACH_POINTER(type, each, array)                                                        \
	for (typeof(type) *(each), **each##_at = (void *)(array)->pdata;                           \
	     each##_at && (void **)each##_at < (array)->pdata + (array)->len &&                    \
	     ((each) = *each##_at, 1);                                                             \
	     each##_at++)

/* -1, 0 or 1, for a comparison function. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * A binary search: for how many of the indexes below `count` the condition holds. It must hold for
 * the first ones and for none after them.
 */
#define COUNT_LEADING(index, count, condition)                                                     \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = (count); low_ < high_;) {                                      \
			size_t index = (low_ + high_) / 2;                                         \
			if (condition)                                                             \
				low_ = (index) + 1;                                                \
			else                                                                       \
				high_ = (index);                                                   \
		}                                                                                  \
		low_;                                                                              \
	})
