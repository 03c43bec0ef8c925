/* What the files behind names.h share. */
#pragma once

#include "names/libraries.h"
#include "names/name.h"
#include "names/pools/cutting.h"
#include "names/variables.h"

struct names_store {
	struct pool *pool;
	char *hints_path;
	struct hint *hints;
	struct libraries *libraries;
	struct typing *typing;
	struct variables *variables;
	struct cutting *cutting; /* while the heap has pools that are not cut up yet */
	bool uses_shipped_hints;

	GArray *table;    /* struct name */
	bool has_runtime; /* a reader has named objects itself */
};
