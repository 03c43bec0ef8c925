#!/usr/bin/env bash
# The time that each reader takes to find an object, on one worker, beside glibc's reader. Then how
# many of SAMPLES samples are whole while the threads live in the allocator.
# shellcheck disable=SC2317 # the heaps are called by name
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages python3 libjemalloc2 libtcmalloc-minimal4 libmimalloc2.0
tests/prepare/allocators.sh
musl-gcc -D_GNU_SOURCE -O2 -o build/linked/shuffled_tree-musl-dynamic tests/targets/shuffled_tree.c
make_in build tests/targets/shuffled_tree tests/targets/ledger tests/bench/analysis >/dev/null
BLOCKS=$((NODES / 5))

reading_ns() {
	build/tests/bench/analysis build/heapcensus-stub "$target_pid" 1 "$ROUNDS" |
		sed -E 's/.*objects ([0-9.]+),.*/\1/' | median | awk -v count="$1" '{ print $1 * 1e6 / count }'
}

# start_on ALLOCATOR PROGRAM [ARGUMENT...]: the allocator is musl, or a library to preload, or empty.
start_on() {
	if [ "$1" = musl ]; then
		start_target "build/linked/$2-musl-dynamic" "${@:3}"
	else
		start_target env LD_PRELOAD="$1" "build/tests/targets/$2" "${@:3}"
	fi
}

tree() {
	start_on "$1" shuffled_tree "$NODES"
	ns=$(reading_ns "$NODES")
}

# Blocks of all sizes, of which every second is freed, at random.
fragmented() {
	start_on "$1" ledger "$scratch/ledger" "$BLOCKS"
	ask_target "keep 50" >/dev/null
	ns=$(reading_ns $((BLOCKS / 2)))
}

for heap in ${HEAPS:-tree fragmented}; do
	$heap ""
	glibc_ns=$ns
	show "$heap: glibc's reader, per object" "$glibc_ns" ns
	for library in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2 \
		build/linked/libmimalloc.so musl; do
		$heap $library
		judge "$heap: $library" "$(calculate "$ns / $glibc_ns")" x "x <= 2" "at most 2 x that"
	done
	[ "$heap" = tree ] || continue
	start_target /usr/bin/python3 -uc "kept = [(n + 0.5,) for n in range($NODES // 2)]; print('ready'); open(0).read()"
	judge "tuples of a float: CPython's pools" "$(calculate "$(reading_ns "$NODES") / $glibc_ns")" x "x <= 2" "at most 2 x that"
done

# trade NAME COMMAND...: 16 threads that do nothing but free each other's blocks, at the default pause.
trade() {
	local samples=${SAMPLES:-100}
	start_target "${@:2}" "$scratch/ledger" 5000 traders
	ask_target trade >/dev/null
	rm -rf "$scratch/run"
	build/heapcensus attach "$target_pid" -n "$samples" -i 10ms -o "$scratch/run" >/dev/null 2>&1 || true
	judge "trading on $1: samples that are ok" \
		"$(calculate "100 * $(grep -c ',ok,' "$scratch/run/samples.csv") / $samples")" % "x >= 95" "at least 95 %"
}

if [ "${SAMPLES:-}" != 0 ]; then
	trade "mimalloc 2" env LD_PRELOAD=libmimalloc.so.2 build/tests/targets/ledger
	trade "mimalloc 3" env LD_PRELOAD=build/linked/libmimalloc.so build/tests/targets/ledger
	trade "mimalloc 3, stripped" build/linked/ledger-mimalloc
	trade musl build/linked/ledger-musl-dynamic
	trade "musl, static" build/linked/ledger-musl
fi
finish
