#!/usr/bin/env bash
# Names against the truth that the typed programs record, and their time beside that of the graph.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash
# shellcheck source=tests/bench/real_programs.bash
. tests/bench/real_programs.bash
# shellcheck source=tests/bench/library_programs.bash
. tests/bench/library_programs.bash

tests/prepare/typed.sh
prepare_library_programs
make_in build tests/bench/name_score tests/bench/analysis tests/targets/shuffled_tree

# [HINTS=FILE] score LABEL PROGRAM [ARGUMENT]
score() {
	local exact wrong
	start_target "build/$2" "$scratch/record" "${@:3}"
	build/tests/bench/name_score build/heapcensus-stub "$target_pid" "$scratch/record" \
		${HINTS:+"$HINTS"} >"$scratch/score" 2>"$scratch/misses" || die "$(cat "$scratch/misses")"
	read -r exact wrong <"$scratch/score"
	judge "$1: reachable bytes with their exact type" "$exact" % 'x >= 95' 'at least 95'
	judge "$1: objects with a wrong type" "$wrong" % 'x <= 0.1' 'at most 0.1'
}

# The median over the rounds of an awk expression, in which ms[] has each phase's time.
of_phases() {
	tr -d , <"$scratch/phases" |
		awk "{ for (i = 1; i < NF; i += 2) ms[\$i] = \$(i + 1); print $1 }" | median
}

score 'C, gcc' typed/gcc/server
score 'C, clang' typed/clang/server
score 'C++, libstdc++' typed/shop-gcc
score 'C++, libc++' typed/shop-libc++
score Rust typed/depot

score Abseil libraries/abseil
score Boost libraries/boost
score 'Qt 5' libraries/qt5
score 'Qt 6' libraries/qt6
score protobuf libraries/protobuf
G_SLICE=always-malloc HINTS=tests/targets/typed/glib.hints score GLib typed/glib
score talloc libraries/talloc
score 'talloc, stripped' libraries/talloc-stripped
score 'coroutines, any and pmr' typed/tasks
score tokio libraries/tokio

score 'an arena' typed/pools arena
score 'an obstack' typed/pools obstack
score slabs typed/pools slab
score 'a mapping' typed/pools mapping
score "APR's pools" libraries/apr library
score "nginx's pools" libraries/nginx-pools library
score "protobuf's arenas" libraries/protobuf arena
score "pmr's resources" libraries/pmr
HINTS=tests/targets/typed/glib.hints score "GLib's slices" typed/glib

start_target build/tests/targets/shuffled_tree "$NODES"
build/tests/bench/analysis build/heapcensus-stub "$target_pid" 0 "$ROUNDS" >"$scratch/phases"
graph=$(of_phases 'ms["edges"] + ms["reach"]')
names=$(of_phases 'ms["names"]')
show "finding the edges of $NODES objects and marking them" "$graph" ms
show 'naming them' "$names" ms
judge 'naming against edges and marking' "$(calculate "$names / $graph")" x 'x <= 1' 'at most 1'
finish
