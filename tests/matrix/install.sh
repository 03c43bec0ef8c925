#!/usr/bin/env bash
# Installs from the tarball, as a Debian package and from a clone, each outside the checkout, and
# does the main job with each as a user who is not root. WAYS chooses among them. The package is
# installed on this system, and then purged.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

PACKAGES=(heapcensus libheapcensus0 libheapcensus-dev)

need_packages debhelper dpkg-dev git:git
version=$(build/heapcensus --version | awk '{ print $NF }')
work=$(realpath "$(mktemp -d)")
chmod 755 "$work"
shop=0
has_installed=false
trap 'stop_shop; purge; rm -rf "$work"' EXIT

# Leaves the command's output in $work/log, and shows it only if the status is not that one.
with_status() {
	local expected=$1 status=0
	shift
	"$@" >"$work/log" 2>&1 || status=$?
	[ "$status" != "$expected" ] || return 0
	tail -n 30 "$work/log" >&2
	die "$* ended with status $status, not $expected"
}

quietly() {
	with_status 0 "$@"
}

# must_have TEXT [FILE]
must_have() {
	local file=${2:-$work/log}
	grep -qF -- "$1" "$file" || die "\"$1\" is not in $file: $(head -n 40 "$file")"
}

# A tarball must build where these are missing.
without_generators() {
	local program
	mkdir -p "$work/missing"
	for program in npm npx node nodejs protoc protoc-c; do
		ln -sf "$(type -P false)" "$work/missing/$program"
	done
	PATH=$work/missing:$PATH "$@"
}

unpack_tarball() {
	local tarball=build/heapcensus-$version.tar.gz
	[ "$tarball" -nt "$work/started" ] || quietly make_in build dist
	mkdir "$work/source"
	tar -xf "$tarball" --strip-components=1 -C "$work/source"
}

configure_and_install() (
	cd "$work/source"
	quietly ./configure --prefix="$prefix"
	quietly make -j"$(nproc)" install
)

# Each of these sets the prefix, and the library's folder in it.
install_tarball() {
	prefix=$work/tarball libdir=$work/tarball/lib
	unpack_tarball
	without_generators configure_and_install
}

install_clone() {
	prefix=$work/clone libdir=$work/clone/lib
	quietly git clone "file://$PWD" "$work/source"
	quietly autoreconf -i "$work/source"
	configure_and_install
}

install_package() {
	local package files=()
	prefix=/usr libdir=/usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)
	for package in "${PACKAGES[@]}"; do
		! is_installed "$package" || die "$package is installed, and this would purge it"
	done
	unpack_tarball
	quietly without_generators env -C "$work/source" dpkg-buildpackage --build=binary --no-sign
	for package in "${PACKAGES[@]}"; do
		files+=("$work/${package}_"*.deb)
	done
	has_installed=true
	# Slim systems tell dpkg to leave out manuals.
	quietly as_root dpkg --path-include='*' --install "${files[@]}"
}

purge() {
	local path paths
	$has_installed || return 0
	has_installed=false
	mapfile -t paths < <(dpkg --listfiles "${PACKAGES[@]}" | grep '^/.*heapcensus')
	quietly as_root dpkg --purge "${PACKAGES[@]}"
	for path in "${paths[@]}"; do
		[ ! -e "$path" ] || die "$path is left after the purge"
	done
}

# Sets $user to the start of a command that runs in a new home, with only what the prefix asks for.
make_user() {
	home=$(mktemp -d -p "$work")
	chmod 777 "$home"
	user=(env -i -C "$home" HOME="$home" PATH="$prefix/bin:/usr/bin:/bin")
	[ "$prefix" = /usr ] || user+=(PKG_CONFIG_PATH="$libdir/pkgconfig" LD_RUN_PATH="$libdir")
	[ "$(id -u)" != 0 ] || user=(setpriv --reuid=nobody --regid=nogroup --clear-groups "${user[@]}")
}

stop_shop() {
	[ "$shop" -le 0 ] || kill "$shop" || true
	shop=0
}

try_attaching() {
	local output
	quietly "${user[@]}" cc -D_GNU_SOURCE -g -o shop "$prefix/share/doc/heapcensus/examples/shop.c"
	exec {output}< <(exec "${user[@]}" ./shop)
	shop=$!
	read -r -u "$output" _ || die "the shop did not start"
	quietly "${user[@]}" heapcensus attach "$shop" --count 2 --interval 0.1 --max-pause 10s -o night
	must_have product,2592000,12000, "$home/night/census.csv"
	must_have 'data-route="samples"' "$home/night/index.html"
	quietly "${user[@]}" heapcensus why "$shop" product --via env --max-pause 10s
	must_have 'shop.catalogue[] → product'
	stop_shop
}

try_the_gate() {
	quietly "${user[@]}" pkg-config --exact-version="$version" heapcensus
	# shellcheck disable=SC2016 # the user's shell expands these
	quietly "${user[@]}" sh -c 'cc -g -o leak_test "$0" $(pkg-config --cflags --libs heapcensus)' \
		"$prefix/share/doc/heapcensus/examples/leak_test.c"
	quietly "${user[@]}" heapcensus run --interval off --max-pause 10s -o out -- ./leak_test leak
	with_status 3 "${user[@]}" heapcensus diff out@warm out@done --fail-above 64K
	must_have 'at fault: reply'
}

# The commands here tell which library is in them, and which program traces them.
try_each_stub() {
	local run=("${user[@]}" heapcensus run --interval off --max-pause 10s)
	quietly "${run[@]}" -o inside -- cat /proc/self/maps
	must_have " $(realpath "$libdir")/libheapcensus.so."
	must_have '"stub": "inside"' "$home/inside/run.json"
	must_have ,exit,ok, "$home/inside/samples.csv"

	# shellcheck disable=SC2016 # that shell expands it
	quietly "${run[@]}" -o outside --outside -- \
		sh -c 'readlink /proc/$(sed -n "s/^TracerPid:\s*//p" /proc/$$/status)/exe'
	must_have "$prefix/bin/heapcensus-stub"
	must_have ,exit,ok, "$home/outside/samples.csv"
}

try_the_rest() {
	local file
	for file in man/man1/heapcensus.1 man/man1/heapcensus-stub.1 man/man3/heapcensus.3 \
		bash-completion/completions/heapcensus heapcensus/hints/redis.hints \
		doc/heapcensus/{README.md,docs/commands.md}; do
		"${user[@]}" test -r "$prefix/share/$file" -o -r "$prefix/share/$file.gz" ||
			die "$prefix/share/$file is missing"
	done
}

# Only systemd can tell what it makes of the instance's name.
try_the_unit() {
	command -v systemd-analyze >/dev/null || {
		echo "skipped: the systemd unit, as there is no systemd-analyze"
		return 0
	}
	cp "$prefix/share/doc/heapcensus/examples/heapcensus@.service" "$home"
	quietly env SYSTEMD_LOG_LEVEL=debug \
		systemd-analyze verify --man=no "$home/heapcensus@redis-server.service"
	must_have "Command Line: $prefix/bin/heapcensus attach redis-server "
}

touch "$work/started"
for way in ${WAYS:-tarball package clone}; do
	"install_$way"
	rm -rf "$work/source"
	make_user
	try_attaching
	try_the_gate
	try_each_stub
	try_the_rest
	try_the_unit
	purge
	echo "installed from the $way: ok"
done
