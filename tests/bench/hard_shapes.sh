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

# measure SHAPE GOAL BYTES: the goal is a multiple of the check, and the bytes are the manual's.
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
	judge "  peak memory past the image, per object" "$(calculate "($(cat "$scratch/peak") - $image) * 1024 / $NODES")" B \
		"x <= $3" "at most $3 B"
}

check=$(leak_check_ms)
show "LeakSanitizer's check of the reference heap" "$check" ms
# A census, retained sizes, and the scouts' routes; what is lost and untyped gets paths too.
measure list 2 $((32 + 4 + 32 + 4))
measure lost-list 2 $((32 + 4 + 32 + 4 + 22))
measure lost-ring 2 $((32 + 4 + 32 + 4 + 22))
measure graph 5 $((32 + 8 * 4 + 32 + 44 + 8 * 4))
finish
