#!/usr/bin/env bash
# Opens a run's index.html in Debian's Firefox.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages firefox-esr:firefox-esr
make_in build tests/targets/leaks
node tests/browser/firefox.mjs
