#!/usr/bin/env bash
# Runs the CPython tests on conda-forge's 3.12 and 3.13, and checks that 3.10 is turned down.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

python_of() {
	local folder=$PWD/build/conda/python-$1
	if [ ! -x "$folder/bin/python3" ]; then
		command -v micromamba >/dev/null || die "other Python versions need micromamba, from conda-forge"
		micromamba create -q -y -p "$folder" -c conda-forge "python=$1" >&2
		# As users have it, and so that no name comes from debug information.
		strip "$folder/bin/python$1"
	fi
	echo "$folder/bin/python3"
}

need_packages_for check
make_in build tests/system/python_test
for version in 3.12 3.13; do
	python=$(python_of $version)
	"$python" --version
	HEAPCENSUS_PYTHON=$python build/tests/system/python_test
done

python=$(python_of 3.10)
output=$(mktemp -d)
trap 'rm -rf "$output"' EXIT
said=$(build/heapcensus run -i off -o "$output/run" -- "$python" -c pass 2>&1)
grep "a CPython before 3.11" <<<"$said" || die "3.10 was not named as a version that is not read"
