#!/usr/bin/env bash
# Starts examples/shop.c, which leaks, and watches it for 15 s. Arguments go to `attach`.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

# Runs a step with its output in a file, which is shown only if the step fails.
quietly() {
	echo "$1"
	shift
	mkdir -p build
	("$@") >build/demo.log 2>&1 &
	wait $! || {
		cat build/demo.log >&2
		die "the build failed; its output is above, and in build/demo.log"
	}
}

need_packages_for build
quietly "Configuring..." configure_in build
quietly "Building; the first time takes a minute or two..." make_in build
rm -rf build/demo

exec {shop_output}< <(exec build/examples/shop)
shop=$!
trap 'kill "$shop" 2>/dev/null || true' EXIT
read -r -u "$shop_output" _ || die "examples/shop did not start"

attach=(build/heapcensus attach "$shop" --interval 1 --duration 15 --output build/demo "$@")
echo "examples/shop.c is running as pid $shop, and it leaks."
echo "\$ ${attach[*]}"
"${attach[@]}"

cat <<TEXT

The chart:  $PWD/build/demo/index.html
The CSV:    $PWD/build/demo/census.csv, and over time history.csv
Try next:   build/heapcensus diff build/demo@first build/demo@last
            build/heapcensus attach PID    for a process of your own
TEXT
