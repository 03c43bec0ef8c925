/* The programs of tests/targets/typed/, as tests/prepare/typed.sh builds them. */
#pragma once

#include "tests/support/process.h"

/* A path under build/typed/. The test is skipped if the programs were not built. */
const char *typed_path(const char *name);

/* Starts the program at that path, and waits until its heap and its record are complete. */
struct process *typed_start(const char *path);

/* Where it keeps its record, for truth.h. */
const char *typed_record(void);

/* Runs `heapcensus census --format csv` with further options, and expects it to succeed. */
#define typed_census(process, ...)                                                                 \
	table_parse(process_expect(heapcensus("census", (process)->pid_text, "--format", "csv",    \
					      ##__VA_ARGS__),                                      \
				   0)                                                              \
			    ->out->str)
