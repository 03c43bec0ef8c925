/* How to read offsets.def, for the reader and for the program that checks it against headers. */
#pragma once

#include <stdbool.h>

/* Minor versions of Python 3. */
enum {
	PYTHON_OLDEST = 9,
	PYTHON_NEWEST = 15,
	PYTHON_OLDEST_FREE_THREADED = 13,
	PYTHON_NEWEST_FREE_THREADED = 14,
	PYTHON_COLUMNS_WITH_GIL = PYTHON_NEWEST - PYTHON_OLDEST + 1,
	PYTHON_COLUMNS = PYTHON_COLUMNS_WITH_GIL + PYTHON_NEWEST_FREE_THREADED -
			 PYTHON_OLDEST_FREE_THREADED + 1,
};

/* The interpreter describes this itself, at that position in its _Py_DebugOffsets. */
#define D(position) (PYTHON_DESCRIBED + (position))
#define PYTHON_DESCRIBED (1 << 24)

/* A field that is at the same place in all versions. Without the GIL, the header is longer. */
#define FIELD(name, at) ROW(name, at, at, at, at, at, at, at, (at) + 16, (at) + 16)

/* -1 if there is none for that version. */
static inline int python_column(int minor, bool is_free_threaded)
{
	if (!is_free_threaded)
		return minor < PYTHON_OLDEST || minor > PYTHON_NEWEST ? -1 : minor - PYTHON_OLDEST;
	if (minor < PYTHON_OLDEST_FREE_THREADED || minor > PYTHON_NEWEST_FREE_THREADED)
		return -1;
	return PYTHON_COLUMNS_WITH_GIL + minor - PYTHON_OLDEST_FREE_THREADED;
}
