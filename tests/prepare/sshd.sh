#!/usr/bin/env bash
# Unpacks OpenSSH's server, as build/unpacked/usr/sbin/sshd, for the tests of --via.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages openssh-client:ssh iproute2:ip libwrap0
unpack_packages openssh-server
