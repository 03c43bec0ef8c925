/* The programs of tests/targets/typed/, as tests/prepare/typed.sh builds them. */
#pragma once

#include "tests/support/process.h"

/* A path under build/typed/. The test is skipped if the programs were not built. */
const char *typed_path(const char *name);

/* Starts the program at that path, and waits until its heap and its record are complete. */
struct process *typed_start(const char *path);

/* Where it keeps its record, for truth.h. */
const char *typed_record(void);

/* Runs `heapcensus census` with further options, allowing a busy machine a long pause. */
#define typed_run(process, ...)                                                                    \
	heapcensus("census", (process)->pid_text, "--max-pause", "10", ##__VA_ARGS__)

/* The same as CSV, which must succeed. */
#define typed_csv(process, ...)                                                                    \
	process_expect(typed_run(process, "--format", "csv", ##__VA_ARGS__), 0)
#define typed_census(process, ...) table_parse(typed_csv(process, ##__VA_ARGS__)->out->str)
