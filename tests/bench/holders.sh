#!/usr/bin/env bash
# `why` and `--retained` on the reference heap, beside a census of it. The other shapes are far from
# trees, or have no width to share among workers.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

make_in build tests/targets/shuffled_tree >/dev/null
tree=build/tests/targets/shuffled_tree

# The second of two runs, so that each command finds memory in the same state. A virtual machine may
# hand free pages back to its host within seconds, and they are then many times slower to get.
warm_ms() {
	time_ms "$@" >/dev/null
	time_ms "$@"
}

# Sets census, why and retained. They take turns, so that a busy spell falls on all alike.
measure() {
	local key=$1 round
	rm -f "$scratch"/{census,why,retained}
	for ((round = 0; round < ROUNDS; round++)); do
		warm_ms build/heapcensus census "$target_pid" --max-pause 5 >>"$scratch/census"
		warm_ms build/heapcensus census "$target_pid" --max-pause 5 --retained >>"$scratch/retained"
		warm_ms build/heapcensus why "$target_pid" "$key" --max-pause 5 >>"$scratch/why"
	done
	grep -q "(repeated) → $key\$" "$scratch/stdout" || die "why found no path to $key"
	census=$(median <"$scratch/census")
	why=$(calculate "$(median <"$scratch/why") / $census")
	retained=$(calculate "$(median <"$scratch/retained") / $census")
}

show_shape() {
	local nodes=$1 shape=$2 key=$3 what=$4
	start_target "$tree" "$nodes" "$shape"
	ROUNDS=1 measure "$key"
	show "a census of $what" "$census" ms
	show "  why" "$why" x
	show "  --retained" "$retained" x
}

start_target "$tree" "$NODES"
measure node
show "a census of a tree of $NODES nodes" "$census" ms
judge "  why" "$why" x "x <= 2" "at most 2 x the census"
judge "  --retained" "$retained" x "x <= 3" "at most 3 x the census"

if [ "${SHAPES:-yes}" = yes ]; then
	show_shape $((NODES / 2)) list link "a tree and a list of $((NODES / 2)) nodes each"
	start_target "$tree" $((NODES / 10)) array
	census=$(time_ms build/heapcensus census "$target_pid")
	show "a census of a tree of $((NODES / 10)) nodes, all in an array too" "$census" ms
	show "  --retained" "$(calculate "$(time_ms build/heapcensus census "$target_pid" --retained) / $census")" x
fi
finish
