#!/usr/bin/env bash
# Samples programs whose threads only allocate and free, on each allocator, with the default ceiling
# on the pause. At least 95% of the samples must be ok, none may say "damaged", and none that is ok
# may have a lost object.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages_for check
make_in build tests/targets/swapper >/dev/null
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
samples=${SAMPLES:-200} status=0

# measure LIBRARY THREADS
measure() {
	local run=$work/${1:-glibc}-$2
	# In a session of its own, as a service is, so that its threads do not starve the daemon.
	coproc TARGET { LD_PRELOAD=$1 exec setsid build/tests/targets/swapper "$2" "${LARGEST:-500}"; }
	local pid=$TARGET_PID
	read -r -u "${TARGET[0]}" _
	build/heapcensus attach "$pid" -n "$samples" -i 10ms --http off -o "$run" >/dev/null 2>&1 || true
	kill "$pid"
	wait "$pid" || true
	python3 - "$run/samples.csv" "${1:-glibc}, $2 threads" "$samples" <<'PYTHON'
import csv, statistics, sys

rows = list(csv.DictReader(open(sys.argv[1])))
ok = [row for row in rows if row["status"] == "ok"]
damaged = sum("damaged" in row["reason"] for row in rows)
lost = sum(row["unreachable"] != "0" for row in ok)
pause = statistics.median([float(row["pause_ms"]) for row in ok] or [0])
print(f"{sys.argv[2]}: {len(ok)} of {len(rows)} ok, {damaged} damaged, {lost} with lost objects; "
      f"median pause {pause:.1f} ms")
sys.exit(len(ok) < 0.95 * int(sys.argv[3]) or damaged > 0 or lost > 0)
PYTHON
}

for library in ${LIBRARIES:-glibc libjemalloc.so.2 libtcmalloc_minimal.so.4}; do
	for threads in ${THREADS:-16 200}; do
		measure "${library#glibc}" "$threads" || status=1
	done
done
exit $status
