#!/usr/bin/env bash
# The tarball builds, passes its tests, installs, uninstalls and cleans up after itself.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages_for check
# A tarball has none of the programs that tests/prepare/ fetches, so their tests must be let skip.
unset CI
VERBOSE=1 make_in build distcheck

# What only those tests or ./dev read would not have been missed.
if [ -e .git ]; then
	tarball=build/heapcensus-$(build/heapcensus --version | awk '{ print $NF }').tar.gz
	absent=$(git ls-files ':!.gitignore' | grep -vxFf <(tar -tf "$tarball" | cut -d / -f 2-) || true)
	[ -z "$absent" ] || die "the tarball lacks: $absent"
fi
