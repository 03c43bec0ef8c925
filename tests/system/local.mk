SYSTEM_TESTS += tests/system/usage_test
SYSTEM_TESTS += tests/system/packaging_test
SYSTEM_TESTS += tests/system/terminal_test
