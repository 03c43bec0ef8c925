#!/bin/bash
# What a span costs the thread that records it, beside a timer written by hand.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

make_in build tests/bench/spans >/dev/null
for threads in 1 "$(nproc)"; do
	figures=$(HEAPCENSUS_TRACE=$scratch build/tests/bench/spans "$threads")
	read -r off on by_hand <<<"$figures"
	judge "spans, $threads at once: off" "$off" ns "x <= 2" "at most 2"
	show "spans, $threads at once: on" "$on" ns
	show "spans, $threads at once: two calls of clock_gettime" "$by_hand" ns
	judge "spans, $threads at once: on, to those" "$(calculate "$on / $by_hand")" x "x <= 1.25" "at most 1.25"
done
finish
