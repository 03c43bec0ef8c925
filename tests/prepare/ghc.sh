#!/usr/bin/env bash
# Builds the Haskell test program in each way that it can be linked, into build/haskell/.
# With arguments, uses that compiler and that folder.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

ghc=${1:-ghc}
into=${2:-build/haskell}
source=tests/targets/haskell/Zoo.hs

[ $# -gt 0 ] || need_packages ghc pandoc
[ ! "$into/zoo-dynamic" -nt "$source" ] || exit 0

link() {
	local name=$1
	shift
	"$ghc" -v0 -O -rtsopts -with-rtsopts=-T -outputdir "$into/objects" "$@" "$source" -o "$into/$name"
	strip "$into/$name"
}

mkdir -p "$into/objects"
link zoo -dynamic-too
link zoo-threaded -threaded
link zoo-dynamic -threaded -dynamic -osuf dyn_o -hisuf dyn_hi
