#!/usr/bin/env bash
# Unpacks the programs that judge our metrics and exports, and links them into build/viewers/.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages ghc:hp2ps
[ ! -x build/viewers/pprof ] || exit 0

# This pprof is the program that "go tool pprof" runs.
go=$(private_apt build/downloads -s -o APT::Install-Recommends=0 -o Dir::State::status=/dev/null \
	install golang-go | sed -n 's/^Inst \(golang-[0-9.]*-go\) .*/\1/p')
unpack_packages prometheus "$go"
mkdir -p build/viewers
ln -sfr build/unpacked/usr/bin/promtool build/unpacked/usr/lib/go-*/pkg/tool/*/pprof build/viewers/
