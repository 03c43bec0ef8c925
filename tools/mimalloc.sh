# shellcheck shell=bash
# Debian has mimalloc only as a shared library, which needs its own suite's glibc.

# build_mimalloc FOLDER [OPTION...]: compiles that of SUITE as mimalloc.o and libmimalloc.so there.
build_mimalloc() {
	local into=$1 unpacked=build/mimalloc${SUITE:+-$SUITE}
	shift
	if [ ! -d "$unpacked/source" ]; then
		private_apt "$unpacked" source --download-only mimalloc
		dpkg-source --no-check -x "$unpacked"/mimalloc_*.dsc "$unpacked/source" >/dev/null 2>&1
	fi
	cc -O2 -w -fPIC -ftls-model=initial-exec -fno-builtin-malloc -DNDEBUG -DMI_MALLOC_OVERRIDE "$@" \
		-I"$unpacked/source/include" -c -o "$into/mimalloc.o" "$unpacked/source/src/static.c"
	cc -shared -pthread -s -o "$into/libmimalloc.so" "$into/mimalloc.o"
}
