#!/usr/bin/env bash
# The pause and the census of the reference heap in Go, beside a fork and LeakSanitizer's check of
# the native one. Then CENSUSES censuses and KILLS kills of a program that never rests. GO may name
# another version's `go` command.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages_for check
need_packages golang-go:go
export GOCACHE=${GOCACHE:-$PWD/build/go-cache} GOTOOLCHAIN=local
go=${GO:-go}
"$go" version
"$go" build -ldflags='-s -w' -o "$scratch/tree" tests/targets/go/{tree,serve}.go

# The program answers "= MICROSECONDS".
ask_ms() {
	local answer
	answer=$(ask_target "$1")
	calculate "${answer#= } / 1000"
}

# A fork's time swings with the host's load, so each pause is held against the forks on either side.
measure_pauses() {
	local round before after pause
	after=$(ask_ms fork)
	for ((round = 0; round < 2 * ROUNDS + 1; round++)); do
		before=$after
		ask_target watch >/dev/null
		time_ms build/heapcensus census "$target_pid" --jobs 1 --max-pause 5 >/dev/null
		grep -q '(fork)' "$scratch/stdout" || die "the target was not forked"
		pause=$(ask_ms stall)
		after=$(ask_ms fork)
		echo "$(calculate "($before + $after) / 2") $pause"
	done
}

gcc -O2 -g -D_GNU_SOURCE -pthread -fsanitize=leak tests/targets/shuffled_tree.c -o "$scratch/checked"
start_target "$scratch/checked" "$NODES"
check=$({ ask_target leaks && ask_target leaks; } | sort -g | head -n 1)

start_target "$scratch/tree" "$NODES"
measure_pauses >"$scratch/pauses"
census=$(median_of time_ms build/heapcensus census "$target_pid" --format csv --max-pause 5)
grep -q "^main.Node,$((48 * NODES)),$NODES," "$scratch/stdout" || die "the census is wrong"
stop_target

show "a bare fork" "$(cut -d' ' -f1 "$scratch/pauses" | median)" ms
show "the pause" "$(cut -d' ' -f2 "$scratch/pauses" | median)" ms
judge "that pause less 2 ms, against the fork" "$(awk '{ print ($2 - 2) / $1 }' "$scratch/pauses" | median)" \
	x "x <= 1.25" "at most 1.25 x"
show "LeakSanitizer's check" "$check" ms
judge "a census, from command to output" "$census" ms "3 * x <= $check" "3 x faster than that"

make_in build tests/system/go_test tests/system/stub_death_test >/dev/null
export HEAPCENSUS_GO=go${GO:+-bench} HEAPCENSUS_TEST_SEED=${SEED:-$RANDOM}
[ -z "${GO:-}" ] || rm -rf build/go-bench
tests/prepare/go.sh "$go" "build/$HEAPCENSUS_GO"
HEAPCENSUS_TEST_CENSUSES=${CENSUSES:-1000} build/tests/system/go_test '*never_rests*'
HEAPCENSUS_TEST_KILLS=${KILLS:-1000} build/tests/system/stub_death_test '*_go_program_*'
finish
