#!/usr/bin/env bash
# Runs the linters and the type checker, on the whole tree or on the files that are named.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages_for build
need_packages_for lint
configure_in build
make_in build built-sources

if [ $# -gt 0 ]; then
	files=("$@")
else
	mapfile -t files < <(git ls-files --cached --others --exclude-standard)
fi

matching() {
	printf '%s\n' "${files[@]}" | grep -E "$1" || true
}

tidy() {
	local pattern=$1 libraries
	shift
	libraries=$(pkg-config --cflags glib-2.0 | sed 's/-I/-isystem /g')
	# The analyser's budget per function is cut to keep the whole tree within minutes.
	# shellcheck disable=SC2086 # a list of flags
	matching "$pattern" | xargs -r -P"$(nproc)" -I{} clang-tidy --quiet {} -- "$@" \
		-D_GNU_SOURCE -I. -Idaemon -Istub -isystem build $libraries \
		-DBINDIR='""' -DLIBDIR='""' -DPKGDATADIR='""' \
		-Xclang -analyzer-config -Xclang max-nodes=8000 2>&1 |
		{ grep -vE '^[0-9]+ warnings? generated' || true; }
}

lint_page() {
	[ -n "$(matching '^(web|tests/browser)/')" ] || return 0
	make_in build lint-page
}

# The programs of tests/targets/libraries/ need Qt's headers and generated ones.
tidy_cxx() {
	[ -n "$(matching '\.cc$')" ] || return 0
	unpack_packages qtbase5-dev
	mkdir -p build/libraries
	protoc -Itests/targets/libraries --cpp_out=build/libraries orders.proto
	tidy '\.cc$' -std=gnu++20 -fPIC -isystem build/libraries \
		-isystem build/unpacked/usr/include/x86_64-linux-gnu/qt5
}

failed=()
matching '\.(c|h|cc)$' | xargs -r clang-format --dry-run -Werror || failed+=(clang-format)
matching '\.(ba)?sh$|^dev$|^\.ci/run$' | xargs -r shellcheck -x || failed+=(shellcheck)
tools/layers.sh || failed+=(layers)
lint_page || failed+=("eslint or tsc")
tidy '\.c$' -std=gnu11 || failed+=(clang-tidy)
tidy_cxx || failed+=("clang-tidy on C++")
[ ${#failed[@]} = 0 ] || die "lint failed: ${failed[*]}"
echo "lint passed"
