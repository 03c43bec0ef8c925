#!/usr/bin/env bash
# Builds the programs of tests/targets/typed/ under build/typed/, with each compiler and each kind of
# debug information that names are tested on.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages_for check
from=$PWD/tests/targets/typed
if [ -e build/typed/ready ] && [ -z "$(find "$from" "$0" -newer build/typed/ready)" ]; then
	exit 0
fi
echo "dev: building the typed programs" >&2
rm -rf build/typed
mkdir -p build/typed
cd build/typed

# server FOLDER COMPILER FLAG...
server() (
	mkdir "$1"
	cd "$1"
	shift
	"$@" -O2 -fPIC -c "$from/ledger.c" "$from/server.c"
	"$@" -O2 -shared -Wl,--build-id ledger.o -o libledger.so
	# shellcheck disable=SC2016 # the loader expands it
	"$@" -O2 -pthread -Wl,--build-id server.o -L. -lledger -Wl,-rpath,'$ORIGIN' -o server
)

# Moves the debug information of the programs in a folder to FILE.debug, in another folder.
separate() {
	local file
	mkdir -p "$2"
	for file in server libledger.so; do
		objcopy --only-keep-debug "$1/$file" "$2/$file.debug"
		objcopy --strip-all --add-gnu-debuglink="$2/$file.debug" "$1/$file"
	done
}

c_programs() {
	server gcc gcc -g
	server clang clang -g
	server gcc-dwarf4 gcc -gdwarf-4
	server clang-dwarf4 clang -gdwarf-4
	server lto gcc -g -flto
	server compressed gcc -g -gz
	server split gcc -g -gsplit-dwarf
	server type-units gcc -g -fdebug-types-section

	cp -r gcc linked
	separate linked linked
	cp -r gcc stripped
	separate stripped debug-files/nested
	cp -r gcc dwz
	cp dwz/server dwz/twin
	cp dwz/libledger.so dwz/twin.so
	(cd dwz && dwz -m shared.debug server twin libledger.so twin.so)
	separate dwz dwz
}

# packaged FOLDER COMPILER FLAG...: split DWARF, in .dwp files alone. Each has two units.
packaged() (
	server "$@" -gsplit-dwarf
	cd "$1"
	llvm-dwp ledger.dwo server.dwo -o server.dwp
	llvm-dwp server.dwo ledger.dwo -o libledger.so.dwp
	rm ./*.dwo
)

rarer_kinds() {
	local file
	cp -r gcc zstd
	for file in server libledger.so; do
		objcopy --compress-debug-sections=zstd "zstd/$file"
	done
	cp -r gcc dwz5
	cp dwz5/server dwz5/twin
	(cd dwz5 && dwz -5 -m shared.debug server twin libledger.so)
	packaged dwp clang -g
	packaged dwp-dwarf4 gcc -gdwarf-4
	server moved-dwo gcc -g -gsplit-dwarf
	mkdir -p dwo-files/nested
	mv moved-dwo/*.dwo dwo-files/nested
	objcopy --compress-debug-sections=zstd dwo-files/nested/server.dwo
	server no-types gcc -g1
	server split-type-units gcc -g -gsplit-dwarf -fdebug-types-section

	server few-types gcc
	echo 'struct unused { int n; } unused; int count(void) { return unused.n; }' |
		gcc -g -x c -c - -o few-types/extra.o
	# shellcheck disable=SC2016 # the loader expands it
	(cd few-types && gcc -pthread server.o extra.o -L. -lledger -Wl,-rpath,'$ORIGIN' -o server)
}

shop() {
	local name=$1
	shift
	"$@" -std=c++17 -O2 -g "$from/shop.cc" -o "$name"
	strip "$name" -o "$name-stripped"
}

rust_programs() {
	rustc --edition 2021 -O -g "$from/depot.rs" -o depot
	rustc --edition 2021 -C opt-level=1 -g "$from/cycles.rs" -o cycles
}

(c_programs && rarer_kinds && rust_programs) &
read -ra glib < <(pkg-config --cflags --libs gobject-2.0)
gcc -O1 -g "$from/glib.c" -o glib "${glib[@]}"
strip glib -o glib-stripped
gcc -O1 -g "$from/pools.c" -o pools
strip pools -o pools-stripped
g++ -std=c++20 -O1 -g "$from/tasks.cc" -o tasks
shop shop-gcc g++
shop shop-libc++ clang++ -stdlib=libc++
wait $!
touch ready
