#!/usr/bin/env bash
# The pause and the census of 18 million Haskell closures, beside the runtime's own collection and
# heap profile.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages ghc
keys=${KEYS:-2250000}
ghc -v0 -O -rtsopts -outputdir "$scratch" tests/targets/haskell/Ledger.hs -o "$scratch/ledger"

# shellcheck disable=SC2317 # median_of calls it
stall_during() {
	ask_target stall >/dev/null
	time_ms "$@" >/dev/null
	ask_target stall
}

# A sample is due after each second of the program's own work.
start_target env -C "$scratch" ./ledger "$keys" +RTS -hT -i1
ask_target work >/dev/null
profile=$(median_of stall_during sleep 1.1)
stop_target

start_target "$scratch/ledger" "$keys"
major=$(median_of ask_target collect)
fork=$(median_of ask_target fork)
after_fork=$(ask_target collect)
ask_target work >/dev/null
pause=$(median_of stall_during build/heapcensus census "$target_pid" --jobs 1 --max-pause 5)
later=$(later_sample_ms)
grep -q "^main:Main:Note,$((32 * keys)),$keys," "$scratch/run/census.csv" || die "the census is wrong"

show "closures" "$(csv_column "$scratch/run/samples.csv" objects | median)" ""
show "the program's own major collection" "$major" ms
show "a bare fork" "$fork" ms
show "its first major collection after that" "$after_fork" ms
judge "the pause" "$pause" ms "x <= 1.25 * $major + $fork" "at most 1.25 x the collection + the fork"
show "one sample of +RTS -hT, with its collection" "$profile" ms
judge "both censuses, with the collection" "$later" ms "x <= 5 * $profile" "at most 5 x that"
finish
