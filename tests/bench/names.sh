#!/usr/bin/env bash
# Names against the truth that the typed programs record, and their time beside that of the graph.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

tests/prepare/typed.sh
make_in build tests/bench/name_score tests/bench/analysis tests/targets/shuffled_tree

# score LABEL PROGRAM
score() {
	local exact wrong
	start_target "build/typed/$2" "$scratch/record"
	build/tests/bench/name_score build/heapcensus-stub "$target_pid" "$scratch/record" \
		>"$scratch/score" 2>"$scratch/misses" || die "$(cat "$scratch/misses")"
	read -r exact wrong <"$scratch/score"
	judge "$1: reachable bytes with their exact type" "$exact" % 'x >= 95' 'at least 95'
	judge "$1: objects with a wrong type" "$wrong" % 'x <= 0.1' 'at most 0.1'
}

# The median over the rounds of an awk expression, in which ms[] has each phase's time.
of_phases() {
	tr -d , <"$scratch/phases" |
		awk "{ for (i = 1; i < NF; i += 2) ms[\$i] = \$(i + 1); print $1 }" | median
}

score 'C, gcc' gcc/server
score 'C, clang' clang/server
score 'C++, libstdc++' shop-gcc
score 'C++, libc++' shop-libc++
score Rust depot

start_target build/tests/targets/shuffled_tree "$NODES"
build/tests/bench/analysis build/heapcensus-stub "$target_pid" 0 "$ROUNDS" >"$scratch/phases"
graph=$(of_phases 'ms["edges"] + ms["reach"]')
names=$(of_phases 'ms["names"]')
show "finding the edges of $NODES objects and marking them" "$graph" ms
show 'naming them' "$names" ms
judge 'naming against edges and marking' "$(calculate "$names / $graph")" x 'x <= 1' 'at most 1'
finish
