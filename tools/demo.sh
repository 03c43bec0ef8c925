#!/usr/bin/env bash
# Starts examples/shop.c, which leaks, and watches it for 15 s. Arguments go to `attach`.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

build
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
