THREADED_TESTS += tests/unit/graph_test
THREADED_TESTS += tests/unit/group_by_test
UNIT_TESTS += tests/unit/image_test
UNIT_TESTS += tests/unit/source_test
