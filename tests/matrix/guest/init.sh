#!/bin/sh
# The first process of a guest of kernels.sh. Runs each line of /plan, and switches the machine off.
export PATH=/bin HOME=/tmp CI=true HEAPCENSUS_BUILD=/build LD_LIBRARY_PATH=/build/.libs
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
grep -q " /dev " /proc/mounts || mount -t devtmpfs devtmpfs /dev
mkdir -p /build/tests/cache /dev/shm
chmod 1777 /tmp /build/tests/cache /dev/shm
echo 1 >/proc/sys/kernel/yama/ptrace_scope
echo "guest: Linux $(uname -r)"

verdict="all passed"
fail() {
	echo "FAILED: $*"
	verdict="some failed"
}

[ "$(cat /proc/sys/kernel/yama/ptrace_scope)" = 1 ] || fail "Yama is not on"
! grep -qw popcnt /proc/cpuinfo || fail "the processor has POPCNT"

while read -r part user name pattern; do
	id=1000
	[ "$user" != root ] || id=0
	began=$(date +%s)
	/bin/setpriv --reuid=$id --regid=$id --clear-groups \
		"/build/tests/system/${name}_test" "${pattern:-*}" </dev/null >/log 2>&1
	status=$?
	cat /log
	count=$(grep -c '^\[       OK \]' /log)
	result="$part, as $user: $name ${pattern:-*}: $count passed in $(($(date +%s) - began)) s"
	if [ $status = 0 ] && [ "$count" -gt 0 ] && ! grep -q '^skipped: ' /log; then
		echo "ok: $result"
	else
		fail "$result"
	fi
done </plan
echo "guest: $verdict"
poweroff -f
