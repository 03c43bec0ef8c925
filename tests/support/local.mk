tests_libsupport_a_SOURCES += tests/support/testing.c tests/support/testing.h
tests_libsupport_a_SOURCES += tests/support/process.c tests/support/process.h
tests_libsupport_a_SOURCES += tests/support/table.c tests/support/table.h
tests_libsupport_a_SOURCES += tests/support/toy_heap.c tests/support/toy_heap.h
tests_libsupport_a_SOURCES += tests/support/redis.c tests/support/redis.h
tests_libsupport_a_SOURCES += tests/support/fuzz.c tests/support/fuzz.h
tests_libsupport_a_SOURCES += tests/support/stream.c tests/support/stream.h
tests_libsupport_a_SOURCES += tests/support/run_folder.c tests/support/run_folder.h
