# One non-recursive build. Each folder lists its own files in local.mk.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

BASE_CPPFLAGS = -D_GNU_SOURCE -I$(top_builddir) -I$(top_srcdir)
BASE_CFLAGS = -std=gnu11 $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes -pthread

# The defaults are the daemon's. The stubs and the test targets set their own.
AM_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/daemon $(DAEMON_CFLAGS) $(CMOCKA_CFLAGS) \
	-DBINDIR='"$(bindir)"' -DLIBDIR='"$(libdir)"'
AM_CFLAGS = $(BASE_CFLAGS) $(SANITIZE)

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
noinst_LIBRARIES =
check_LIBRARIES =
check_DATA =
include_HEADERS =
BUILT_SOURCES =
CLEANFILES =
MAINTAINERCLEANFILES =
EXTRA_DIST = LICENSE README.md docs

include proto/local.mk
include stub/local.mk
include web/local.mk
include daemon/local.mk
include examples/local.mk
include packaging/local.mk
include tests/local.mk
include tests/fixtures/local.mk
