/* Runs tests/targets/ledger.c, and reads what it says that it holds. */
#pragma once

#include "census/analysis.h"
#include "tests/support/process.h"

#define JEMALLOC "LD_PRELOAD=libjemalloc.so.2"
#define TCMALLOC "LD_PRELOAD=libtcmalloc_minimal.so.4"
#define MIMALLOC_2 "LD_PRELOAD=libmimalloc.so.2"
/* tests/matrix/allocators.sh puts other versions in the place of this one. */
#define MIMALLOC testing_format("LD_PRELOAD=%s", ledger_library("libmimalloc"))

struct ledger_entry {
	target_addr address;
	uint64_t size;
};

struct ledger_options {
	const char *program; /* if not the plain one, what tests/prepare/allocators.sh has linked */
	unsigned count;
	const char *way, *other_way;
	const char *environment[3];
};

struct process *ledger_start(struct ledger_options options);

/* The path of a library that tests/prepare/allocators.sh has linked. */
const char *ledger_library(const char *name);

/* Gives it a command, and returns the number in the answer. */
uint64_t ledger_ask(struct process *ledger, const char *command);

/* The blocks of the one started last. They live until the test ends. */
const struct ledger_entry *ledger_read(size_t *count);

/* Analyses a process as it is now. The result lives until the test ends. */
struct analysis *ledger_analyse(const struct process *target);
struct analysis *ledger_analyse_on(const struct process *target, unsigned jobs);

/* In place of an earlier result, so that many samples take the memory of one. */
void ledger_analyse_again(struct analysis *analysis, const struct process *target);
