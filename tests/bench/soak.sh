#!/usr/bin/env bash
# The daemon over 10,000 samples: its memory, its descriptors, and what a sample costs.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

SAMPLES=${SAMPLES:-10000}
make_in build tests/targets/grower
start_target build/tests/targets/grower 'grow 1000'
mkfifo "$scratch/said"
build/heapcensus attach "$target_pid" -i 1ms -n $((SAMPLES + 100)) --http 0 -o "$scratch/run" \
	>/dev/null 2>"$scratch/said" &
daemon=$!

# The least of several looks, since a sample in progress has a few more open.
descriptors() {
	for _ in {1..20}; do
		find "/proc/$daemon/fd" -mindepth 1 2>/dev/null | wc -l
	done | sort -n | sed -n 1p
}

kib() {
	awk '/^RssAnon/ { print $2 }' "/proc/$daemon/status"
}

cpu_ms() {
	awk -v hz="$(getconf CLK_TCK)" '{ print ($14 + $15) * 1000 / hz }' "/proc/$daemon/stat"
}

part=$((SAMPLES / 5))
while read -r _ word number _; do
	[ "$word" = sample ] || continue
	case $number in
	"$part") early=("$(kib)" "$(cpu_ms)" "$(descriptors)") ;;
	$((2 * part))) early_cost=$(calculate "($(cpu_ms) - ${early[1]}) / $part") ;;
	$((4 * part))) late_start=$(cpu_ms) ;;
	$((5 * part)))
		late_cost=$(calculate "($(cpu_ms) - $late_start) / $part")
		late=("$(kib)" "$(descriptors)")
		;;
	esac
done <"$scratch/said"
wait "$daemon"

show "memory at sample $part" "${early[0]}" KiB
judge "its growth by sample $SAMPLES" $((late[0] - early[0])) KiB 'x <= 2048' "at most 2 MiB"
judge "descriptors gained" $((late[1] - early[2])) "" 'x <= 0' none
show "CPU time of an early sample" "$early_cost" ms
judge "that of a late one, in proportion" "$(calculate "$late_cost / $early_cost")" x 'x <= 1.25' \
	"at most 1.25"
finish
