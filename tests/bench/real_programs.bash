# shellcheck shell=bash
# Programs from Debian, with debug information, under build/real/. Nothing is installed.

# Unpacks into a folder what apt would install, of the packages that match a pattern.
# unpack_missing FOLDER PATTERN APT-ARGUMENT...
unpack_missing() {
	local into=$1 pattern=$2 packages package
	shift 2
	mapfile -t packages < <(private_apt "$into/debs" -s -o Dir::State::status=/dev/null \
		--no-install-recommends "$@" | awk '/^Inst/ { print $2 }' | grep -E "$pattern")
	private_apt "$into/debs" download "${packages[@]}"
	for package in "$into"/debs/*.deb; do dpkg-deb -x "$package" "$into"; done
	rm -r "$into/debs"
}

prepare_ceph() {
	[ ! -e build/real/ceph/ready ] || return 0
	unpack_missing build/real/ceph \
		'^(ceph-(mon|base|common)|librados2)(-dbg)?$|^lib(boost|nl-|ibverbs|rdmacm|snappy|leveldb|fmt|google-perf|tcmalloc|unwind|lz4|aio)' \
		install ceph-mon ceph-mon-dbg librados2-dbg
	touch build/real/ceph/ready
}

prepare_ripgrep() {
	local top=$PWD/build/real/ripgrep
	[ ! -x "$top/rg" ] || return 0
	need_packages rustc:rustc cargo:cargo dpkg-dev:dpkg-source
	rm -rf "$top"
	unpack_missing "$top" '^librust-' build-dep rust-ripgrep
	private_apt "$top" source --download-only rust-ripgrep
	dpkg-source --no-check -x "$top"/rust-ripgrep_*.dsc "$top/source" >/dev/null 2>&1
	mkdir "$top/source/.cargo" 2>/dev/null || true
	printf '[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "%s"\n' \
		"$top/usr/share/cargo/registry" >"$top/source/.cargo/config.toml"
	sed -i "/^simd-accel/d" "$top/source/Cargo.toml" # Debian's libraries lack that feature
	rm -f "$top/source/Cargo.lock"
	(cd "$top/source" && CARGO_PROFILE_RELEASE_DEBUG=true cargo build -q --offline --release) \
		2>"$top/log" || die "ripgrep did not build; see $top/log"
	mv "$top/source/target/release/rg" "$top/"
}

# unpack_source PACKAGE: as build/real/PACKAGE/source. It is the release's own version, since the
# sources of a security update leave the archive with the next one.
unpack_source() {
	local top=build/real/$1 release
	release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	[ ! -d "$top/source" ] || return 0
	need_packages dpkg-dev:dpkg-source
	private_apt "$top" source --download-only "$1/$release"
	dpkg-source --no-check -x "$top/$1"_*.dsc "$top/source" >/dev/null 2>&1
}

prepare_nginx() {
	local top=$PWD/build/real/nginx
	[ ! -x "$top/source/objs/nginx" ] || return 0
	unpack_source nginx
	(cd "$top/source" && ./configure --with-http_stub_status_module --without-http_rewrite_module \
		--without-http_gzip_module && make -j"$(nproc)" -f objs/Makefile binary) >"$top/log" 2>&1 ||
		die "nginx did not build; see $top/log"
}

prepare_memcached() {
	local top=$PWD/build/real/memcached
	[ ! -x "$top/source/memcached" ] || return 0
	unpack_source memcached
	(cd "$top/source" && autoreconf -fi && ./configure --disable-docs CFLAGS='-O1 -g' &&
		make -j"$(nproc)" memcached) >"$top/log" 2>&1 ||
		die "memcached did not build; see $top/log"
}
