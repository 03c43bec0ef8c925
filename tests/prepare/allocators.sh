#!/usr/bin/env bash
# Links the ledger program statically with each allocator, and strips it: build/linked/ledger-NAME.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages libjemalloc-dev libgoogle-perftools-dev musl-tools

# link NAME COMPILER [OPTION...]
link() {
	local program=build/linked/ledger-$1 compiler=$2
	shift 2
	[ "$program" -nt tests/targets/ledger.c ] ||
		"$compiler" -D_GNU_SOURCE -O2 -pthread -s -o "$program" tests/targets/ledger.c "$@"
}

mkdir -p build/linked
link glibc cc -static
link jemalloc cc -l:libjemalloc_pic.a -lm
link tcmalloc cc -l:libtcmalloc_minimal.a -lstdc++ -lm
link musl musl-gcc -static
