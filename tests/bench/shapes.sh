#!/usr/bin/env bash
# Heaps that are much larger, much smaller or awkward in shape, beside the reference heap.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages time
make_in build tests/targets/shuffled_tree >/dev/null
tree=build/tests/targets/shuffled_tree
ROUNDS=3

# Sets ms, peak_kb and ns_per_byte for a first census.
measure() {
	start_target "$tree" "$@"
	ms=$(median_of time_ms env time -f %M -o "$scratch/peak" \
		build/heapcensus census "$target_pid" --by type2 --max-pause 5 --format csv)
	peak_kb=$(cat "$scratch/peak")
	ns_per_byte=$(awk -v ms="$ms" '/^VmRSS/ { print ms * 1e6 / ($2 * 1024) }' "/proc/$target_pid/status")
}

measure 130000
smaps=$(median_of time_ms cat "/proc/$target_pid/smaps")
show "cat of a 10 MB process's smaps" "$smaps" ms
judge "its census, from command to output" "$ms" ms "x <= 10 * $smaps || x <= 100" "10 x that, or 100 ms"

measure "$NODES"
reference_ms=$ms reference_kb=$peak_kb reference_per_byte=$ns_per_byte
show "the reference heap" "$ms" ms
for shape in list array buffers threads keys; do
	measure "$NODES" $shape
	[ $shape != keys ] || [ "$(wc -l <"$scratch/stdout")" -gt $((NODES / 10)) ] || die "too few keys"
	judge "with $shape added ($ms ms), time per byte" "$(calculate "$ns_per_byte / $reference_per_byte")" \
		x "x <= 5" "at most 5 x"
done

if [ "$(awk '/^MemAvailable/ { print $2 }' /proc/meminfo)" -lt $((18 * reference_kb)) ]; then
	echo "skipped: ten times the objects would not fit in this machine's memory"
else
	measure $((10 * NODES))
	judge "ten times the objects ($ms ms), time" "$(calculate "$ms / $reference_ms")" x "x <= 12" "at most 12 x"
	judge "ten times the objects, memory" "$(calculate "$peak_kb / $reference_kb")" x "x <= 10" "at most 10 x"
fi
finish
