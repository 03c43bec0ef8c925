# A test is one C file, named in its folder's local.mk.
UNIT_TESTS =
THREADED_TESTS =
SYSTEM_TESTS =
SCRIPT_TESTS =
BENCHMARKS =

check_LIBRARIES += tests/libsupport.a
tests_libsupport_a_SOURCES =
LDADD = tests/libsupport.a $(DAEMON_LINK) $(CMOCKA_LIBS)

include tests/support/local.mk
include tests/targets/local.mk
include tests/unit/local.mk
include tests/system/local.mk
include tests/browser/local.mk
include tests/fuzz/local.mk
include tests/bench/local.mk

check_PROGRAMS += $(UNIT_TESTS) $(THREADED_TESTS) $(SYSTEM_TESTS)
EXTRA_PROGRAMS += $(BENCHMARKS)
CLEANFILES += $(BENCHMARKS)
EXTRA_DIST += $(SCRIPT_TESTS)
TESTS = $(SCRIPT_TESTS) $(SYSTEM_TESTS) $(UNIT_TESTS) $(THREADED_TESTS)
AM_TESTS_ENVIRONMENT = export HEAPCENSUS_BUILD='$(abs_top_builddir)' \
	HEAPCENSUS_SOURCE='$(abs_top_srcdir)';

# The tests' XDG_CACHE_HOME.
mostlyclean-local:
	rm -rf tests/cache

# For sanitizer builds: these build and run only the tests that they name.
check-unit: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS check_PROGRAMS= check_LTLIBRARIES= check_DATA= \
		TESTS='$(UNIT_TESTS) $(THREADED_TESTS)'
check-threaded: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS check_PROGRAMS= check_LTLIBRARIES= check_DATA= \
		TESTS='$(THREADED_TESTS)'
bench-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(BENCHMARKS)
built-sources: $(BUILT_SOURCES)
.PHONY: built-sources check-unit check-threaded bench-programs
