#!/usr/bin/env bash
# `--retained` on lists, a ring and a dense graph, beside LeakSanitizer's check of the reference heap
# and beside a tenth of the objects. Each run is a first one.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages time
make_in build tests/targets/shuffled_tree >/dev/null
tree=build/tests/targets/shuffled_tree
ROUNDS=$((ROUNDS < 3 ? ROUNDS : 3))

retained_ms() {
	median_of time_ms env time -f %M -o "$scratch/peak" \
		build/heapcensus census "$target_pid" --retained --max-pause 5
}

# measure SHAPE GOAL: the goal is a multiple of the check.
measure() {
	local small large census image
	start_target "$tree" $((NODES / 10)) "only-$1"
	small=$(retained_ms)
	start_target "$tree" "$NODES" "only-$1"
	census=$(time_ms build/heapcensus census "$target_pid" --max-pause 5)
	large=$(retained_ms)
	image=$(awk '/^VmRSS/ { print $2 }' "/proc/$target_pid/status")
	show "a census of a $1 of $NODES objects" "$census" ms
	judge "  --retained ($large ms), against the check" "$(calculate "$large / $check")" x "x <= $2" "at most $2 x"
	judge "  against a tenth of the objects" "$(calculate "$large / $small")" x "x <= 13" "at most 13 x"
	show "  peak memory past the image, per object" "$(calculate "($(cat "$scratch/peak") - $image) * 1024 / $NODES")" B
}

check=$(leak_check_ms)
show "LeakSanitizer's check of the reference heap" "$check" ms
measure list 2
measure lost-list 2
measure lost-ring 2
measure graph 5
finish
