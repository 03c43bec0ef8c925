#!/usr/bin/env bash
# Installs from the tarball, as a Debian package and from a clone, each outside the checkout, and
# does the main job with each as a user who is not root. WAYS chooses among them.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages debhelper dpkg-dev git:git
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

quietly() {
	"$@" >"$work/log" 2>&1 || {
		tail -n 30 "$work/log" >&2
		die "$* failed"
	}
}

as_user() {
	if [ "$(id -u)" = 0 ]; then
		setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
	else
		"$@"
	fi
}

# A tarball must build where these are missing.
without_generators() {
	local program
	mkdir -p "$work/missing"
	for program in npm node protoc protoc-c; do
		ln -sf "$(type -P false)" "$work/missing/$program"
	done
	PATH=$work/missing:$PATH "$@"
}

unpack_tarball() {
	[ -e "$work/release.tar.gz" ] || {
		quietly make_in build dist
		cp build/heapcensus-*.tar.gz "$work/release.tar.gz"
	}
	mkdir "$work/source"
	tar -xf "$work/release.tar.gz" --strip-components=1 -C "$work/source"
}

configure_and_install() (
	cd "$work/source"
	quietly ./configure --prefix="$work/$1/usr"
	quietly make -j"$(nproc)" install
)

install_tarball() {
	unpack_tarball
	without_generators configure_and_install tarball
}

# Unpacked and not installed, so that the system stays as it is.
install_package() {
	local package
	unpack_tarball
	quietly without_generators env -C "$work/source" DEB_BUILD_OPTIONS=nocheck \
		dpkg-buildpackage --build=binary --no-sign
	for package in "$work"/*heapcensus*.deb; do
		dpkg-deb -x "$package" "$work/package"
	done
}

install_clone() {
	quietly git clone "file://$PWD" "$work/source"
	quietly autoreconf -i "$work/source"
	configure_and_install clone
}

# The prefix's own stubs serve, the example builds as the docs say, and the leak is found.
try() {
	local prefix=$1 home=$1/../home library flags way status
	mkdir -m 777 "$home"
	library=$(dirname "$(find "$prefix" -name libheapcensus.so.0)")
	flags=$(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --cflags --libs heapcensus \
		--define-variable=prefix="$prefix" --define-variable=libdir="$library")
	# shellcheck disable=SC2086 # a list of flags
	cc -g -o "$home/leak_test" "$prefix/share/doc/heapcensus/examples/leak_test.c" $flags \
		-Wl,-rpath,"$library"
	local heapcensus=(as_user env -i -C "$home" HOME="$home" "$prefix/bin/heapcensus")

	quietly "${heapcensus[@]}" run -i off -o out -- ./leak_test leak
	"${heapcensus[@]}" diff out@warm out@done --fail-above 64K >"$work/log" 2>&1 && status=0 || status=$?
	[ "$status" = 3 ] || die "$prefix missed the leak: $(cat "$work/log")"
	quietly grep 'at fault: reply' <<<"$(cat "$work/log")"

	for way in inside outside; do
		# shellcheck disable=SC2046 # nothing, or one word
		quietly "${heapcensus[@]}" run $([ $way = inside ] || echo --outside) -o $way -- /bin/ls
		quietly grep "\"stub\": \"$way\"" "$home/$way/run.json"
		quietly grep ,exit,ok, "$home/$way/samples.csv"
		quietly test -s "$home/$way/index.html"
	done
	ls "$prefix"/share/man/man1/heapcensus.1* "$prefix/share/bash-completion/completions/heapcensus" >/dev/null
}

for way in ${WAYS:-tarball package clone}; do
	"install_$way"
	rm -rf "$work/source"
	try "$work/$way/usr"
	echo "installed from the $way: ok"
done
