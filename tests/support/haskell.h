/*
 * The programs of tests/targets/haskell/, as tests/prepare/ghc.sh builds them. HEAPCENSUS_HASKELL
 * may name another compiler's folder, within the build folder.
 */
#pragma once

#include "tests/support/process.h"
#include "tests/support/table.h"

/* Skips the test if the program was not built, or in CI fails it. */
const char *haskell_program(const char *name);

/* Starts the command, whose first word is a program's path, and waits for its line "ready". */
struct process *haskell_start(const char *const *command, const char *const *environment);

/* Writes a line, and returns the answer. */
const char *haskell_ask(struct process *process, const char *line);

/* A census that must be whole. */
const struct table *haskell_census(const char *source, const char *by);

/* The bytes of all closures, without those of the malloc heap. */
uint64_t haskell_bytes(const char *source);

/* Fails unless the census by type has exactly the constructors that Zoo.hs holds. */
void haskell_assert_zoo(const struct table *census);
