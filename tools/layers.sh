#!/usr/bin/env bash
# Checks that each of the daemon's folders includes only from those before it, and that the daemon
# and the stub share nothing but proto/ and the reading of memory limits.
set -euo pipefail

layers=(base image source heap graph names holders census report cli)
status=0

forbid() {
	local folder=$1 pattern=$2
	if grep -rnE "^#include \"($pattern)/" "$folder" | grep -v '^daemon/base/room.c:.*stub/headroom.h'; then
		echo "$folder may not include from there" >&2
		status=1
	fi
}

for i in "${!layers[@]}"; do
	later=$(printf '%s|' "${layers[@]:i+1}" daemon stub)
	forbid "daemon/${layers[i]}" "$later\.\."
done
forbid stub "$(printf '%s|' "${layers[@]}")daemon"
exit $status
