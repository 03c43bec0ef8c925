#!/usr/bin/env bash
# A daemon that is short of memory: under --memory, in a cgroup of its own, and in its target's.
# The caps scale with NODES. At its default they are 512 MiB and 1 GiB, for 50 million objects.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

make_in build tests/targets/shuffled_tree >/dev/null
tree=build/tests/targets/shuffled_tree
spill=$PWD/build/tests/spill
mkdir -p "$spill"
limit=$((NODES * (1 << 30) / 10000000))
cgroup=
trap 'stop_target; rm -rf "$scratch"; [ -z "$cgroup" ] || rmdir "$cgroup"' EXIT

make_cgroup() {
	local own file=memory.limit_in_bytes folder
	own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
	folder=/sys/fs/cgroup/memory$own/heapcensus-bench-$$
	if [ -z "$own" ]; then
		folder=/sys/fs/cgroup$(dirname "$(sed -n 's/^0:://p' /proc/self/cgroup)")/heapcensus-bench-$$
		file=memory.max
	fi
	mkdir "$folder" 2>/dev/null && cgroup=$folder && echo "$limit" >"$cgroup/$file"
}

# shellcheck disable=SC2317 # time_ms calls it
within() {
	(echo "$BASHPID" >"$cgroup/cgroup.procs" && exec "$@")
}

start_within() {
	# shellcheck disable=SC2016 # the inner shell expands them
	start_target sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" "$@"
}

times_at_limit() {
	cat "$cgroup/memory.failcnt" 2>/dev/null || sed -n 's/^max //p' "$cgroup/memory.events"
}

census=(build/heapcensus census --spill-dir "$spill" --format csv)

start_target "$tree" $((5 * NODES)) padded
uncapped=$(time_ms "${census[@]}" "$target_pid" --max-pause 5)
cp "$scratch/stdout" "$scratch/expected"
show "a census of $((5 * NODES)) objects in $(awk '/^VmRSS/ { print int($2 / 1024) }' "/proc/$target_pid/status") MiB" "$uncapped" ms
capped=$(time_ms "${census[@]}" "$target_pid" --max-pause 5 --memory $((limit / 2)))
cmp -s "$scratch/stdout" "$scratch/expected" || die "the capped census differs"
judge "  with --memory $((limit >> 21))M ($capped ms)" "$(calculate "$capped / $uncapped")" x "x <= 4" "at most 4 x"

if ! make_cgroup; then
	echo "skipped: the rest needs the right to make memory cgroups"
	finish
fi
capped=$(time_ms within "${census[@]}" "$target_pid" --max-pause 5 --memory $((limit / 2)))
cmp -s "$scratch/stdout" "$scratch/expected" || die "the census in a cgroup differs"
show "  and in a cgroup of $((limit >> 20)) MiB ($capped ms)" "$(calculate "$capped / $uncapped")" x

start_within "$tree" $((limit * 8 / 10 / 86)) padded
before=$(times_at_limit)
for command in census "why node"; do
	read -r name key <<<"$command"
	ask_target watch >/dev/null
	ms=$(time_ms within build/heapcensus "$name" "$target_pid" ${key:+"$key"} --spill-dir "$spill")
	show "$name in the target's cgroup, which it fills to 80%" "$ms" ms
	judge "  the target's longest stall" "$(ask_target stall)" ms "x <= 250" "within --max-pause"
done
show "  times that the cgroup was at its limit" $(($(times_at_limit) - before)) ""
finish
