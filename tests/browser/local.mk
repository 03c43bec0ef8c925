TEST_EXTENSIONS = .mjs
MJS_LOG_COMPILER = $(srcdir)/tests/browser/run.sh

SCRIPT_TESTS += tests/browser/serving_test.mjs
SCRIPT_TESTS += tests/browser/unusual_test.mjs

EXTRA_DIST += tests/browser/alerts_test.yml
EXTRA_DIST += tests/browser/depot.mjs
EXTRA_DIST += tests/browser/firefox.mjs
EXTRA_DIST += tests/browser/folder.mjs
EXTRA_DIST += tests/browser/proxy.mjs
EXTRA_DIST += tests/browser/interactions.mjs
EXTRA_DIST += tests/browser/reading.mjs
EXTRA_DIST += tests/browser/support.mjs
EXTRA_DIST += tests/browser/run.sh
EXTRA_DIST += tests/browser/timing.mjs
SCRIPT_TESTS += tests/browser/live_test.mjs
SCRIPT_TESTS += tests/browser/spans_test.mjs
SCRIPT_TESTS += tests/browser/connection_test.mjs
SCRIPT_TESTS += tests/browser/figures_test.mjs
SCRIPT_TESTS += tests/browser/service_test.mjs
