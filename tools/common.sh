# shellcheck shell=bash
# What ./dev and its scripts share. They all run from the top of the tree.

die() {
	echo "dev: $*" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# An entry is PACKAGE, or PACKAGE:COMMAND where a command from any source will do.
is_installed() {
	case $1 in
	*:*) command -v "${1#*:}" >/dev/null ;;
	*) [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ] ;;
	esac
}

need_packages() {
	local entry missing=()
	for entry; do
		is_installed "$entry" || missing+=("${entry%%:*}")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	if ! command -v apt-get >/dev/null; then
		echo "dev: this step needs your system's equivalents of: ${missing[*]}" >&2
		return 0
	fi
	echo "dev: installing ${missing[*]}" >&2
	as_root apt-get update -qq || echo "dev: some package lists could not be updated" >&2
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
		--no-install-recommends "${missing[@]}" >/dev/null
}

need_packages_for() {
	local entries
	mapfile -t entries < <(sed -e 's/ *#.*//' -e '/^$/d' "tools/packages/$1.txt")
	need_packages "${entries[@]}"
}

# The archives of this machine, or with SUITE set, that suite of its main one.
debian_archives() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' \
		'Component: main' 'Identifier: Packages' ${SUITE:+'Label: Debian'} | sort -u |
		if [ -n "${SUITE:-}" ]; then sed -n "1s/ .*/ $SUITE/p"; else cat; fi
}

# Runs apt-get as any user, on package lists of our own that have the sources too.
private_apt() {
	local apt=$PWD/build/apt${SUITE:+-$SUITE}
	local options=(-qq -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache"
		-o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/parts"
		-o "APT::Sandbox::User=$(id -un)" ${SUITE:+-o Dir::State::Status=/dev/null})
	local into=$1
	shift
	if [ ! -e "$apt/ready" ]; then
		mkdir -p "$apt/lists/partial" "$apt/cache" "$apt/parts"
		debian_archives | while read -r uri suite; do
			printf '%s %s %s main\n' deb "$uri" "$suite" deb-src "$uri" "$suite"
		done >"$apt/sources.list"
		[ -s "$apt/sources.list" ] || die "apt knows no Debian archive; run apt-get update"
		apt-get "${options[@]}" update
		touch "$apt/ready"
	fi
	mkdir -p "$into"
	(cd "$into" && apt-get "${options[@]}" "$@")
}

# Unpacks Debian packages under build/unpacked/, so that no service is installed or started. With
# SUITE set, they are that suite's, under build/unpacked-SUITE/.
unpack_packages() {
	local package into=build/unpacked${SUITE:+-$SUITE}
	for package; do
		[ ! -e "$into/.$package" ] || continue
		rm -rf build/downloads
		private_apt build/downloads download "$package"
		dpkg-deb -x build/downloads/*.deb "$into"
		touch "$into/.$package"
	done
}

# configure_in DIR [OPTION...]
configure_in() {
	local dir=$1 top=$PWD
	shift
	[ -f Makefile.in ] || autoreconf -i
	[ ! -f "$dir/Makefile" ] || return 0
	mkdir -p "$dir"
	(cd "$dir" && "$(realpath --relative-to=. "$top")/configure" -q ${CI:+--enable-werror} "$@")
}

make_in() {
	make -s --no-print-directory -j"$(nproc)" -C "$@"
}

build() {
	need_packages_for build
	configure_in build
	make_in build
}

# run_scripts DIR [NAME...]: runs DIR/NAME.sh, or all of them, and fails if any does.
run_scripts() {
	local dir=$1 script scripts=() broken=()
	shift
	for script; do
		[ -x "$dir/$script.sh" ] || die "there is no $dir/$script.sh"
		scripts+=("$dir/$script.sh")
	done
	[ $# -gt 0 ] || scripts=("$dir"/*.sh)
	build
	for script in "${scripts[@]}"; do
		echo "== $script"
		"$script" || broken+=("$script")
	done
	[ ${#broken[@]} = 0 ] || die "failed: ${broken[*]}"
}
