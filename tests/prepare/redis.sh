#!/usr/bin/env bash
# Builds Debian's Redis on glibc's malloc and with debug information, as build/redis/redis-server.
# Its clients are unpacked, as build/unpacked/usr/bin/redis-{cli,benchmark}.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

need_packages dpkg-dev:dpkg-source libatomic1 libjemalloc2 liblzf1 libsystemd0
unpack_packages redis-tools
[ ! -x build/redis/redis-server ] || exit 0

echo "dev: building Redis" >&2
rm -rf build/redis
private_apt build/redis source --download-only redis
# Without Debian's patches, which swap the bundled libraries for packages.
dpkg-source --no-check --skip-patches -x build/redis/redis_*.dsc build/redis/source >/dev/null 2>&1
make -C build/redis/source/src -j"$(nproc)" MALLOC=libc USE_SYSTEMD=no OPTIMIZATION=-O2 DEBUG=-g \
	redis-server >build/redis/log 2>&1 || die "Redis did not build; see build/redis/log"
mv build/redis/source/src/redis-server build/redis/
