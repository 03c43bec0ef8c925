#!/usr/bin/env bash
# Runs the GHC of a later Debian suite, which is unpacked under GHC_ROOT. It and the programs that it
# links use that suite's C library.
set -euo pipefail

root=$(realpath "$GHC_ROOT")
libraries=$root/usr/lib/x86_64-linux-gnu
loader=$libraries/ld-linux-x86-64.so.2
top=$root/usr/lib/ghc/lib

# What the packages expect of the system that they are installed on.
ln -sfn usr/lib "$root/lib"
ln -sfn usr/lib64 "$root/lib64"
ln -sfn ../../../../var/lib/ghc/package.conf.d "$top/package.conf.d"

run() {
	local program=$1
	shift
	"$loader" --library-path "$libraries:$(echo "$top"/x86_64-linux-ghc-*)" \
		"$root/usr/lib/ghc/bin/$program" "$@"
}

if [ ! -e "$top/package.conf.d/package.cache" ]; then
	sed -i "s|\([: ]\)/usr/|\1$root/usr/|g" "$top"/package.conf.d/*.conf
	run ghc-pkg --global-package-db "$top/package.conf.d" recache
fi
run ghc -B"$top" -optl--sysroot="$root" -optl-B"$libraries" -optl-L"$libraries" \
	-optl-Wl,--dynamic-linker="$loader",-rpath="$libraries",--disable-new-dtags "$@"
