#!/usr/bin/env bash
# Planted leaks whose true holder is known, and programs that do not leak. The heaps are first dirtied
# with real pointers. Every second run has the C library's debug information hidden from it.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages g++ rustc:rustc ghc:ghc jq libc6-dbg python3 util-linux:unshare
from=tests/targets/incidents into=build/incidents
runs=0 planted=0 right=0 plain=0 misleading=0 sound=0 cleared=0

# Makes NAME with debug information, NAME-exported with dynamic symbols only, and NAME-stripped.
build_three() {
	local name=$into/$1 source=$from/$2 export=$3
	shift 3
	[ "$name" -ot "$source" ] || [ "$name" -ot $from/common.h ] || return 0
	"$@" -g "$source" -o "$name"
	"$@" "$export" "$source" -o "$name-with-exports"
	strip -o "$name-exported" "$name-with-exports"
	strip -o "$name-stripped" "$name"
}

# watch INTERVAL COMMAND...
watch() {
	local interval=$1 around=()
	shift
	# shellcheck disable=SC2016 # the inner shell expands it
	((runs++ % 2)) || around=(unshare -rm sh -c 'mount -t tmpfs none /usr/lib/debug && exec "$@"' -)
	rm -rf "$scratch/run"
	"${around[@]}" build/heapcensus run -i "$interval" --max-pause 10 -o "$scratch/run" -- "$@" \
		</dev/null >/dev/null 2>"$scratch/stderr" || die "$* failed: $(tail -n 3 "$scratch/stderr")"
}

# Whether a path starts at that variable: by its name, or by an offset that lies in it.
starts_at() {
	local path=$1 program=$2 variable=$3 start size
	[[ ! $path =~ ^([a-z]+::)?$variable([^a-zA-Z0-9_]|$) ]] || return 0
	[[ $program = *-stripped && $path =~ ^${program##*/}\+(0x[0-9a-f]+) ]] || return 1
	read -r start size _ < <(nm -SC "${program%-stripped}" | grep -E " $variable(\[.*)?\$")
	((BASH_REMATCH[1] >= 0x$start && BASH_REMATCH[1] < 0x$start + 0x$size))
}

# score NAME PROGRAM VARIABLE [PART-OF-THE-PATH]: judges the first suspect of the last run.
score() {
	local path doubtful outcome=missed
	path=$(jq -r '.suspects[0].holder // ""' "$scratch/run/run.json")
	doubtful=$(jq -r '.suspects[0].doubtful' "$scratch/run/run.json")
	planted=$((planted + 1))
	if starts_at "$path" "$2" "$3" && [[ $path = *"${4:-}"* ]]; then
		right=$((right + 1)) outcome=right
		[ "$doubtful" = true ] || plain=$((plain + 1))
	elif [ "$doubtful" = false ]; then
		misleading=$((misleading + 1)) outcome=WRONG
	fi
	printf '%-6s %-34s %s\n' "$outcome" "$1" "$path"
}

# plant PROGRAM KIND:VARIABLE...
plant() {
	local name=$1 build leak
	shift
	for leak; do
		for build in "" -exported -stripped; do
			watch off "$into/$name$build" "${leak%:*}"
			score "$name$build ${leak%:*}" "$into/$name$build" "${leak#*:}"
		done
	done
}

expect_no_suspect() {
	watch off "$@"
	sound=$((sound + 1))
	if jq -e '.suspects == [] and (.verdict | contains("No suspects"))' "$scratch/run/run.json" >/dev/null; then
		cleared=$((cleared + 1))
	else
		echo "no all-clear for $*: $(jq -r .verdict "$scratch/run/run.json")"
	fi
}

mkdir -p $into
build_three service service.c -rdynamic gcc -O2
build_three store store.cc -rdynamic g++ -O2
build_three ledger ledger.rs -Zexport-executable-symbols env RUSTC_BOOTSTRAP=1 rustc --edition 2021 -O
[ $into/tally -nt $from/Tally.hs ] || ghc -v0 -O -outputdir $into/ghc $from/Tally.hs -o $into/tally

plant service list:audit_log linked_both_ways:open_items table:cache nested:server vector:history \
	array:by_descriptor tree:index_root beside_noise:server lost:lost
plant store map:by_number hash:by_name vector:archive deque:messages
plant ledger vec:JOURNAL btree:BY_ID hash:BY_NAME
for leak in attribute:app:handled dict:responses: deque:events:; do
	IFS=: read -r kind variable field <<<"$leak"
	watch off /usr/bin/python3 $from/app.py "$kind"
	score "app.py $kind" python3 "__main__.$variable" "$field"
done
for leak in map:seen list:journal; do
	watch 0.2 $into/tally "${leak%:*}"
	score "tally ${leak%:*}" tally "CAF Main.${leak#*:}"
done

for kind in none noise sawtooth burst warming; do expect_no_suspect $into/service "$kind"; done
expect_no_suspect $into/service-stripped none
expect_no_suspect $into/service-stripped sawtooth
expect_no_suspect $into/store-stripped none
expect_no_suspect $into/ledger none
expect_no_suspect /usr/bin/python3 $from/app.py none

judge "planted leaks" $planted "" "x >= 30" "at least 30"
judge "the first suspect has the true holder" "$(calculate "100 * $right / $planted")" % "x >= 90" "90%"
judge "of those, given without doubt" "$(calculate "100 * $plain / $right")" % "x >= 80" "80%"
judge "wrong holders given without doubt" $misleading "" "x == 0" "none"
judge "programs that do not leak and get an all-clear" $cleared "" "x == $sound" "all $sound"
finish
