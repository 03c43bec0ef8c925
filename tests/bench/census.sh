#!/usr/bin/env bash
# The pause and the census of the reference heap, beside fork, gcore and LeakSanitizer.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages gdb:gcore time
make_in build tests/targets/shuffled_tree tests/bench/analysis >/dev/null
tree=build/tests/targets/shuffled_tree

stall_during() {
	ask_target watch >/dev/null
	time_ms "$@" >/dev/null
	ask_target stall
}

# A fork's time swings with the host's load, so each pause is held against the forks on either side.
measure_pause() {
	local round before after pause
	after=$(ask_target fork)
	for ((round = 0; round < 2 * ROUNDS + 1; round++)); do
		before=$after
		# With one worker, so that the watching thread always has a processor.
		pause=$(stall_during build/heapcensus census "$target_pid" --jobs 1)
		after=$(ask_target fork)
		echo "$(calculate "($before + $after) / 2") $pause"
	done >"$scratch/pauses"
	show "a bare fork" "$(cut -d' ' -f1 "$scratch/pauses" | median)" ms
	show "pause through the $1 stub" "$(cut -d' ' -f2 "$scratch/pauses" | median)" ms
	judge "that pause less 2 ms, against the fork" "$(awk '{ print ($2 - 2) / $1 }' "$scratch/pauses" | median)" \
		x "x <= 1.25" "at most 1.25 x"
}

analysis_ms() {
	build/tests/bench/analysis build/heapcensus-stub "$target_pid" "$1" "$ROUNDS" >"$scratch/phases"
	tail -n 1 "$scratch/phases" >&2
	awk '{ print $NF }' "$scratch/phases" | median
}

peak_mb() {
	time_ms "$@" >/dev/null
	calculate "$(cat "$scratch/peak") * 1024 / 1e6"
}

measure_memory() {
	local rss with_paths alone measured=(env time -f %M -o "$scratch/peak")
	with_paths=$(peak_mb sample_target 3 "${measured[@]}")
	alone=$(peak_mb "${measured[@]}" build/heapcensus census "$target_pid" --by type2)
	rss=$(csv_column "$scratch/run/samples.csv" rss | median)
	# A tree has an edge for each object.
	local limit="x <= ($rss + (32 + 4) * $NODES) / 1e6 + 50"
	local goal="the image + 32 B per object + 4 B per edge + 50 MB"
	show "the image" "$(calculate "$rss / 1e6")" MB
	judge "peak memory of a census" "$alone" MB "x <= ($rss + 24 * $NODES) / 1e6" "the image + 24 B per object"
	judge "peak memory of a run, which finds holders too" "$with_paths" MB "$limit" "$goal"
}

# Until both censuses are in their files. A run goes on to find the holders' paths.
# shellcheck disable=SC2317 # median_of calls it
first_census_ms() {
	local start=${EPOCHREALTIME/[.,]/} line end=
	while read -r line; do
		[[ $line != *"sample 1 "* ]] || end=${EPOCHREALTIME/[.,]/}
	done < <(sample_target 1 2>&1)
	calculate "(${end:?there was no sample} - $start) / 1000"
}

check=$(leak_check_ms)

start_target env LD_PRELOAD="$PWD/build/.libs/libheapcensus.so" HEAPCENSUS_SOCKET="$scratch/stub" \
	"$tree" "$NODES"
measure_pause inside
start_target "$tree" "$NODES"
measure_pause outside
show "pause under gcore" "$(stall_during gcore -o "$scratch/core" "$target_pid")" ms
rm -f "$scratch"/core.*

first=$(median_of first_census_ms)
grep -q "^node,$((56 * NODES)),$NODES,56,56,0,0" "$scratch/run/census.csv" || die "the census is wrong"
later=$(touched_sample_ms "$target_pid")
show "LeakSanitizer's check" "$check" ms
judge "a first census, from command to output" "$first" ms "9 * x <= $check" "9 x faster than that"
judge "each later sample, with 1% of the pages changed" "$later" ms "14 * x <= $check" "14 x faster than that"

one=$(analysis_ms 1)
two=$(analysis_ms 2)
judge "analysis, two workers against one" "$(calculate "$one / $two")" x "x >= 1.7" "1.7 x"
measure_memory

typed=$(median_of time_ms build/heapcensus census "$target_pid" --max-pause 5)
strip -o "$scratch/stripped" "$tree"
start_target "$scratch/stripped" "$NODES"
judge "a census of the stripped build, against that with types" \
	"$(calculate "$(median_of time_ms build/heapcensus census "$target_pid" --max-pause 5) / $typed")" x "x <= 1.5" "at most 1.5 x"
finish
