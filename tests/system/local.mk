SYSTEM_TESTS += tests/system/usage_test
