#include "stub/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool failure_set(struct failure *failure, enum failure_cause cause, const char *format, ...)
{
	failure->cause = cause;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(failure->message, sizeof(failure->message), format, arguments);
	va_end(arguments);
	/* A process chooses its own name. */
	for (char *letter = failure->message; *letter; letter++)
		if ((unsigned char)*letter < ' ' || *letter == '\x7f')
			*letter = '?';
	return false;
}

bool failure_no_memory(struct failure *failure)
{
	return failure_set(
		failure, FAILURE_SKIPPED,
		"the stub could not map memory of its own; check `ulimit -v` and the free memory");
}

const char *failure_describe_errno(int number)
{
	const char *text = strerrordesc_np(number);
	return text ? text : "Unknown error";
}
