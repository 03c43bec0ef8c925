# shellcheck shell=bash
# Builds the programs of tests/targets/libraries/ under build/libraries/. Each is built again only
# when its source has changed, since these libraries' headers take long to compile.

libraries=build/libraries
library_sources=tests/targets/libraries

# build_with OUTPUT SOURCE COMPILER [FLAG...]
build_with() {
	local output=$libraries/$1 source=$2 compiler=$3
	shift 3
	[ "$output" -nt "$source" ] || "$compiler" -O1 -g "$source" -o "$output" "$@"
}

build_qt() {
	local headers=build/unpacked/usr/include/x86_64-linux-gnu/qt$1
	build_with "qt$1" "$library_sources/qt.cc" g++ -fPIC -I"$headers" "-l:libQt$1Core.so.$1"
}

build_tokio() {
	local top=$PWD/$libraries/tokio-build
	[ ! "$libraries/tokio" -nt "$library_sources/tokio.rs" ] || return 0
	[ -d "$libraries/crates" ] || unpack_missing "$libraries/crates" '^librust-' install librust-tokio-dev
	mkdir -p "$top/.cargo"
	printf '[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "%s"\n' \
		"$PWD/$libraries/crates/usr/share/cargo/registry" >"$top/.cargo/config.toml"
	cat >"$top/Cargo.toml" <<-END
		[package]
		name = "service"
		version = "0.0.0"
		edition = "2021"
		[[bin]]
		name = "service"
		path = "$PWD/$library_sources/tokio.rs"
		[dependencies]
		tokio = { version = "1", features = ["rt-multi-thread", "time"] }
		[profile.dev]
		opt-level = 1
	END
	(cd "$top" && cargo build -q --offline) 2>"$top/log" || die "tokio did not build; see $top/log"
	cp "$top/target/debug/service" "$libraries/tokio"
}

prepare_library_programs() {
	local flags nginx=build/real/nginx/source
	need_packages libabsl-dev libboost-dev libprotobuf-dev protobuf-compiler libtalloc-dev \
		libapr1-dev libqt5core5a libqt6core6 cargo:cargo
	unpack_packages qtbase5-dev qt6-base-dev
	mkdir -p "$libraries"

	read -ra flags < <(pkg-config --libs absl_flat_hash_map absl_hash absl_btree)
	build_with abseil "$library_sources/abseil.cc" g++ -DNDEBUG "${flags[@]}"
	build_with boost "$library_sources/boost.cc" g++
	build_qt 5
	build_qt 6
	protoc -I"$library_sources" --cpp_out="$libraries" orders.proto
	build_with protobuf "$library_sources/protobuf.cc" g++ -DNDEBUG -I"$libraries" \
		"$libraries/orders.pb.cc" -lprotobuf
	build_with pmr "$library_sources/pmr.cc" g++
	build_with talloc "$library_sources/talloc.c" gcc -ltalloc
	strip "$libraries/talloc" -o "$libraries/talloc-stripped"
	read -ra flags < <(pkg-config --cflags --libs apr-1)
	build_with apr tests/targets/typed/pools.c gcc -DWITH_APR "${flags[@]}"
	build_tokio
	prepare_nginx
	build_with nginx-pools tests/targets/typed/pools.c gcc -DWITH_NGINX -D_GNU_SOURCE \
		-I"$nginx"/{objs,src/core,src/event,src/os/unix} \
		"$nginx"/objs/src/{core/ngx_palloc,os/unix/ngx_alloc}.o
}
