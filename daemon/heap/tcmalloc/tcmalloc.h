/* The reader of gperftools' tcmalloc. It needs no symbols: all is found by its shape. */
#pragma once

#include "heap/reader.h"

extern const struct heap_reader tcmalloc_reader;
