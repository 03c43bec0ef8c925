/* The reader of jemalloc 5. It needs no symbols, and a process may hold several copies of it. */
#pragma once

#include "heap/reader.h"

extern const struct heap_reader jemalloc_reader;
