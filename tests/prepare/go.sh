#!/usr/bin/env bash
# Builds the Go test programs, with DWARF and stripped, into build/go/. With arguments, uses that
# `go` command and that folder.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

go=${1:-go}
into=${2:-build/go}
sources=tests/targets/go

[ $# -gt 0 ] || need_packages golang-go:go
[ ! -e "$into/done" ] || [ -n "$(find "$sources" "$0" -newer "$into/done")" ] || exit 0

export GOCACHE=${GOCACHE:-$PWD/build/go-cache} GOTOOLCHAIN=local GOFLAGS='' CC=gcc
# compile NAME PROGRAM FLAG...
compile() {
	local files=("$sources/$2.go" "$sources/serve.go")
	[ "$2" != zoo ] || [ ! -d "$("$go" env GOROOT)/src/weak" ] || files+=("$sources/cleanups.go")
	"$go" build -o "$into/$1" "${@:3}" "${files[@]}"
}

mkdir -p "$into"
for program in zoo leak busy; do
	compile "$program" "$program"
	compile "$program-stripped" "$program" -ldflags='-s -w'
done
CGO_ENABLED=1 compile mixed mixed
touch "$into/done"
