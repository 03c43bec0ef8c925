#!/usr/bin/env bash
# The Haskell tests with each GHC that the reader knows, at full length, and the walk-through of
# docs/haskell.md. VERSIONS chooses among them.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

declare -A suites=([9.6]=trixie [9.10]=sid)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build_programs() {
	local version=$1 suite=${suites[$1]}
	SUITE=$suite unpack_packages ghc libc6 libc6-dev libffi8 libffi-dev libgmp10 libgmp-dev \
		libnuma1 libnuma-dev libtinfo6
	export GHC_ROOT=build/unpacked-$suite
	[[ $(tools/other_ghc.sh --numeric-version) == "$version".* ]] ||
		die "Debian's $suite no longer has GHC $version; name a suite that has in $0"
	tests/prepare/ghc.sh tools/other_ghc.sh "build/haskell-$version"
}

# record COUNT PROGRAM: its input ends, and so does it, once that many samples are taken.
record() {
	local waited
	rm -rf "$work/run"
	for ((waited = 0; waited < 600; waited++)); do
		! grep -qs "^$1," "$work/run/samples.csv" || break
		sleep 0.2
	done | build/heapcensus run -i 0.25 -n "$1" --by source -o "$work/run" -- "$2" >"$work/log" 2>&1 ||
		die "the run failed: $(tail -n 3 "$work/log")"
}

# The chart's suspect is a thunk, the census by source gives its line, and the mend works.
walk_through() {
	local place='THUNK_1_1 in Main.record :: Int at [^,]*Leak.hs:12:48-69'
	record 24 "build/haskell-$1/leak"
	grep -q '^ *THUNK_1_1: +.* an hour' "$work/log" || die "no thunk is the suspect"
	grep -q 'main:Main:Stats.1 → THUNK_1_1.1 (repeated)' "$work/log" || die "the thunks' holder is not shown"
	grep -q "$place" "$work/run/history-source.csv" || die "the thunk's line is not in the history"
	grep -q "$place" "$work/run/index.html" || die "the thunk's line is not in the chart"

	sed 's/traffic :: Int/traffic :: !Int/' tests/targets/haskell/Leak.hs >"$work/Mended$1.hs"
	tools/other_ghc.sh -v0 -O -finfo-table-map "$work/Mended$1.hs" -o "$work/mended"
	record 6 "$work/mended"
	grep -q main:Main:Stats "$work/run/history-source.csv" || die "the mended program was not counted"
	! grep -q 'in Main.record' "$work/run/history-source.csv" || die "the mended program still leaks"
	echo "the walk-through finds the leak's line: ok"
}

make_in build tests/system/haskell_test tests/system/haskell_moment_test \
	tests/system/haskell_source_test
export HEAPCENSUS_BUILD=$PWD/build HEAPCENSUS_SOURCE=$PWD HEAPCENSUS_CENSUSES=${CENSUSES:-500} CI=true
for version in ${VERSIONS:-9.0 9.6 9.10}; do
	echo "== GHC $version"
	if [ "$version" = 9.0 ]; then
		tests/prepare/ghc.sh
		export HEAPCENSUS_HASKELL=haskell
	else
		build_programs "$version"
		walk_through "$version"
		export HEAPCENSUS_HASKELL=haskell-$version
	fi
	build/tests/system/haskell_test
	build/tests/system/haskell_moment_test
	build/tests/system/haskell_source_test
done
