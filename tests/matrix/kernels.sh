#!/usr/bin/env bash
# Boots Debian's kernels in qemu, on the plainest x86-64 processor and with no network, and runs the
# safety tests in each. KERNELS chooses among the kernels and ONLY among the parts. A skipped test
# counts as failed.
set -euo pipefail
# shellcheck source=tools/common.sh
. tools/common.sh

declare -A suites=([5.10]=bullseye [6.1]=bookworm [6.12]=trixie)

# PART USER TEST [PATTERN]: the tests in tests/system/TEST_test.c whose names match.
plan() {
	cat <<'TEXT'
processor user known_heap counts_and_lost_*
yama user yama
yama user run the_same_holds_*
yama user stub_library a_census_is_of_*
memory root stub_limits near_its_limit_*
memory root stub_limits *_before_memory_runs_out_*
memory root stub_limits an_oom_kill_*
memory root pod
stacks user stub_stacks
rseq user stub_kernel an_interrupted_restartable_*
direct root stub_kernel no_direct_read_*
seccomp root stub_kernel a_filter_is_seen_*
kills user stub_death *_is_killed_at_random*
TEXT
}

chosen_plan() {
	local part
	for part in ${ONLY:-$(plan | cut -d' ' -f1 | uniq)}; do
		plan | grep "^$part " || die "there is no part \"$part\" in $0"
	done
}

# Prints the path of that version's kernel. The package that is always there names the current one.
kernel_of() {
	local version=$1 SUITE=${suites[$1]:-} kernel
	[ -n "$SUITE" ] || die "the kernels are ${!suites[*]}, not $version"
	local into=build/unpacked-$SUITE
	if ! compgen -G "$into/boot/vmlinuz-$version.*" >/dev/null; then
		private_apt "$work/$SUITE" download linux-image-cloud-amd64
		unpack_packages "$(dpkg-deb --field "$work/$SUITE/"*.deb Depends | cut -d' ' -f1)"
	fi >&2
	kernel=$(compgen -G "$into/boot/vmlinuz-$version.*") || die "$SUITE no longer has Linux $version"
	echo "$kernel"
}

# The guest has busybox, our programs under /build, and this machine's libraries for them.
make_disk() {
	local root=$work/root applet
	mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp}
	cp -L --parents "${programs[@]/#/build/}" build/.libs/libheapcensus.so{,.?} "$root"
	cp /bin/busybox "$root/bin"
	for applet in $(/bin/busybox --list | grep -vxE 'busybox|setpriv|sh|unshare'); do
		ln -s busybox "$root/bin/$applet"
	done
	# Busybox's versions know neither users nor cgroup namespaces, and its shell prefers them.
	cp "$(command -v setpriv)" "$(command -v unshare)" "$root/bin"
	cp /bin/dash "$root/bin/sh"
	# pthread_exit() loads this.
	cp -L --parents /lib/x86_64-linux-gnu/libgcc_s.so.1 "$root"
	{ ldd "${programs[@]/#/build/}" "$root"/bin/{setpriv,unshare} 2>/dev/null || true; } |
		awk -v own="$PWD/" '$NF ~ /^\(0x/ && $(NF - 1) ~ /^\// && index($(NF - 1), own) != 1 {
			print $(NF - 1) }' | sort -u | xargs cp -L --parents -t "$root"
	install tests/matrix/guest/init.sh "$root/init"
	cp "$work/plan" "$root/plan"
	chmod -R a+rX "$root"
	PATH=$PATH:/sbin mke2fs -q -t ext4 -d "$root" "$work/disk" 1G >/dev/null
}

# These kernels have NVMe and ext4 built in, so they need no modules.
boot() {
	timeout --foreground 1800 qemu-system-x86_64 -accel tcg -cpu qemu64 -smp 2 -m 1536 \
		-nodefaults -nic none -display none -serial stdio -no-reboot -kernel "$1" \
		-drive "file=$work/disk,format=raw,if=none,id=disk,snapshot=on" \
		-device nvme,drive=disk,serial=disk \
		-append "console=ttyS0 loglevel=2 panic=-1 mitigations=off root=/dev/nvme0n1 rootwait rw
			init=/init HEAPCENSUS_TEST_KILLS=${KILLS:-10} HEAPCENSUS_TEST_SEED=${SEED:-1}" </dev/null
}

need_packages_for check
need_packages qemu-system-x86:qemu-system-x86_64 busybox-static e2fsprogs util-linux
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chosen_plan >"$work/plan"
mapfile -t programs < <(awk '{ print "tests/system/" $3 "_test" }' "$work/plan" | sort -u)
programs+=(heapcensus heapcensus-stub tests/targets/{grower,known_heap,puppet,puppet_linked,stacks,witness})
make_in build libheapcensus.la "${programs[@]}" >/dev/null
tests/prepare/go.sh
programs+=(go/busy)
make_disk

failed=()
for version in ${KERNELS:-5.10 6.1 6.12}; do
	kernel=$(kernel_of "$version")
	log=build/kernel-$version.log
	echo "== Linux $version; all of its output goes to $log"
	boot "$kernel" | tee "$log" | grep --line-buffered -aE '^(guest|ok|FAILED):' || true
	grep -aq '^guest: all passed' "$log" || failed+=("$version")
done
[ ${#failed[@]} = 0 ] || die "the tests failed on Linux ${failed[*]}"
