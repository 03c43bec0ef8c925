SYSTEM_TESTS += tests/system/usage_test
SYSTEM_TESTS += tests/system/packaging_test
SYSTEM_TESTS += tests/system/terminal_test
SYSTEM_TESTS += tests/system/relay_test
EXTRA_DIST += tests/fixtures/0.1.0.snapshot tests/fixtures/README.md
