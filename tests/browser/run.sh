#!/usr/bin/env bash
# Runs one of this folder's tests, or skips it where its tools are missing, as in a tarball.
skip() {
	echo "skipped: $1"
	exit 77
}

[ -d "$HEAPCENSUS_SOURCE/web/node_modules" ] || skip "the page's tests need a checkout, with npm"
for program in node chromium hp2ps "$HEAPCENSUS_BUILD/viewers/pprof"; do
	command -v "$program" >/dev/null || [ -n "${CI:-}" ] || skip "$program is missing; use ./dev check"
done
exec "$@"
