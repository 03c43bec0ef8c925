#include "base/error.h"

#include <errno.h>

GQuark error_domain(void)
{
	return g_quark_from_static_string("heapcensus");
}

bool error_set(GError **error, enum error_code code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(error_domain(), code, format, arguments));
	va_end(arguments);
	return false;
}

bool error_set_errno(GError **error, const char *format, ...)
{
	int cause = errno;
	g_autofree char *text = FORMATTED(format);
	return error_set(error, ERROR_FAILED, "%s: %s", text, g_strerror(cause));
}

bool error_is(const GError *error, enum error_code code)
{
	return g_error_matches(error, error_domain(), code);
}
