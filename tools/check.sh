#!/usr/bin/env bash
# Runs the tests: all of them plainly, the unit tests under ASan and UBSan, and those of parallel
# code under TSan. With names, runs only those, plainly.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

passed=0 failed=0 skipped=0

count_in() {
	grep -cE "$2" "$1" || true
}

# Counts cmocka's and TAP's cases, and a test that failed outside of any case as one.
tally() {
	local result=$1 log=${1%.trs}.log failures
	failures=$(count_in "$log" '^\[  ERROR   \]|^ *not ok ')
	if ! grep -qE '^:test-result: (PASS|SKIP)' "$result"; then
		failed=$((failed + (failures > 0 ? failures : 1)))
		echo "---- $log"
		grep -vE '^\[ (RUN     |      OK) \]' "$log" | tail -n 60
	fi
	passed=$((passed + $(count_in "$log" '^\[       OK \]|^ *ok ')))
	skipped=$((skipped + $(count_in "$log" '^skipped: ')))
	grep -E '^skipped: ' "$log" || true
}

# run_tests DIR MAKE-ARGUMENT...
run_tests() {
	local dir=$1 result status=0 before=$failed
	shift
	mkdir -p "$dir/tests"
	find "$dir/tests" -name '*.trs' -delete
	make_in "$dir" "$@" | { grep -E '^(PASS|FAIL|SKIP|ERROR):' || true; } || status=$?
	while read -r result; do
		tally "$result"
	done < <(find "$dir/tests" -name '*.trs' | sort)
	[ "$status" = 0 ] || [ "$failed" -gt "$before" ] || die "the tests in $dir did not build"
}

run_sanitized() {
	echo "== with -fsanitize=$2"
	configure_in "$1" --with-sanitizer="$2" CFLAGS='-O1 -g1'
	G_SLICE=always-malloc run_tests "$1" "$3"
}

need_packages_for check
build
for script in tests/prepare/*.sh; do
	[ ! -x "$script" ] || "$script"
done

if [ $# -gt 0 ]; then
	tests=()
	for name; do
		if [ -e "tests/${name}_test.c" ]; then
			tests+=("tests/${name}_test")
		elif [ -x "tests/$name" ] && [ -f "tests/$name" ]; then
			tests+=("tests/$name")
		else
			die "there is no tests/${name}_test.c"
		fi
	done
	run_tests build check UNIT_TESTS= THREADED_TESTS= SYSTEM_TESTS= TESTS="${tests[*]}"
else
	run_tests build check
	run_sanitized build/asan address,undefined check-unit
	run_sanitized build/tsan thread check-threaded
fi

echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ]
