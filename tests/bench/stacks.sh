#!/usr/bin/env bash
# Takes CENSUSES censuses through each stub of targets that use the memory all around their stack
# pointers. No byte of it may change, and the last census must fork as the first did.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages_for check
make_in build tests/targets/stacks tests/system/stub_stacks_test >/dev/null
HEAPCENSUS_TEST_CENSUSES=${CENSUSES:-1000} build/tests/system/stub_stacks_test
