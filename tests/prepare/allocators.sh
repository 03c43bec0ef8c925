#!/usr/bin/env bash
# Links the ledger program statically with each allocator, and strips it: build/linked/ledger-NAME.
# Beside them go mimalloc 3, from Debian 13's source, libraries with a private allocator,
# and what the tests need on musl.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh
# shellcheck source=tools/allocators.sh
. tools/allocators.sh

need_packages libjemalloc-dev libgoogle-perftools-dev musl-tools dpkg-dev:dpkg-source

# link NAME COMPILER [OPTION...]
link() {
	local program=build/linked/ledger-$1 compiler=$2
	shift 2
	[ "$program" -nt tests/targets/ledger.c ] ||
		"$compiler" -D_GNU_SOURCE -O2 -pthread -s -o "$program" tests/targets/ledger.c "$@"
}

# link_pool NAME [OPTION...]
link_pool() {
	local library=build/linked/pool-$1.so
	shift
	[ "$library" -nt tests/targets/private_pool.c ] ||
		cc -O2 -pthread -s -shared -fPIC -o "$library" tests/targets/private_pool.c "$@" \
			-Wl,--version-script=<(echo '{ global: pool_allocate; local: *; };')
}

mkdir -p build/linked
[ -e build/linked/libmimalloc.so ] || SUITE=trixie build_mimalloc build/linked
link glibc cc -static
link jemalloc cc -l:libjemalloc_pic.a -lm
link tcmalloc cc -l:libtcmalloc_minimal.a -lstdc++ -lm
build_on_musl build/linked musl-gcc
link mimalloc cc build/linked/mimalloc.o
link_pool jemalloc -l:libjemalloc_pic.a -lm
link_pool mimalloc build/linked/mimalloc.o
