#!/usr/bin/env bash
# Runs the tests of the malloc readers on the glibc, jemalloc and tcmalloc of Debian's other suites.
# SUITES chooses among them.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

tests/prepare/allocators.sh
make_in build tests/system/allocators_test tests/system/known_heap_test

unpack_suite() {
	local others=(libtcmalloc-minimal4t64) link
	# Our own compiler's static library needs a later glibc than bullseye's.
	[ "$SUITE" != bullseye ] || others=(libtcmalloc-minimal4 libgcc-10-dev)
	unpack_packages libc6 libc6-dev linux-libc-dev libgcc-s1 libstdc++6 libjemalloc2 "${others[@]}"
	[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
	[ -e "$root/lib64" ] || ln -s usr/lib64 "$root/lib64"
	find "$root" -lname '/*' -not -lname "$root/*" | while read -r link; do
		ln -sfn "$root$(readlink "$link")" "$link"
	done
}

# A build folder like ours, whose targets load that suite's libraries, preloaded ones too.
build_targets() {
	local libraries=$root/lib/x86_64-linux-gnu:$root/usr/lib/x86_64-linux-gnu target
	local compile=(cc -O2 -g -D_GNU_SOURCE -I. -pthread -w --sysroot="$root"
		-B"$root/usr/lib/x86_64-linux-gnu" -L"$root/usr/lib/gcc/x86_64-linux-gnu/10")
	grep -q mallinfo2 "$root/usr/include/malloc.h" || compile+=(-Dmallinfo2=mallinfo)
	mkdir -p "$folder/tests/targets" "$folder/linked"
	ln -sf "$PWD"/build/{heapcensus,heapcensus-stub,.libs} "$folder"
	for target in known_heap ledger; do
		"${compile[@]}" -o "$folder/tests/targets/$target" "tests/targets/$target.c" \
			-Wl,--disable-new-dtags,-rpath,"$libraries" \
			-Wl,--dynamic-linker,"$root/lib64/ld-linux-x86-64.so.2"
	done
	"${compile[@]}" -static -s -o "$folder/linked/ledger-glibc" tests/targets/ledger.c
	ln -sf "$PWD"/build/linked/ledger-{jemalloc,tcmalloc} "$folder/linked"
}

# run_tests PROGRAM PATTERN
run_tests() {
	if HEAPCENSUS_BUILD=$folder "build/tests/system/$1_test" "$2" >"$folder/log" 2>&1; then
		echo "$SUITE: $1 $2: $(grep -c '^\[       OK \]' "$folder/log") passed"
	else
		grep -vE '^\[ (RUN     |      OK) \]' "$folder/log"
		failed+=("$SUITE:$2")
	fi
}

failed=()
for SUITE in ${SUITES:-bullseye trixie sid}; do
	root=$PWD/build/unpacked-$SUITE folder=$PWD/build/matrix/$SUITE
	unpack_suite
	build_targets
	"$root/lib64/ld-linux-x86-64.so.2" --library-path "$root/lib/x86_64-linux-gnu" \
		"$root/lib/x86_64-linux-gnu/libc.so.6" | sed -n 1p
	for allocator in glibc jemalloc tcmalloc; do
		run_tests allocators "${allocator}_*"
	done
	# The preloaded stub needs at least the glibc that it was built on.
	run_tests known_heap "$([ "$SUITE" = bullseye ] && echo '*_from_outside*' || echo '*')"
done
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"
