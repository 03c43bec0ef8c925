#!/usr/bin/env bash
# Builds the Haskell test programs, one of them in each way that it can be linked,
# into build/haskell/. With arguments, uses that compiler and that folder.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

ghc=${1:-ghc}
into=${2:-build/haskell}
sources=tests/targets/haskell

[ $# -gt 0 ] || need_packages ghc pandoc
[ ! -e "$into/service" ] || [ -n "$(find "$sources" -newer "$into/service")" ] || exit 0

link_zoo() {
	local name=$1
	shift
	"$ghc" -v0 -O -rtsopts -with-rtsopts=-T -outputdir "$into/zoo.objects" "$@" "$sources/Zoo.hs" \
		-o "$into/$name"
	strip "$into/$name"
}

mkdir -p "$into"
link_zoo zoo -dynamic-too
link_zoo zoo-threaded -threaded
link_zoo zoo-dynamic -threaded -dynamic -osuf dyn_o -hisuf dyn_hi

# GHC 9.0 has no info-table map.
places=-g
[[ $("$ghc" --numeric-version) == 9.0.* ]] || places=-finfo-table-map
"$ghc" -v0 -O "$places" -outputdir "$into/leak.objects" "$sources/Leak.hs" -o "$into/leak"
"$ghc" -v0 -O "$places" -outputdir "$into/service.objects" "$sources/Service.hs" -o "$into/service"
touch "$into/service"
