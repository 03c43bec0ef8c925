# Each harness is a unit test too. See tests/support/fuzz.h.
UNIT_TESTS += tests/fuzz/replies_test
UNIT_TESTS += tests/fuzz/census_file_test
UNIT_TESTS += tests/fuzz/glibc_test
UNIT_TESTS += tests/fuzz/snapshot_test
UNIT_TESTS += tests/fuzz/core_test
UNIT_TESTS += tests/fuzz/run_folder_test
# These take their heaps from a live process.
SYSTEM_TESTS += tests/fuzz/jemalloc_test
SYSTEM_TESTS += tests/fuzz/tcmalloc_test
SYSTEM_TESTS += tests/fuzz/mimalloc_test
SYSTEM_TESTS += tests/fuzz/mimalloc2_test
SYSTEM_TESTS += tests/fuzz/musl_test
UNIT_TESTS += tests/fuzz/requests_test
tests_fuzz_requests_test_SOURCES = tests/fuzz/requests_test.c stub/channel.c stub/scratch.c stub/failure.c
UNIT_TESTS += tests/fuzz/stub_elf_test
tests_fuzz_stub_elf_test_SOURCES = tests/fuzz/stub_elf_test.c stub/elf_file.c
UNIT_TESTS += tests/fuzz/hints_test
UNIT_TESTS += tests/fuzz/holders_file_test
UNIT_TESTS += tests/fuzz/ghc_test
SYSTEM_TESTS += tests/fuzz/go_test
SYSTEM_TESTS += tests/fuzz/python_test
UNIT_TESTS += tests/fuzz/trace_test
