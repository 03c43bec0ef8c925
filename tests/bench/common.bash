# shellcheck shell=bash
# What the benchmarks share. Each figure is a median, and is judged by a baseline of the same run.
# shellcheck source=tools/common.sh
. tools/common.sh

ROUNDS=${ROUNDS:-5}
NODES=${NODES:-10000000}
scratch=$(mktemp -d)
target_pid=0
missed=0
export XDG_CACHE_HOME=$scratch/cache
trap 'stop_target; rm -rf "$scratch"' EXIT

# Starts a program that says "ready", answers lines, and ends with its input.
start_target() {
	local line
	stop_target
	rm -f "$scratch/in" "$scratch/out"
	mkfifo "$scratch/in" "$scratch/out"
	"$@" <"$scratch/in" >"$scratch/out" &
	target_pid=$!
	exec {to_target}>"$scratch/in" {from_target}<"$scratch/out"
	read -r line <&"$from_target" || true
	[ "$line" = ready ] || die "$1 did not start"
}

stop_target() {
	[ "$target_pid" -gt 0 ] || return 0
	exec {to_target}>&- {from_target}<&-
	wait "$target_pid" || true
	target_pid=0
}

ask_target() {
	local answer
	echo "$1" >&"$to_target"
	read -r answer <&"$from_target"
	[ "${answer:0:1}" != - ] || die "the target could not do: $1"
	echo "$answer"
}

calculate() {
	awk "BEGIN { printf \"%.2f\\n\", $1 }"
}

median() {
	sort -g | awk '{ at[NR] = $1 } END { if (!NR) exit 1; print (at[int((NR + 1) / 2)] + at[int(NR / 2) + 1]) / 2 }'
}

# The median of what a command prints in each round.
median_of() {
	local round
	for ((round = 0; round < ROUNDS; round++)); do "$@" || exit 1; done | median
}

# How many ms a command takes.
time_ms() {
	local start=${EPOCHREALTIME/[.,]/} end
	"$@" >"$scratch/stdout" 2>"$scratch/stderr" || die "$* failed: $(tail -n 3 "$scratch/stderr")"
	end=${EPOCHREALTIME/[.,]/}
	calculate "($end - $start) / 1000"
}

# csv_column FILE NAME, for files whose cells hold no commas.
csv_column() {
	awk -F, -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next } { print $at }' "$1"
}

# Takes that many samples of the target, back to back, into $scratch/run.
sample_target() {
	local count=$1
	shift
	rm -rf "$scratch/run"
	"$@" build/heapcensus attach "$target_pid" -n "$count" -i 1ms --max-pause 5 --http off -o "$scratch/run"
}

# The ms from one sample's start to the next one's, files and all, but for the first.
later_sample_ms() {
	time_ms sample_target $((ROUNDS + 2)) >/dev/null
	csv_column "$scratch/run/samples.csv" seconds |
		awk 'NR > 2 { print ($1 - before) * 1000 } { before = $1 }' | median
}

# touched_sample_ms TARGET [OPTION...]: the census_ms of later samples of shuffled_tree, with one page
# in a hundred changed after each. The interval leaves time for that, and for the paths.
touched_sample_ms() {
	local line
	rm -rf "$scratch/run"
	while read -r line; do
		[[ $line != *"sample "[0-9]* ]] || ask_target touch >/dev/null
	done < <(build/heapcensus attach "$@" -n $((ROUNDS + 1)) -i $((NODES / 5000 + 100))ms --max-pause 5 \
		--http off -o "$scratch/run" 2>&1 >/dev/null)
	csv_column "$scratch/run/samples.csv" census_ms | tail -n +2 | median
}

# LeakSanitizer's check of the reference heap, the faster of two.
leak_check_ms() {
	gcc -O2 -g -D_GNU_SOURCE -pthread -fsanitize=leak tests/targets/shuffled_tree.c -o "$scratch/checked"
	start_target "$scratch/checked" "$NODES"
	{ ask_target leaks && ask_target leaks; } | sort -g | head -n 1
	stop_target
}

# A command that fails inside an argument ends only its own shell, and leaves the figure empty.
show() {
	[ -n "$2" ] || die "nothing was measured for: $1"
	printf '%-58s %10.1f %s\n' "$1" "$2" "$3"
}

# judge WHAT FIGURE UNIT CONDITION GOAL: the condition is awk's, with x for the figure.
judge() {
	local verdict=reached
	[ -n "$2" ] || die "nothing was measured for: $1"
	if ! awk -v x="$2" "BEGIN { exit !($4) }"; then
		verdict=MISSED
		missed=1
	fi
	printf '%-58s %10.2f %-3s %s: %s\n' "$1" "$2" "$3" "$verdict" "$5"
}

finish() {
	exit "$missed"
}
