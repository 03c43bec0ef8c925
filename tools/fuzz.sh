#!/usr/bin/env bash
# Runs the harnesses in tests/fuzz/ under libFuzzer, ASan and UBSan: all, or those named, each for
# FUZZ_SECONDS. Corpora grow in build/fuzz/corpus/, and an input that fails is left in build/fuzz/.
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
CI='' configure_in build/fuzz CC=clang --with-sanitizer=address,undefined,fuzzer-no-link \
	CFLAGS='-O1 -g1'
make_in build/fuzz built-sources

export CMOCKA_TEST_ABORT=1 G_SLICE=always-malloc XDG_CACHE_HOME=$PWD/build/fuzz/cache
failed=()
for name in "${names[@]}"; do
	program=tests/fuzz/${name}_test corpus=build/fuzz/corpus/$name log=build/fuzz/$name.log
	# libFuzzer comes first in the link, so its main() is taken and the tests' is not.
	make_in build/fuzz LDFLAGS='-fsanitize=fuzzer -Wl,--allow-multiple-definition' "$program"
	mkdir -p "$corpus"
	if "build/fuzz/$program" -max_total_time="${FUZZ_SECONDS:-60}" -timeout=20 \
		-artifact_prefix="build/fuzz/$name-" "$corpus" >"$log" 2>&1; then
		echo "$name: $(tail -n 1 "$log")"
	else
		tail -n 60 "$log"
		failed+=("$name")
	fi
done
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}; repeat with build/fuzz/tests/fuzz/NAME_test INPUT"
