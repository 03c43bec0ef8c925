/* The heap of a Haskell program that GHC has compiled. */
#pragma once

#include "heap/reader.h"

extern const struct heap_reader ghc_reader;
