#!/usr/bin/env bash
# Puts what it takes to run Debian's PostgreSQL under build/postgres/, with build/postgres/bin/ for
# its programs. The folder can be copied elsewhere.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages liblz4-1 libpam0g libpq5 libsystemd0 libxml2 util-linux:setpriv
[ ! -e build/postgres/bin ] || exit 0

version=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
[ -n "$version" ] || die "apt knows no PostgreSQL; run apt-get update"
unpack_packages "postgresql-$version"
mkdir -p build/postgres
(cd build/unpacked && cp -r --parents -t ../postgres "usr/share/postgresql/$version" \
	"usr/lib/postgresql/$version"/{bin/{initdb,postgres},lib/{dict_snowball,plpgsql}.so})
ln -s "usr/lib/postgresql/$version/bin" build/postgres/bin
