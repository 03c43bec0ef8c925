#!/usr/bin/env bash
# Runs the harnesses in tests/fuzz/ under libFuzzer, ASan and UBSan: all, or those named, each for
# FUZZ_SECONDS and as many at once as there are cores. Corpora grow in build/fuzz/corpus/, and an
# input that fails is left in build/fuzz/.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

names=("$@")
[ $# -gt 0 ] || mapfile -t names < <(basename -s _test.c tests/fuzz/*_test.c)
for name in "${names[@]}"; do
	[ -f "tests/fuzz/${name}_test.c" ] || die "there is no tests/fuzz/${name}_test.c"
done

need_packages_for fuzz
build
make_in build tests/targets/ledger
tests/prepare/allocators.sh
tests/prepare/go.sh

# build_fuzzer NAME: makes build/fuzz/NAME. The input of a heap's harness is a list of edits, which
# no comparison in the code sees. Tracing those would only take most of its time, so it has a build
# without that.
build_fuzzer() {
	local dir=build/fuzz/parsers flags='-O1 -g1' program=tests/fuzz/$1_test
	if grep -q heap_fuzz.h "$program.c"; then
		dir=build/fuzz/heaps flags='-O2 -g1 -fno-sanitize-coverage=trace-cmp'
	fi
	CI='' configure_in "$dir" CC=clang --with-sanitizer=address,undefined,fuzzer-no-link \
		CFLAGS="$flags -Wno-missing-field-initializers"
	make_in "$dir" built-sources
	# libFuzzer comes first in the link, so its main() is taken and the tests' is not.
	make_in "$dir" LDFLAGS='-fsanitize=fuzzer -Wl,--allow-multiple-definition' "$program"
	ln -sfr "$dir/$program" "build/fuzz/$1"
}

# The rate is per second of processor time, which other work on the machine does not change much.
fuzz() {
	local name=$1 TIMEFORMAT='%U %S' seconds
	local corpus=build/fuzz/corpus/$name log=build/fuzz/$name.log
	mkdir -p "$corpus"
	if seconds=$({ time "build/fuzz/$name" -timeout=20 \
		-max_total_time="${FUZZ_SECONDS:-60}" -artifact_prefix="build/fuzz/$name-" \
		"$corpus" >"$log" 2>&1; } 2>&1); then
		tail -n 1 "$log" | awk -v name="$name" -v seconds="$seconds" '{
			split(seconds, used)
			printf "%s: %s, %d per CPU second\n", name, $0, $2 / (used[1] + used[2]) }'
	else
		tail -n 60 "$log"
		echo "$name failed; repeat with build/fuzz/$name INPUT"
		return 1
	fi
}

for name in "${names[@]}"; do
	build_fuzzer "$name"
done

export -f fuzz
export CMOCKA_TEST_ABORT=1 G_SLICE=always-malloc XDG_CACHE_HOME=$PWD/build/fuzz/cache LC_NUMERIC=C
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$1"' - ||
	die "a fuzzer failed; its log is in build/fuzz/"
