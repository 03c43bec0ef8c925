/* For tests of `attach` and `run`, whose folder is "out" among the test's scratch files. */
#pragma once

#include <jansson.h>

#include "tests/support/process.h"
#include "tests/support/table.h"

/* So that a loaded machine skips no sample. */
#define PATIENTLY "--max-pause=1m"

const char *run_folder(void);
const char *run_folder_file(const char *name);
const struct table *run_folder_table(const char *name);

/* A value of run.json, by a path such as "ended.cause", as JSON: with quotes if it is a text. */
const char *run_folder_fact(const char *path);

/* Forgets what the daemon has said so far, and waits until it says `text`. */
void run_folder_await_anew(struct process *daemon, const char *text);

/* Has tests/targets/grower carry out a command. */
void grower_do(struct process *grower, const char *command);
