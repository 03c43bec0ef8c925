/* cmocka, with the headers that it needs before it, and what all tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

/* Defines a test, and enters it in the list that the support library's main() runs. */
#define TEST(name)                                                                                 \
	static void name(void **state);                                                            \
	__attribute__((constructor)) static void enter_##name(void)                                \
	{                                                                                          \
		testing_enter(#name, name, __LINE__);                                              \
	}                                                                                          \
	static void name(void **state __attribute__((unused)))

void testing_enter(const char *name, CMUnitTestFunction function, int line);

/* For a test that needs rights or a kernel feature that this user or machine lacks. */
G_GNUC_NORETURN void testing_skip(const char *why);

G_GNUC_NORETURN G_GNUC_PRINTF(1, 2) void testing_fail(const char *format, ...);

/* Skips the test if the program is not on the PATH, or in CI fails it. */
void testing_need_program(const char *program);

/* These strings live until the test ends. */
G_GNUC_PRINTF(1, 2) const char *testing_format(const char *format, ...);
const char *testing_built(const char *path);   /* in the build folder */
const char *testing_source(const char *path);  /* in the source tree */
const char *testing_scratch(const char *name); /* in a folder that is removed after the test */
/* What tests/prepare/ has built. If it is missing the test is skipped, or in CI fails. */
const char *testing_prepared(const char *path);
const char *testing_read_file(const char *path);

/* Returns `path`. */
const char *testing_write_file(const char *path, const char *text);

/* Has `cleanup` called when the test ends, even by failing. Returns `data`. */
void *testing_defer(GDestroyNotify cleanup, void *data);

void assert_contains(const char *text, const char *part);
void assert_no_error(const GError *error);
