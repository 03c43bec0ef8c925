#!/usr/bin/env bash
# The Go tests with each of conda-forge's versions, and a census of Debian's Prometheus against its
# own metrics. VERSIONS chooses among the versions; empty, it leaves only Prometheus.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

SERIES=100000
work=$(mktemp -d)
started=()
trap '[ ${#started[@]} = 0 ] || kill "${started[@]}"; wait; rm -rf "$work"' EXIT

go_of() {
	local folder=$PWD/build/conda/go-$1
	if [ ! -x "$folder/go/bin/go" ]; then
		command -v micromamba >/dev/null || die "other Go versions need micromamba, from conda-forge"
		micromamba create -q -y -p "$folder" -c conda-forge "go-nocgo=$1" >&2
	fi
	echo "$folder/go/bin/go"
}

# await FILE PATTERN: prints the pattern's group, once a line of the file matches.
await() {
	local waited found
	for ((waited = 0; waited < 600; waited++)); do
		found=$(sed -nE "s/.*$2.*/\1/p" "$1" | head -n 1)
		[ -z "$found" ] || break
		sleep 0.2
	done
	echo "${found:?$1 never said $2}"
}

start_prometheus() {
	mkdir "$work/site"
	seq "$SERIES" | awk '{ printf "load{shard=\"%d\",item=\"item-%d\"} %d\n", $1 % 100, $1, $1 }' \
		>"$work/site/metrics"
	python3 -u -m http.server 0 --bind 127.0.0.1 --directory "$work/site" >"$work/site.log" 2>&1 &
	started+=($!)
	cat >"$work/prometheus.yml" <<-END
		scrape_configs:
		  - job_name: load
		    scrape_interval: 10s
		    scrape_timeout: 10s
		    static_configs:
		      - targets: ['127.0.0.1:$(await "$work/site.log" 'port ([0-9]+)')']
	END
	build/unpacked/usr/bin/prometheus --config.file="$work/prometheus.yml" \
		--storage.tsdb.path="$work/data" --web.listen-address=127.0.0.1:0 2>"$work/log" &
	started+=($!)
}

series_at() {
	python3 -c 'import sys, urllib.request as web
print(web.build_opener(web.ProxyHandler({})).open(sys.argv[1]).read().decode())' "http://$1/metrics" |
		awk '$1 == "prometheus_tsdb_head_series" { print $2 }'
}

check_prometheus() {
	local address series waited
	unpack_packages prometheus
	start_prometheus
	address=$(await "$work/log" 'Listening on" address=([0-9.:]+)')
	# A scrape's own five series come last.
	for ((waited = 0; waited < 120; waited++)); do
		series=$(series_at "$address")
		[ "${series:-0}" -lt $((SERIES + 5)) ] || break
		sleep 1
	done
	build/heapcensus attach "${started[1]}" -n 1 --max-pause 10 --by evidence --http off \
		-o "$work/run" >/dev/null
	python3 - "$work/run" "$series" "/proc/${started[1]}/status" <<-'END'
		import csv, re, sys
		folder, series, status = sys.argv[1:]
		def rows(name): return list(csv.DictReader(open(f"{folder}/{name}.csv")))
		def cell(name, key, column): return next(int(r[column]) for r in rows(name) if r["key"] == key)
		sample = rows("samples")[0]
		anonymous = int(re.search(r"RssAnon:\s*(\d+)", open(status).read())[1]) * 1024
		explained = 1 - int(sample["unexplained"]) / anonymous
		typed = cell("census-evidence", "runtime", "total") / int(sample["allocated"])
		counted = cell("census", "tsdb.memSeries", "count")
		print(f"Prometheus: {explained:.2%} of its anonymous memory is explained, "
		      f"{typed:.2%} of its bytes have a type, and {counted} series are counted of {series}")
		sys.exit(not (sample["status"] == "ok" and explained >= 0.95 and typed >= 0.8 and counted == int(series)))
	END
}

need_packages_for check
make_in build tests/system/go_test tests/system/stub_death_test
for version in ${VERSIONS-1.20 1.21 1.22 1.23 1.24 1.25 1.26}; do
	go=$(go_of "$version")
	"$go" version
	tests/prepare/go.sh "$go" "build/go-$version"
	HEAPCENSUS_GO=go-$version build/tests/system/go_test
	HEAPCENSUS_GO=go-$version build/tests/system/stub_death_test '*_go_program_*'
done
check_prometheus
