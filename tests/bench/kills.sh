#!/usr/bin/env bash
# Kills the daemon, the outside stub and the inside stub's helper at random moments of captures of a
# busy target that checks itself: KILLS times each, from a new seed unless SEED gives one.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages_for check
make_in build tests/targets/witness tests/system/stub_death_test >/dev/null
export HEAPCENSUS_TEST_KILLS=${KILLS:-1000} HEAPCENSUS_TEST_SEED=${SEED:-$RANDOM}
echo "seed $HEAPCENSUS_TEST_SEED"
build/tests/system/stub_death_test '*_is_killed_*'
