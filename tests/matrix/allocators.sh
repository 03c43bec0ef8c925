#!/usr/bin/env bash
# Runs the tests of the malloc readers on other versions: the glibc, jemalloc, tcmalloc, mimalloc and
# musl of Debian's other suites, and from conda-forge the glibc of RHEL 7 and 8 and later mimallocs.
# SUITES, OLD_GLIBCS and MIMALLOCS choose among them. TRADING_SAMPLES is how often each is sampled
# while its threads trade blocks.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh
# shellcheck source=tools/allocators.sh
. tools/allocators.sh

tests/prepare/allocators.sh
make_in build tests/system/allocators_test tests/system/known_heap_test tests/targets/{ledger,known_heap}
export TRADING_SAMPLES=${TRADING_SAMPLES:-100}

# Makes $folder a build folder like ours, in which programs and libraries can then be replaced.
start() {
	label=$1 folder=$PWD/build/matrix/$1
	rm -rf "$folder"
	mkdir -p "$folder/tests/targets" "$folder/linked"
	ln -s "$PWD"/build/{heapcensus,heapcensus-stub,.libs} "$folder"
	cp build/tests/targets/{ledger,known_heap} "$folder/tests/targets"
}

# run_tests PROGRAM PATTERN
run_tests() {
	if HEAPCENSUS_BUILD=$folder "build/tests/system/$1_test" "$2" >"$folder/log" 2>&1; then
		echo "$label: $1 $2: $(grep -c '^\[       OK \]' "$folder/log") passed"
		grep -E 'samples are partial|^skipped' "$folder/log" || true
	else
		grep -vE '^\[ (RUN     |      OK) \]' "$folder/log"
		failed+=("$label:$2")
	fi
}

# from_conda PACKAGE=VERSION: sets $root.
from_conda() {
	root=$PWD/build/conda-${1/=/-}
	[ ! -d "$root" ] || return 0
	command -v micromamba >/dev/null || die "$1 needs micromamba, from conda-forge"
	micromamba create -q -y -p "$root" -c conda-forge "$1" >&2
}

# link_with_glibc LIBRARIES [OPTION...]: targets that load $root's libraries, preloaded ones too.
link_with_glibc() {
	local libraries=$1 target
	shift
	local compile=(cc -O2 -g -D_GNU_SOURCE -I. -pthread -w --sysroot="$root" "$@")
	for target in known_heap ledger; do
		"${compile[@]}" -o "$folder/tests/targets/$target" "tests/targets/$target.c" \
			-Wl,--disable-new-dtags,-rpath,"$libraries" \
			-Wl,--dynamic-linker,"$root/lib64/ld-linux-x86-64.so.2"
	done
	# Our own compiler's unwinder needs a later glibc, and the ledger never unwinds.
	"${compile[@]}" -static -s -o "$folder/linked/ledger-glibc" tests/targets/ledger.c \
		-Wl,--defsym=_dl_find_object=abort
	"$root/lib64/ld-linux-x86-64.so.2" --library-path "$libraries" \
		"${libraries%%:*}/libc.so.6" | sed -n 1p
}

# test_mimalloc: tests $folder/linked/libmimalloc.so, and mimalloc.o beside it if there is one.
test_mimalloc() {
	local object=$folder/linked/mimalloc.o
	[ ! -e "$object" ] ||
		cc -D_GNU_SOURCE -O2 -pthread -s -o "$folder/linked/ledger-mimalloc" tests/targets/ledger.c "$object"
	[ -e "$object" ] || cp build/linked/ledger-mimalloc "$folder/linked"
	run_tests allocators 'mimalloc_is_*'
	run_tests allocators 'mimalloc_counts_*'
	run_tests allocators 'mimalloc_agrees_*'
	run_tests known_heap 'mimalloc_gives_*'
}

test_suite() {
	local others=(libtcmalloc-minimal4t64) link allocator
	[ "$SUITE" != bullseye ] || others=(libtcmalloc-minimal4)
	root=$PWD/build/unpacked-$SUITE
	start "$SUITE"
	unpack_packages libc6 libc6-dev linux-libc-dev libgcc-s1 libstdc++6 libjemalloc2 "${others[@]}" \
		musl musl-dev
	[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
	[ -e "$root/lib64" ] || ln -s usr/lib64 "$root/lib64"
	find "$root" -lname '/*' -not -lname "$root/*" | while read -r link; do
		ln -sfn "$root$(readlink "$link")" "$link"
	done
	link_with_glibc "$root/lib/x86_64-linux-gnu:$root/usr/lib/x86_64-linux-gnu" \
		-B"$root/usr/lib/x86_64-linux-gnu"
	cp build/linked/ledger-{jemalloc,tcmalloc} "$folder/linked"
	for allocator in glibc jemalloc tcmalloc; do
		run_tests allocators "${allocator}_*"
	done
	run_tests known_heap 'jemalloc_*'
	# The preloaded stub needs at least the glibc that it was built on.
	run_tests known_heap "counts_*$([ "$SUITE" != bullseye ] || echo _from_outside)"

	sed -E -e "s,/usr/(lib|include)/x86_64-linux-musl,$root&,g" \
		-e "s,/lib/ld-musl-x86_64.so.1,$root&," \
		/usr/lib/x86_64-linux-musl/musl-gcc.specs >"$folder/musl.specs"
	build_on_musl "$folder/linked" cc -specs "$folder/musl.specs" -L"$root/lib/x86_64-linux-musl"
	run_tests allocators 'musl_*'
	run_tests known_heap 'musl_*'
}

failed=()
for SUITE in ${SUITES-bullseye trixie sid}; do
	test_suite
done

for version in ${OLD_GLIBCS-2.17 2.28}; do
	start "glibc-$version"
	from_conda "sysroot_linux-64=$version"
	root=$root/x86_64-conda-linux-gnu/sysroot
	link_with_glibc "$root/lib64" -B"$root/usr/lib64" -L"$root/usr/lib64" -L"$root/lib64"
	run_tests allocators 'glibc_*'
	run_tests known_heap 'counts_*_from_outside'
	run_tests known_heap '*add*_up_*'
done

# A suite stands for its source, which is built plainly and as the secure variant.
for version in ${MIMALLOCS-bookworm trixie 3.3.2 3.4.1}; do
	start "mimalloc-$version"
	if [[ $version = [0-9]* ]]; then
		from_conda "mimalloc=$version"
		cc -O2 -shared -fPIC -o "$folder/linked/libmimalloc.so" tests/targets/onto_mimalloc.c \
			-L"$root/lib" -Wl,-rpath,"$root/lib" -lmimalloc
		test_mimalloc
		continue
	fi
	SUITE=$version build_mimalloc "$folder/linked"
	test_mimalloc
	start "mimalloc-$version-secure"
	SUITE=$version build_mimalloc "$folder/linked" -DMI_SECURE=4
	MIMALLOC_HAS_CANARIES=1 test_mimalloc
done
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"
