#!/usr/bin/env bash
# What --duplicates costs beside a census of the same heap, half of whose objects are strings.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

make_in build tests/targets/copies >/dev/null
ROUNDS=3

# shellcheck disable=SC2031 # start_target sets it, in this shell
census_ms() {
	median_of time_ms build/heapcensus census "$target_pid" --max-pause 5 "$@"
}

strings=$((NODES / 2))
for distinct in 1 1000 $((strings / 2)) "$strings"; do
	start_target build/tests/targets/copies "$NODES" "$distinct"
	census=$(census_ms)
	show "$strings strings, $distinct distinct: a census" "$census" ms
	rows=$(census_ms --duplicates --format csv --top 20)
	expected=$((distinct < strings ? strings / distinct : 0))
	[ "$(csv_column "$scratch/stdout" copies | awk 'NR == 1 { n = $1 } END { print n + 0 }')" = "$expected" ] ||
		die "the first row does not have $expected copies"
	judge "  --duplicates as CSV ($rows ms)" "$(calculate "$rows / $census")" x "x <= 2" "at most 2 x"
	table=$(census_ms --duplicates)
	judge "  with their paths ($table ms)" "$(calculate "$table / $census")" x "x <= 2" "at most 2 x"
done
finish
