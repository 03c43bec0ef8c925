/*
 * Errors are GError values of one domain. The message is one line for the user, with the cause and
 * the next step; the code tells the caller what it can do about it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))

enum error_code {
	ERROR_FAILED,
	ERROR_USAGE,
	ERROR_TARGET_GONE,
	ERROR_NOT_PERMITTED,
	ERROR_LINK_LOST, /* the target may well be alive */
	ERROR_SKIPPED,   /* no sample this time; a later one may succeed */
	ERROR_CANCELLED,
};

/* In a function that ends in `format, ...`: the text that those give. Free it with g_free(). */
#define FORMATTED(format)                                                                          \
	({                                                                                         \
		va_list arguments_;                                                                \
		va_start(arguments_, format);                                                      \
		char *text_ = g_strdup_vprintf(format, arguments_);                                \
		va_end(arguments_);                                                                \
		text_;                                                                             \
	})

GQuark error_domain(void);

/* Both return false, for `return error_set(...)`. The second appends errno's text. */
G_GNUC_PRINTF(3, 4) bool error_set(GError **error, enum error_code code, const char *format, ...);
G_GNUC_PRINTF(2, 3) bool error_set_errno(GError **error, const char *format, ...);

bool error_is(const GError *error, enum error_code code);
