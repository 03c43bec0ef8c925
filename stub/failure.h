/* Why a request was not served, in words for the user. */
#pragma once

#include "proto/frame.h"
#include "stub/common.h"

enum failure_cause {
	FAILURE_OTHER = WIRE__FAILURE__CAUSE__OTHER,
	FAILURE_VERSION = WIRE__FAILURE__CAUSE__VERSION,
	FAILURE_BAD_REQUEST = WIRE__FAILURE__CAUSE__BAD_REQUEST,
	FAILURE_TARGET_GONE = WIRE__FAILURE__CAUSE__TARGET_GONE,
	FAILURE_NOT_PERMITTED = WIRE__FAILURE__CAUSE__NOT_PERMITTED,
	FAILURE_SKIPPED = WIRE__FAILURE__CAUSE__SKIPPED,
	FAILURE_NO_SUCH_FILE = WIRE__FAILURE__CAUSE__NO_SUCH_FILE,
};

struct failure {
	enum failure_cause cause;
	char message[400];
};

/* These return false, for the caller to return. */
PRINTF_LIKE(3, 4)
bool failure_set(struct failure *failure, enum failure_cause cause, const char *format, ...);
bool failure_no_memory(struct failure *failure);

/* As strerror(), which may lock and allocate. */
const char *failure_describe_errno(int number);
