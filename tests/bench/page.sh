#!/usr/bin/env bash
# The page of a long run, beside that of a short one: its size, its speed, and the cost of writing it.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages chromium:chromium
make_in build tests/bench/long_run
build/tests/bench/long_run "$scratch/short" 50 >/dev/null
build/tests/bench/long_run "$scratch/long" 10000 >"$scratch/costs"

for run in short long; do
	ROUNDS=$ROUNDS node tests/browser/timing.mjs "$scratch/$run/index.html" >"$scratch/$run.ms"
done
ROUNDS=$ROUNDS node tests/browser/timing.mjs wide >"$scratch/wide.ms"

timing() {
	awk -v name="$2" '$1 == name { print $2 }' "$scratch/$1.ms" | median
}

# Each range spans a doubling of the run, and so one whole cycle of thinning.
cost_between() {
	awk -v first="$1" -v last="$2" '$1 > first && $1 <= last { print $2 }' "$scratch/costs" | median
}

show "50 samples: opening" "$(timing short open)" ms
show "50 samples: zooming" "$(timing short zoom)" ms
judge "10,000 samples: opening" "$(timing long open)" ms 'x < 1000' "under 1 s"
judge "10,000 samples: zooming" "$(timing long zoom)" ms 'x < 100' "under 100 ms"
judge "10,000 samples: index.html" "$(calculate "$(stat -c %s "$scratch/long/index.html") / 1e6")" \
	MB 'x < 10' "under 10 MB"
early=$(cost_between 600 1200) late=$(cost_between 5000 10000)
show "writing a sample and the page, samples 600 to 1,200" "$early" ms
show "writing a sample and the page, samples 5,000 to 10,000" "$late" ms
judge "the later over the earlier" "$(calculate "$late / $early")" x 'x <= 1.25' "level, within noise"
for action in open sort search; do
	show "100,000 keys: $action" "$(timing wide "$action")" ms
done
finish
