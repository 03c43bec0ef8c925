#!/usr/bin/env bash
# CENSUSES censuses of Redis through each stub, while redis-benchmark runs.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages_for check
tests/prepare/redis.sh
make_in build tests/bench/redis_soak >/dev/null
CENSUSES=${CENSUSES:-1000} build/tests/bench/redis_soak
