# shellcheck shell=bash
# Builds what the tests of the malloc readers need, for tests/prepare and tests/matrix.

# build_mimalloc FOLDER [OPTION...]: compiles that of SUITE as mimalloc.o and libmimalloc.so there.
# Debian has it only as a shared library, which needs its own suite's glibc.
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

# build_on_musl FOLDER COMPILER...: the ledger and the known heap, static and dynamic, and the library.
build_on_musl() {
	local into=$1 name
	shift
	local compile=("$@" -D_GNU_SOURCE -I. -Ibuild -pthread) library=$into/libheapcensus-musl.so
	local sources=(stub/*.c stub/inside/*.c stub/spans/*.c proto/frame.c build/proto/*.c)
	for name in ledger:-s known_heap:-g; do
		local source=tests/targets/${name%:*}.c program=$into/${name%:*}-musl
		[ "$program" -nt "$source" ] && continue
		"${compile[@]}" -O2 "${name#*:}" -o "$program-dynamic" "$source"
		"${compile[@]}" -O2 "${name#*:}" -o "$program" "$source" -static
	done
	[ ! -e "$library" ] || [ -n "$(find stub proto -newer "$library" -name '*.[ch]')" ] || return 0
	# Debian builds neither the kernel's headers, protobuf-c nor the unwinder for musl. Its glibc
	# builds will do, once they have the one function of glibc's that the unwinder asks for.
	mkdir -p "$into/include"
	ln -sfn /usr/include/{linux,asm-generic,x86_64-linux-gnu/asm,protobuf-c} "$into/include"
	"${compile[@]}" -O1 -shared -fPIC -Werror=implicit-function-declaration -isystem "$into/include" \
		-o "$library" "${sources[@]}" -xc <(echo 'int _dl_find_object() { return -1; }') -xnone \
		"$(cc -print-file-name=libprotobuf-c.a)" \
		-Wl,-z,now,-z,nodelete,-z,defs,--version-script=stub/inside/exports.map
}
