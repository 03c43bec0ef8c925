#!/usr/bin/env bash
# Runs the CPython tests on each version from conda-forge, with its debug information and stripped,
# and on Debian's debug build. It also checks the reader's offsets against each version's headers.
# PYTHONS="3.12 3.14t" chooses versions.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

tests=(tests/system/python_test tests/system/python_paths_test tests/system/python_contents_test)

python_of() {
	local folder=$PWD/build/conda/cpython-$1 packages=("python=$1" numpy greenlet)
	case $1 in
	*t) packages=("python-freethreading=${1%t}") ;;
	3.12) packages+=(pyarrow-core) ;;
	3.8 | 3.15) packages=("python=$1") ;;
	esac
	if [ ! -x "$folder/bin/python3" ]; then
		command -v micromamba >/dev/null || die "other Python versions need micromamba, from conda-forge"
		micromamba create -q -y -p "$folder" -c conda-forge "${packages[@]}" >&2
	fi
	echo "$folder/bin/python3"
}

check_offsets() {
	local headers wrong
	headers=$("$1" -c 'import sysconfig; print(sysconfig.get_path("include"))')
	cc -w -Idaemon -I"$headers" -I"$headers/internal" -I"$headers/internal/mimalloc" \
		tests/matrix/python_offsets.c -o build/python_offsets
	wrong=$(build/python_offsets)
	[ -z "$wrong" ] || die "by the headers of $1, offsets.def should have: $wrong"
}

run_tests() {
	local test
	echo "-- $1"
	for test in "${tests[@]}"; do
		HEAPCENSUS_PYTHON=$1 "build/$test"
	done
}

need_packages_for check
make_in build "${tests[@]}"
for version in ${PYTHONS:-3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t}; do
	python=$(python_of "$version")
	check_offsets "$python"
	run_tests "$python"
	strip -o "$python-stripped" "$python"
	run_tests "$python-stripped"
done
[ -z "${PYTHONS:-}" ] || exit 0

need_packages python3-dbg
run_tests /usr/bin/python3-dbg

output=$(mktemp -d)
trap 'rm -rf "$output"' EXIT
said=$(build/heapcensus run -i off -o "$output/run" -- "$(python_of 3.8)" -c pass 2>&1)
grep "a CPython before 3.9" <<<"$said" || die "3.8 was not named as a version that is not read"
