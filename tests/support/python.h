/* Runs the scripts of tests/targets/ on Debian's CPython, or the one that HEAPCENSUS_PYTHON names.
 */
#pragma once

#include "tests/support/process.h"
#include "tests/support/table.h"

#define DEBIAN_PYTHON "/usr/bin/python3"

const char *python_under_test(void);

/* What the interpreter under test prints for that expression, in which `sys` may be used. */
const char *python_evaluate(const char *expression);

/* Waits until the script is ready. `argument` and `environment` may be NULL. */
struct process *python_start(const char *python, const char *script, const char *argument,
			     const char *const *environment);

/* The whole census, which must be complete. */
const struct table *python_census(const struct process *target, const char *by);

/* What `heapcensus why` prints. */
const char *python_why(const struct process *target, const char *key);
