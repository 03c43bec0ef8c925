/*
 * A harness is tests/fuzz/NAME_test.c, with one FUZZ_TEST. Among the unit tests it gets its seeds
 * and a fixed series of their mutations; under `./dev fuzz` the same file is driven by libFuzzer.
 */
#pragma once

#include "tests/support/testing.h"

struct fuzz_harness {
	/* Adds a few small, valid inputs with fuzz_add_seed(). It runs once, and first. */
	void (*seed)(GPtrArray *seeds);
	/* Takes any bytes and frees all that it allocates. It may assert what must always hold. */
	void (*feed)(const uint8_t *bytes, size_t size);
	unsigned rounds; /* in the unit test: as many as take about a fifth of a second */
};

#define FUZZ_TEST(name, ...)                                                                       \
	const struct fuzz_harness fuzz_harness = {__VA_ARGS__};                                    \
	TEST(name)                                                                                 \
	{                                                                                          \
		fuzz_run(&fuzz_harness);                                                           \
	}

extern const struct fuzz_harness fuzz_harness;

void fuzz_add_seed(GPtrArray *seeds, const void *bytes, size_t size);
void fuzz_run(const struct fuzz_harness *harness);

/* For a parser that takes a path: a file in memory with these bytes, until the next call. */
const char *fuzz_file(const void *bytes, size_t size);

/* Analyses a SOURCE with these bytes. False if it was refused, as it may be, with a message. */
bool fuzz_analyse(const void *bytes, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
