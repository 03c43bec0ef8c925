/*
 * The programs of tests/targets/go/, as tests/prepare/go.sh builds them. HEAPCENSUS_GO may name
 * another version's folder, within the build folder.
 */
#pragma once

#include "tests/support/subject.h"

/* Defines the test twice, with `suffix` for the programs with DWARF and for the stripped ones. */
#define TEST_BOTH_BUILDS(name)                                                                     \
	static void name(const char *suffix);                                                      \
	TEST(name##_with_dwarf)                                                                    \
	{                                                                                          \
		name("");                                                                          \
	}                                                                                          \
	TEST(name##_stripped)                                                                      \
	{                                                                                          \
		name("-stripped");                                                                 \
	}                                                                                          \
	static void name(const char *suffix)

/* Skips the test if the program was not built, or in CI fails it. */
const char *go_program(const char *name, const char *suffix);

/* Starts it, and waits until it is ready. The argument may be NULL. */
struct subject go_start(const char *path, const char *argument);
